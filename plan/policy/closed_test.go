package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
)

func TestAPlanThatMayBeErroredIsDenied(t *testing.T) {
	var rules policy.Policy
	decoded := new(tfjson.Plan)
	require.NoError(t, decoded.UnmarshalJSON([]byte(`{"format_version":"1.2","terraform_version":"1.11.5","resource_changes":[],
		"planned_values":{},"timestamp":"2026-01-01T00:00:00Z","errored":false}`)))
	converted, err := plan.From(decoded)
	require.NoError(t, err)
	rewritten, err := json.Marshal(decoded)
	require.NoError(t, err)

	for _, p := range []*plan.Plan{converted, plantest.Parse(t, rewritten)} {
		assert.ErrorContains(t, rules.Evaluate(p).Err(0), "AssumeNotErrored")
		assert.ErrorIs(t, rules.EvaluateSummary(p.Summary()).Err(0), diag.PolicyDenied)
		assert.NoError(t, rules.Evaluate(p.AssumeNotErrored()).Err(0))
	}
}

func TestAMoveIsJudgedAtBothAddresses(t *testing.T) {
	const (
		sandbox = "rule \"new\" {\n effect = \"allow\"\n addresses = [\"module.sandbox\"]\n}\n"
		old     = "rule \"old\" {\n effect = \"allow\"\n addresses = [\"a.db\"]\n}\n"
	)
	rule := func(effect, argument string) string {
		return "rule \"r\" {\n effect = \"" + effect + "\"\n " + argument + "\n}\n"
	}
	for rules, want := range map[string]policy.Effect{
		sandbox:       policy.Deny,
		old:           policy.Deny,
		sandbox + old: policy.Allow,
		sandbox + rule("allow", `actions = ["move"]`):                                              policy.Deny,
		rule("allow", `except = ["a.db"]`):                                                         policy.Deny,
		rule("require_approval", `addresses = ["module.sandbox"]`):                                 policy.Deny,
		sandbox + rule("require_approval", `addresses = ["a.db"]`):                                 policy.RequireApproval,
		rule("allow", `condition = startswith(change.address, "module.")`):                         policy.Deny,
		sandbox + old + rule("deny", `condition = change.address == "a.db"`):                       policy.Deny,
		rule("allow", `condition = change.previous_address == "a.db" && change.address != "a.db"`): policy.Allow,
	} {
		read, err := policy.Read(strings.NewReader("version = 2\ndefault = \"deny\"\n"+rules), "policy.hcl")
		require.NoError(t, err)
		entry := strings.Replace(plantest.Entry("module.sandbox.a.gone", "delete"), "{", `{"previous_address":"a.db",`, 1)
		assert.Equal(t, want, read.Evaluate(plantest.Of(t, plantest.Changes(entry))).Effect(), rules)
	}
}

func TestALoopOverWhatCannotBeSeenDenies(t *testing.T) {
	effect := func(p *plan.Plan, asksFirst bool) policy.Effect {
		check := func(p *plan.Plan) (findings []policy.Finding) {
			for change := range p.Mutations() {
				ports := change.After().Attr("ports")
				if asksFirst && ports.Presence() == plan.UnknownValue {
					continue
				}
				for _, port := range ports.Elements() {
					if n, _ := port.AsInt(); n == 22 {
						findings = append(findings, policy.Finding{})
					}
				}
			}
			return findings
		}
		return (&policy.Policy{Checks: []policy.Check{policy.CheckFunc(check)}}).Evaluate(p).Effect()
	}
	of := func(properties ...string) *plan.Plan {
		return plantest.Of(t, plantest.Changes(plantest.Entry("a.b", "create", properties...)))
	}
	unknown := of(`"after":{}`, `"after_unknown":{"ports":true}`)
	redacted, err := of(`"after":{"ports":[22]}`, `"after_sensitive":{"ports":true}`).Redact()
	require.NoError(t, err)

	assert.Equal(t, policy.Deny, effect(unknown, false))
	assert.Equal(t, policy.Allow, effect(unknown, true))
	assert.Equal(t, policy.Deny, effect(redacted, false))
	assert.Equal(t, policy.Allow, effect(of(`"after":{"ports":[443]}`, `"after_unknown":{"id":true}`), false))
}

func TestARedactedValueDecidesNoCondition(t *testing.T) {
	redacted, err := bucket(t).WithoutValues().Redact()
	require.NoError(t, err)
	for _, text := range []string{`after.acl == "public-read"`, `startswith(after.policy, "{")`, `length(after.ports) == 2`, `after.acl != before.acl`} {
		condition, err := policy.ParseCondition(text)
		require.NoError(t, err)
		rules := policy.Policy{Rules: []policy.Rule{{Name: "r", Effect: policy.Deny, Condition: condition}}}
		assert.ErrorContains(t, rules.Evaluate(redacted).Err(0), "cannot be decided", text)
	}
	for change := range redacted.Changes() {
		_, isSeen := change.After().Attr("acl").AsString()
		assert.False(t, isSeen)
	}
}
