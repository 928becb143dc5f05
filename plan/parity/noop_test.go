package parity_test

import (
	"bytes"
	"fmt"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/plantest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

func throughTerraformJSON(t *testing.T, p *plan.Plan) *plan.Plan {
	decoded, err := p.TerraformJSON()
	require.NoError(t, err)
	back, err := plan.From(decoded)
	require.NoError(t, err)
	return back
}

// decodedElsewhere is a plan as terraform-exec or Terratest gives it.
func decodedElsewhere(t *testing.T, p *plan.Plan) *plan.Plan {
	var text bytes.Buffer
	_, err := p.WriteTo(&text)
	require.NoError(t, err)
	var decoded tfjson.Plan
	require.NoError(t, decoded.UnmarshalJSON(text.Bytes()))
	back, err := plan.From(&decoded)
	require.NoError(t, err)
	return back
}

func TestAPlanSurvivesTerraformJSON(t *testing.T) {
	p := plantest.Of(t, plantest.Changes(plantest.Entry("a.b", "delete", `"before":{"id":"1"}`, `"after":null`)),
		`"output_changes":{"gone":{"actions":["delete"],"before":1,"after":null},"later":{"actions":["create"],"before":null,"after_unknown":true}}`)
	parity.RequireEqual(t, p, throughTerraformJSON(t, p), nil)
	parity.RequireEqual(t, p, decodedElsewhere(t, p).AssumeNotErrored(), nil)
	assert.ErrorContains(t, parity.Compare(p, decodedElsewhere(t, p), nil).Err(), "may be errored")
}

func TestAPlanInDoubtIsNoNoOpUnlessTheCallerSaysSo(t *testing.T) {
	for name, back := range map[string]*plan.Plan{
		"errored":              throughTerraformJSON(t, plantest.Of(t, `"errored":true`)),
		"errored and complete": throughTerraformJSON(t, plantest.Of(t, `"errored":true,"complete":true`)),
		"sound, unseen":        decodedElsewhere(t, plantest.Of(t, `"errored":false,"deferred_changes":[]`)),
		"twice converted":      throughTerraformJSON(t, decodedElsewhere(t, plantest.Of(t))),
	} {
		assert.False(t, back.IsNoOp(), name)
		assert.ErrorContains(t, parity.NoOpOptions{AllowIncomplete: true}.Check(back), "may be errored", name)
	}
	assert.NoError(t, parity.NoOpOptions{}.Check(decodedElsewhere(t, plantest.Of(t)).AssumeNotErrored()))
	assert.NoError(t, parity.NoOpOptions{}.Check(throughTerraformJSON(t, plantest.Of(t, `"complete":true`))))
	assert.Error(t, parity.NoOpOptions{}.Check(plantest.Of(t, `"errored":true`).AssumeNotErrored()))

	targeted := plantest.Of(t, `"complete":false`)
	assert.ErrorContains(t, parity.NoOpOptions{}.Check(targeted), "incomplete")
	assert.NoError(t, parity.NoOpOptions{AllowIncomplete: true}.Check(targeted))
}

func TestIgnoreRulesAndScopesOfANoOp(t *testing.T) {
	p := plantest.Of(t, plantest.Changes(
		plantest.Entry("a.same", "no-op"),
		plantest.Entry("a.scaled", "update", `"before":{"size":1,"key":"old-secret"}`, `"after":{"size":2,"key":"new-secret"}`, `"after_sensitive":{"key":true}`),
		plantest.Entry("a.replaced", "delete,create", `"before":{"size":1}`, `"after":{"size":2}`)))
	ignoring := func(texts ...string) error {
		var options parity.NoOpOptions
		for _, text := range texts {
			rule, err := plan.ParseIgnore(text)
			require.NoError(t, err)
			options.Ignore = append(options.Ignore, rule)
		}
		return options.Check(p)
	}
	assert.NotContains(t, ignoring().Error(), "-secret")
	assert.ErrorContains(t, ignoring("a.*:size", "a.replaced"), "key: (sensitive value) -> (sensitive value)")
	assert.ErrorContains(t, ignoring("a.*:size", "a.*:key"), "a.replaced", "no attribute excuses a replacement")
	assert.NoError(t, ignoring("a.*:size", "a.*:key", "a.replaced"))

	within := func(text string) error { return parity.NoOpOptions{Covers: target.MustParse(text).Contains}.Check(p) }
	assert.NoError(t, within("a.same"))
	assert.ErrorContains(t, within("a.scaled"), "size: 1 -> 2")
	assert.ErrorContains(t, within("a.typo"), "nothing was checked")
}

func ExampleNoOpOptions_Check() {
	p, _ := plan.Parse([]byte(`{"format_version": "1.2", "resource_changes": [{"address": "aws_route53_record.www",
		"change": {"actions": ["update"], "before": {"name": "www.example.com", "ttl": 60}, "after": {"name": "www.example.com.", "ttl": 300}}}]}`))
	ttl, _ := plan.ParseIgnore("aws_route53_record.*:ttl")
	err := parity.NoOpOptions{Ignore: []plan.Ignore{ttl}}.Check(p)
	fmt.Println(diag.From(err)[0].Detail)
	// Output:
	// aws_route53_record.www: update
	//     name: "www.example.com" -> "www.example.com." (likely cause: trailing-dot)
}
