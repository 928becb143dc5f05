package plan

import (
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/jsonscan"
)

// From converts a plan that terraform-json has decoded.
//
// That package drops errored and applyable, so an errored plan comes out as a
// sound one, and it rounds large numbers unless UseJSONNumber was set. A gate
// should use [Read] on the engine's own output.
func From(decoded *tfjson.Plan) (p *Plan, err error) {
	if decoded == nil {
		return Parse(nil)
	}
	// The library's errors may quote values, and it panics on an empty Expression.
	refusal := diag.Errorf(diag.InvalidPlan, "the terraform-json plan cannot be written as JSON").
		WithFix("pass the output of show -json to plan.Read")
	defer func() {
		if recover() != nil {
			p, err = nil, refusal
		}
	}()
	data, err := json.Marshal(decoded)
	if err != nil {
		return nil, refusal
	}
	return Parse(data)
}

// TerraformJSON returns the plan as terraform-json decodes it, with its secrets.
// Numbers in values are [json.Number], so that they stay exact.
func (p *Plan) TerraformJSON() (*tfjson.Plan, error) {
	var decoded tfjson.Plan
	decoded.UseJSONNumber(true)
	if decoded.UnmarshalJSON(p.withoutEmptyState()) != nil {
		return nil, diag.Errorf(diag.InvalidPlan, "terraform-json cannot decode the plan").WithFix(showFix)
	}
	return &decoded, nil
}

// withoutEmptyState returns the document with null for a prior_state of {}, which terraform-json refuses.
func (p *Plan) withoutEmptyState() []byte {
	for range members(jsonscan.New(p.priorState)) {
		return p.document
	}
	s := jsonscan.New(p.document)
	for key := range members(s) {
		if start := s.Offset(); string(key) == "prior_state" {
			return slices.Concat(p.document[:start], []byte("null"), p.document[start+len(s.Skip()):])
		}
	}
	return p.document
}
