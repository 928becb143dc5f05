package policy_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
)

func verdict(r policy.Result) string {
	text := fmt.Sprint(r.Effect(), " ", r.Approvals())
	for f := range r.Findings() {
		text += " " + f.Rule
	}
	return text
}

func rule(name string, arguments ...string) string {
	return fmt.Sprintf("rule %q {\n%s\n}\n", name, strings.Join(arguments, "\n"))
}

func TestVerdicts(t *testing.T) {
	const allow, deny, strict = `effect = "allow"`, `effect = "deny"`, "default = \"deny\"\n"
	destroy, errored := rule("d", deny, `actions = ["destroy"]`), `"errored":true`
	deferred := `"deferred_changes":[{"resource_change":` + Entry("a.b[*]", "delete") + `}]`
	limit := "limit \"l\" {\nmeasure = \"destroys\"\nmax = 1\n}\n"
	for name, test := range map[string]struct{ policy, plan, want string }{
		"default":              {"", Changes(Entry("a.b", "delete")), "allow 0"},
		"errored":              {rule("all", allow), errored, "deny 0 builtin.errored"},
		"deferred":             {rule("all", allow), deferred, "deny 0 builtin.deferred"},
		"unknown":              {rule("all", "approvals = 1"), Changes(Entry("data.a.b", "explode")), "deny 0 builtin.unknown"},
		"errored, named":       {rule("e", allow, `actions = ["errored"]`), errored, "allow 0 e"},
		"errored, by address":  {rule("e", allow, `actions = ["errored"]`, `addresses = ["*"]`), errored, "deny 0 builtin.errored"},
		"unknown, named":       {rule("u", "approvals = 2", `actions = ["unknown"]`), Changes(Entry("a.b", "explode")), "require_approval 2 u"},
		"deferred destroy":     {rule("l", allow, `actions = ["deferred"]`) + destroy, deferred, "deny 0 l d"},
		"every destroy":        {destroy, Changes(Entry("a.a", "create,delete"), Entry("a.b", "delete,create"), Entry("a.b", "delete", `"deposed":"1"`), Entry("a.c", "forget"), Entry("data.a.d", "delete")), "deny 0 d d d"},
		"deny wins":            {rule("a", allow) + destroy + rule("r", "approvals = 2"), Changes(Entry("a.b", "delete")), "deny 2 a d r"},
		"most approvals":       {rule("x", "approvals = 3") + rule("y", "approvals = 1"), Changes(Entry("a.b", "create")), "require_approval 3 x y"},
		"except":               {rule("d", deny, `types = ["aws_*"]`, `except = ["module.dev"]`), Changes(Entry("module.dev.aws_x.b", "delete"), Entry("gcp.b", "delete")), "allow 0"},
		"rename keeps cover":   {rule("d", deny, `addresses = ["a.db"]`, `actions = ["destroy"]`), Changes(Entry("a.tmp", "delete,create", `"previous_address":"a.db"`)), "deny 0 d"},
		"move hides no change": {strict + rule("m", allow, `actions = ["move"]`), Changes(Entry("a.b", "delete,create", `"previous_address":"a.c"`)), "deny 0 builtin.default m"},
		"allow list":           {strict + rule("c", allow, `actions = ["create"]`), Changes(Entry("a.b", "create"), Entry("a.c", "no-op"), Entry("data.a.d", "read")), "allow 0 c"},
		"invocation":           {strict, `"action_invocations":[{"address":"action.a.b"}]`, "deny 0 builtin.default"},
		"at the limit":         {limit, Changes(Entry("a.b", "delete"), Entry("a.c", "update")), "allow 0"},
		"past the limit":       {limit + rule("a", allow), Changes(Entry("a.b", "create,delete"), Entry("a.b", "delete", `"deposed":"1"`)), "deny 0 a a l"},
	} {
		rules, err := policy.Read(strings.NewReader("version = 1\n"+test.policy), "p.hcl")
		require.NoError(t, err, name)
		p := Of(t, test.plan)
		assert.Equal(t, test.want, verdict(rules.Evaluate(p)), name)

		stored, err := json.Marshal(p.Summary())
		require.NoError(t, err)
		var summary plan.Summary
		require.NoError(t, json.Unmarshal(stored, &summary))
		assert.Equal(t, rules.Evaluate(p), rules.EvaluateSummary(summary), name)

		slices.Reverse(rules.Rules)
		assert.Equal(t, strings.Fields(test.want)[:2], strings.Fields(verdict(rules.Evaluate(p)))[:2], name)
	}
}

func TestFailsClosed(t *testing.T) {
	var none *policy.Policy
	quiet := Of(t)
	custom := &policy.Policy{Checks: []policy.Check{policy.CheckFunc(func(*plan.Plan) []policy.Finding {
		return []policy.Finding{{Rule: "mine", Message: "saw example-password"}}
	})}}
	unreadable, _ := policy.Read(strings.NewReader("version = 3"), "p.hcl")
	require.NoError(t, none.Evaluate(quiet).Err(0))
	for name, result := range map[string]policy.Result{
		"zero result": {}, "no plan": none.Evaluate(nil), "zero plan": none.Evaluate(&plan.Plan{}),
		"zero summary": none.EvaluateSummary(plan.Summary{}), "newer summary": none.EvaluateSummary(plan.Summary{FormatVersion: "2.0"}),
		"newer action":       none.EvaluateSummary(plan.Summary{FormatVersion: "1.1", Changes: []plan.Entry{{Action: "new"}}}),
		"check on a summary": custom.EvaluateSummary(quiet.Summary()), "unreadable file": unreadable.Evaluate(quiet),
		"rule without an effect": (&policy.Policy{Rules: []policy.Rule{{Name: "r"}}}).Evaluate(quiet),
	} {
		assert.Equal(t, policy.Deny, result.Effect(), name)
		assert.ErrorIs(t, result.Err(99), diag.PolicyDenied, name)
	}
	assert.EqualError(t, custom.Evaluate(Parse(t, File(t, "shop.json"))).Err(0), "denied: saw (sensitive value) (rule mine)")

	two := (&policy.Policy{Rules: []policy.Rule{{Name: "r", Effect: policy.RequireApproval, Approvals: 2}}}).Evaluate(Of(t, Changes(Entry("a.b", "create"))))
	assert.ErrorIs(t, two.Err(1), diag.NeedsApproval)
	assert.NoError(t, two.Err(2))
}

func TestFileFaultsHavePositions(t *testing.T) {
	const v1 = "version = 1\n"
	for src, want := range map[string]string{
		"":                              "p.hcl:1: the policy has no version",
		"version = 3\nfuture {}":        "p.hcl:1: this release reads only",
		v1 + "rule {":                   "p.hcl:2:",
		v1 + `default = "maybe"`:        "p.hcl:2: default must be",
		v1 + rule("r"):                  `p.hcl:2: rule "r": the effect must be`,
		v1 + rule("r", `efect = "x"`):   `Did you mean "effect"`,
		v1 + rule("r", "effect = no"):   "p.hcl:3: effect must be a string",
		v1 + rule("r", "types = []"):    "p.hcl:3: types is empty",
		v1 + rule("r", "approvals=0"):   "p.hcl:3: approvals must be at least 1",
		v1 + `limit "l" { max = 1 }`:    `"measure" is required`,
		v1 + strings.Repeat("#", 1<<20): "too large",
		v1 + rule("r", `actions = ["demolish"]`, `addresses = ["a.b[x]"]`): "p.hcl:4: invalid address pattern",
		v1 + rule("r", "approvals = 1") + rule("r", "approvals = 1"):       `p.hcl:5: rule "r": it needs a name of its own`,
		v1 + "default = " + strings.Repeat("(", 100_000):                   "p.hcl:2:",
	} {
		_, err := policy.Read(strings.NewReader(src), "p.hcl")
		require.ErrorIs(t, err, diag.InvalidPolicy, want)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	sample, err := os.ReadFile("testdata/policy.hcl")
	require.NoError(f, err)
	f.Add(sample)
	f.Add([]byte("\ufeffversion = 1\r\ndefault = null\r\n"))
	p := Parse(f, File(f, "shop.json"))
	f.Fuzz(func(t *testing.T, src []byte) {
		rules, err := policy.Read(strings.NewReader(string(src)), "p.hcl")
		require.True(t, rules.Evaluate(p).Effect() == policy.Deny || err == nil)
	})
}

func Example() {
	file, err := os.Open("testdata/policy.hcl")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	rules, err := policy.Read(file, "policy.hcl")
	if err != nil {
		log.Fatal(err)
	}
	document, _ := os.ReadFile("../testdata/shop.json")
	p, err := plan.Parse(document)
	if err != nil {
		log.Fatal(err)
	}
	for finding := range rules.Evaluate(p).Findings() {
		fmt.Printf("%s: %s\n", finding.Effect, finding)
	}
	// Output:
	// deny: terraform_data.database: it is replaced (delete-then-create): restore from a snapshot instead (rule keep-databases)
	// require_approval: terraform_data.database: it is replaced (delete-then-create) (rule review-replacements)
	// require_approval: terraform_data.network: it is replaced (delete-then-create) (rule review-replacements)
	// deny: the number of destroyed objects is 2, and the limit is 1 (rule few-destroys)
	// require_approval: terraform_data.network: the size of its cascade is 2, and the limit is 1 (rule small-cascades)
}

func TestCustomFindingsAreRedacted(t *testing.T) {
	p := Of(t, Changes(Entry("a.b", "create", `"after":{"p":"hush-hush"}`, `"after_sensitive":{"p":true}`)))
	careless := policy.CheckFunc(func(*plan.Plan) []policy.Finding {
		return []policy.Finding{{Rule: "no-hush-hush", Reason: "it is hush-hush", Message: "hush-hush"}}
	})
	err := (&policy.Policy{Checks: []policy.Check{careless}}).Evaluate(p).Err(0)
	require.ErrorIs(t, err, diag.PolicyDenied)
	assert.NotContains(t, err.Error(), "hush")
}

func TestAPlanMustPassEachOfAllPolicies(t *testing.T) {
	strict := &policy.Policy{Default: policy.Deny}
	lenient := &policy.Policy{Rules: []policy.Rule{{Name: "r", Effect: policy.Allow, Match: policy.Match{Actions: []policy.Action{policy.Delete, policy.Errored}}}}}
	reviewed := &policy.Policy{Rules: []policy.Rule{{Name: "r", Effect: policy.RequireApproval, Approvals: 2}}}
	deletes, errored := Of(t, Changes(Entry("a.b", "delete"))), Of(t, `"errored":true`)
	for _, c := range []struct {
		rules *policy.Policy
		plan  *plan.Plan
		want  string
	}{
		{policy.All(strict, lenient), deletes, "deny 0 builtin.default r"},
		{policy.All(lenient, strict), deletes, "deny 0 r builtin.default"},
		{policy.All(lenient, policy.All(nil, reviewed)), deletes, "require_approval 2 r r"},
		{policy.All(lenient, lenient), errored, "allow 0 r"},
		{policy.All(lenient, nil, strict), errored, "deny 0 r builtin.errored"},
		{policy.All(lenient, &policy.Policy{Default: "maybe"}), deletes, "deny 0 builtin.invalid-policy"},
		{policy.All(), deletes, "allow 0"},
	} {
		assert.Equal(t, c.want, verdict(c.rules.Evaluate(c.plan)))
		assert.Equal(t, c.want, verdict(c.rules.EvaluateSummary(c.plan.Summary())))
	}
}
