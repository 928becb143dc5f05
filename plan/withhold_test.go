package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/tfclosure/tfclosure/internal/testing/plantest" //nolint:revive // a small vocabulary for fixtures
	"github.com/tfclosure/tfclosure/plan"
)

func withUnmarkedSecrets(t *testing.T) *plan.Plan {
	const values = `{"env":[{"name":"KEY","value":"hush-env"}],"doc":"{\"a\":{\"b\":\"hush-doc\"}}","id":"i-1","pin":77,"size":"large"}`
	return Of(t,
		Changes(
			Entry("a.b", "create", `"after":`+values, `"importing":{"id":"i-1"}`),
			Entry("a.copy", "create", `"after":{"url":"https://hush-env@host"}`)),
		`"variables":{"v":{"value":"hush-var"}}`,
		`"output_changes":{"o":{"actions":["create"],"after":"hush-out"}}`,
		`"checks":[{"address":{"to_display":"check.c"},"status":"fail","problems":[{"message":"hush-env is bad"}]}]`,
		`"configuration":{"root_module":{"resources":[{"address":"a.none","expressions":{"env":{"constant_value":"hush-config"}}}]}}`)
}

func afterRedact(t *testing.T, p *plan.Plan) string {
	redacted, err := p.Redact()
	require.NoError(t, err)
	return string(text(t, redacted))
}

func TestWithhold(t *testing.T) {
	p := withUnmarkedSecrets(t)
	for rule, secret := range map[string]string{
		"a.b:env[*].value": "hush-env", "a.b:env.value": "hush-env", "a.*:env[0]": "hush-env", "a.b": "hush-env|hush-doc|77|i-1",
		"a.b:doc.a.b": "hush-doc", "*:pin": "77", "a.none:env": "hush-config", "var.v": "hush-var", "output.*": "hush-out",
	} {
		parsed, err := plan.ParseIgnore(rule)
		require.NoError(t, err)
		withheld := p.Withhold(parsed)
		printed := afterRedact(t, withheld)
		for c := range withheld.Changes() {
			printed += fmt.Sprint(c.After(), c.Import())
		}
		assert.NotRegexp(t, secret, printed, rule)
		assert.Equal(t, rule != "a.b", strings.Contains(printed, `"size":"large"`), rule)
		assert.Equal(t, p.Summary(), withheld.Summary())
		assert.Regexp(t, secret, afterRedact(t, p), "the plan itself is unchanged")
	}
}

func TestWithoutValuesLeavesNames(t *testing.T) {
	p := withUnmarkedSecrets(t).WithoutValues()
	printed := afterRedact(t, p)
	assert.NotRegexp(t, "hush|77|large|i-1|KEY|is bad", printed)
	assert.Contains(t, printed, `"size":"(sensitive value)"`)
	assert.Equal(t, p.Summary(), Parse(t, printed).Summary())
	assert.Equal(t, []string{plan.RedactedText}, slices.Collect(p.Checks())[0].Problems())
}

func TestListsAreMatchedByContent(t *testing.T) {
	rule := func(port int, name string) string {
		return fmt.Sprintf(`{"name":%q,"port":%d,"protocol":"tcp"}`, name, port)
	}
	for _, test := range [][3]string{
		{`["a","b","c"]`, `["b","c","d"]`, `[l[0]: "a" -> (absent) l[2]: (absent) -> "d"]`},
		{`["a","b","c"]`, `["a","x","c"]`, `[l[1]: "b" -> "x"]`},
		{`["a","b","c"]`, `["b","c","a"]`, `[l[0]: "a" -> (absent) l[2]: (absent) -> "a"]`},
		{`["a","a"]`, `["a"]`, `[l[1]: "a" -> (absent)]`},
		{`[1.0,2]`, `[1,3]`, `[l[1]: 2 -> 3]`},
		{
			"[" + rule(22, "ssh") + "," + rule(80, "web") + "," + rule(443, "tls") + "]",
			"[" + rule(80, "web") + "," + rule(443, "tls") + "," + rule(2222, "ssh") + "]",
			"[l[2].port: 22 -> 2222]",
		},
	} {
		c := change(t, `"before":{"l":`+test[0]+`}`, `"after":{"l":`+test[1]+`}`)
		assert.Equal(t, test[2], fmt.Sprint(c.Differences()))
	}
}

func TestManyEditsToASetShiftNothing(t *testing.T) {
	var all, most []int
	for i := range 3000 {
		all = append(all, i)
		if i%3 != 0 {
			most = append(most, i)
		}
	}
	before, _ := json.Marshal(all)
	after, _ := json.Marshal(most)
	differences := change(t, fmt.Sprintf(`"before":{"l":%s}`, before), fmt.Sprintf(`"after":{"l":%s}`, after)).Differences()
	require.Len(t, differences, 1000)
	for _, d := range differences {
		assert.Equal(t, plan.Absent, d.After.Presence())
	}
}

func TestAMistypedRuleWithholdsMore(t *testing.T) {
	p := withUnmarkedSecrets(t)
	for rule, want := range map[string]struct {
		gone, kept string
		warnings   int
	}{
		"a.bb:env":        {gone: "hush|large", kept: "a.copy", warnings: 1},
		"var.w":           {gone: "hush|large", kept: "a.copy", warnings: 1},
		"a.b:evn":         {gone: "hush-env|large", kept: "hush-var", warnings: 1},
		"a.b:doc.a.c":     {gone: "hush-doc", kept: "hush-var", warnings: 1},
		`a.b["typo"]:env`: {gone: "hush-env", kept: "large"},
		"a.none:evn":      {gone: "hush-config", kept: "large"},
		"*.x.*:env":       {gone: "^$", kept: "hush-env"},
	} {
		parsed, err := plan.ParseIgnore(rule)
		require.NoError(t, err)
		withheld := p.Withhold(parsed)
		assert.NotRegexp(t, want.gone, afterRedact(t, withheld), rule)
		assert.Contains(t, afterRedact(t, withheld), want.kept, rule)
		assert.Len(t, withheld.WithholdWarnings(), want.warnings, rule)
	}
}

func TestAPlanThatMayBeErroredWithholdsEveryValue(t *testing.T) {
	decoded, err := Of(t, `"errored":true`, Changes(Entry("a.copy", "create", `"after":{"url":"hush"}`))).TerraformJSON()
	require.NoError(t, err)
	p, err := plan.From(decoded)
	require.NoError(t, err)
	rule, err := plan.ParseIgnore("*:key")
	require.NoError(t, err)
	assert.NotContains(t, afterRedact(t, p.Withhold(rule)), "hush")
	assert.Len(t, p.Withhold(rule).WithholdWarnings(), 1)
	assert.Contains(t, afterRedact(t, p.AssumeNotErrored().Withhold(rule)), "hush")
}

func TestCredentialsInsideAProvisionersConstants(t *testing.T) {
	p := Of(t, `"configuration":{"root_module":{"resources":[{"address":"a.b","provisioners":[{"expressions":{"environment":{"constant_value":
		{"password":"hush-one","DB_PASSWORD":"hush-two","more":[{"apiKey":"hush-three"}],"REGION":"ordinary"}}}}]}]}}`)
	assert.NotContains(t, afterRedact(t, p), "hush")
	assert.Contains(t, afterRedact(t, p), "ordinary")
}
