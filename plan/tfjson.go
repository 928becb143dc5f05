package plan

import (
	"encoding/json"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// From converts a plan that terraform-json has decoded.
//
// That package drops errored and applyable. So unless the plan says that it is complete, which only Terraform's
// full plans do, or comes straight from [Plan.TerraformJSON] of a sound one, it passes no gate: see [Plan.MayBeErrored]. Where the engine's plan command is known to have
// succeeded, as after terraform-exec's Plan or Terratest's InitAndPlanAndShowWithStruct, call [Plan.AssumeNotErrored].
// That package also rounds large numbers unless UseJSONNumber was set.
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
	data, err := json.Marshal(withNulls(*decoded))
	if err != nil {
		return nil, refusal
	}
	p, err = Parse(data)
	if err != nil {
		return nil, err
	}
	complete, _ := p.Complete()
	p.mayBeErrored = !complete && !isMarkedSound(decoded)
	return p, nil
}

// withNulls spells out the null after a delete, which terraform-json would leave out. It changes nothing of its argument's.
func withNulls(decoded tfjson.Plan) *tfjson.Plan {
	decoded.ResourceChanges = resourcesWithNulls(decoded.ResourceChanges)
	decoded.ResourceDrift = resourcesWithNulls(decoded.ResourceDrift)
	decoded.OutputChanges = maps.Clone(decoded.OutputChanges)
	for name, change := range decoded.OutputChanges {
		decoded.OutputChanges[name] = changeWithNull(change)
	}
	return &decoded
}

func resourcesWithNulls(changes []*tfjson.ResourceChange) []*tfjson.ResourceChange {
	changes = slices.Clone(changes)
	for i, change := range changes {
		if change != nil {
			spelled := *change
			spelled.Change = changeWithNull(change.Change)
			changes[i] = &spelled
		}
	}
	return changes
}

func changeWithNull(change *tfjson.Change) *tfjson.Change {
	if change == nil || change.After != nil || change.AfterUnknown == true {
		return change
	}
	spelled := *change
	spelled.After = json.RawMessage("null")
	return &spelled
}

// TerraformJSON returns the plan as terraform-json decodes it, with its secrets.
// Numbers in values are [json.Number], so that they stay exact.
func (p *Plan) TerraformJSON() (*tfjson.Plan, error) {
	var decoded tfjson.Plan
	decoded.UseJSONNumber(true)
	if decoded.UnmarshalJSON(p.withoutEmptyState()) != nil {
		return nil, diag.Errorf(diag.InvalidPlan, "terraform-json cannot decode the plan").WithFix(showFix)
	}
	if p.MayBeErrored() { // there is no field for that
		decoded.Complete = new(false)
	} else if len(decoded.DeferredChanges) == 0 {
		decoded.DeferredChanges = []*tfjson.DeferredResourceChange{{Reason: soundMark}}[:0]
	}
	return &decoded, nil
}

// soundMark lets From know a plan that TerraformJSON has found not to be errored. It lies past
// the end of an empty list, where no reader sees it, and no decoder can put it.
const soundMark = "not errored"

func isMarkedSound(decoded *tfjson.Plan) bool {
	list := decoded.DeferredChanges
	return len(list) == 0 && cap(list) == 1 && list[:1][0] != nil && list[:1][0].Reason == soundMark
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
