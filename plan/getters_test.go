package plan_test

import (
	"fmt"
	"slices"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/plan"

	"github.com/stretchr/testify/require"
)

func TestGettersGiveOnlyWhatMayBeShown(t *testing.T) {
	p := plantest.Of(t, plantest.Changes(plantest.Entry("a.b", "create",
		`"after":{"text":"x","flag":true,"whole":9007199254740993,"half":0.5,"none":null,"secret":"hunter2-x","copy":"a hunter2-x","pin":7,"inner":{"on":true}}`,
		`"after_unknown":{"later":true}`, `"after_sensitive":{"secret":true,"pin":true,"inner":true}`)))
	after := slices.Collect(p.Changes())[0].After()
	assert.Equal(t, "x true", fmt.Sprintln(after.Attr("text").AsString())[:6])
	assert.Equal(t, "true true", fmt.Sprint(after.Attr("flag").AsBool()))
	assert.Equal(t, "9007199254740993 true", fmt.Sprint(after.Attr("whole").AsInt()))
	assert.Equal(t, "0 false", fmt.Sprint(after.Attr("half").AsInt()))
	assert.Equal(t, "0.5 true", fmt.Sprint(after.Attr("half").AsFloat()))

	for _, name := range []string{"none", "secret", "copy", "pin", "later", "absent", "inner"} {
		v := after.Attr(name)
		if name == "inner" {
			v = v.Attr("on")
		}
		_, isString := v.AsString()
		_, isBool := v.AsBool()
		_, isInt := v.AsInt()
		_, isFloat := v.AsFloat()
		assert.False(t, isString || isBool || isInt || isFloat, name)
	}
}

func TestOnePlaceholderStandsForEverySecret(t *testing.T) {
	assert.Equal(t, plan.RedactedText, scrub.Placeholder)
}

func TestADoubtSurvivesRedaction(t *testing.T) {
	p, err := plan.From(&tfjson.Plan{FormatVersion: "1.2", PlannedValues: &tfjson.StateValues{}})
	require.NoError(t, err)
	redacted, err := p.Redact()
	require.NoError(t, err)
	for _, derived := range []*plan.Plan{p, redacted, p.WithoutValues(), p.Withhold(plan.Ignore{})} {
		assert.False(t, derived.IsNoOp())
		assert.True(t, derived.AssumeNotErrored().IsNoOp())
	}
}

func ExampleValue_AsBool() {
	p, _ := plan.Parse([]byte(`{"format_version": "1.2", "planned_values": {}, "resource_changes": [{"address": "aws_db_instance.main",
		"change": {"actions": ["create"], "after": {"multi_az": true}, "after_unknown": {"publicly_accessible": true}}}]}`))
	for change := range p.Changes() {
		fmt.Println(change.After().Attr("multi_az").AsBool())
		fmt.Println(change.After().Attr("publicly_accessible").AsBool())
	}
	// Output:
	// true true
	// false false
}

func ExamplePlan_Withhold() {
	p, _ := plan.Parse([]byte(`{"format_version": "1.2", "planned_values": {}, "resource_changes": [{"address": "aws_instance.web",
		"change": {"actions": ["create"], "after": {"user_data": "export KEY=unmarked"}}}]}`))
	rule, _ := plan.ParseIgnore("aws_instance.*:user_data")
	for change := range p.Withhold(rule).Changes() {
		fmt.Println(change.After().Attr("user_data"))
	}
	// Output: (sensitive value)
}
