package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// appliedOutputs returns the values that an apply has given the outputs that it changed.
//
// They may hold copies of secrets that were unknown in the plan, such as a new
// password. So the state is put in the plan's place for planned values, where it is redacted like any other.
func (r Report) appliedOutputs() map[string]plan.Value {
	outputs := map[string]plan.Value{}
	if !slices.ContainsFunc(slices.Collect(r.Plan.Outputs()), func(o plan.Output) bool { return o.Action().Mutates() }) {
		return outputs
	}
	settled, err := withResults(r.Plan, r.Applied)
	if err != nil { // both have been parsed before
		return outputs
	}
	for output := range r.withhold(settled.WithGraph(r.Plan.Graph())).Outputs() {
		outputs[output.Name()] = output.After()
	}
	return outputs
}

// stateStep is a step of a path in a state: a name, or an index with its type.
type stateStep struct{ Value json.RawMessage }

type plannedResource struct {
	Address target.Address  `json:"address"`
	Values  json.RawMessage `json:"values"`
	Mask    json.RawMessage `json:"sensitive_values"`
}

type settledOutput struct {
	Actions   []string        `json:"actions"`
	After     json.RawMessage `json:"after"`
	Sensitive bool            `json:"after_sensitive"`
}

func withResults(p *plan.Plan, applied *state.State) (*plan.Plan, error) {
	var planText bytes.Buffer
	_, _ = p.WriteTo(&planText) // a buffer takes everything
	var properties map[string]json.RawMessage
	if err := json.Unmarshal(planText.Bytes(), &properties); err != nil {
		return nil, err
	}
	outputs := map[string]settledOutput{}
	for planned := range p.Outputs() {
		var output struct {
			Value     json.RawMessage
			Sensitive bool
		}
		if planned.Action().Mutates() && json.Unmarshal(applied.Output(planned.Name()), &output) == nil {
			outputs[planned.Name()] = settledOutput{planned.Actions(), output.Value, output.Sensitive}
		}
	}
	resources, err := appliedResources(applied, plannedMasks(properties["resource_changes"]))
	if err != nil {
		return nil, err
	}
	properties["planned_values"] = encoded(map[string]map[string][]plannedResource{"root_module": {"resources": resources}})
	properties["output_changes"] = encoded(outputs)
	return plan.Parse(encoded(properties))
}

func encoded[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // it is made of strings, and of JSON that has been parsed
	return text
}

// plannedMasks has what a provider's schema calls sensitive, which older engines do not record in a state.
func plannedMasks(resourceChanges json.RawMessage) map[target.Address]json.RawMessage {
	var changes []struct {
		Address target.Address
		Deposed string
		Change  struct {
			Mask json.RawMessage `json:"after_sensitive"`
		}
	}
	_ = json.Unmarshal(resourceChanges, &changes) // a plan need not have any
	masks := map[target.Address]json.RawMessage{}
	for _, c := range changes {
		if c.Deposed == "" {
			masks[c.Address] = c.Change.Mask
		}
	}
	return masks
}

// appliedResources lists each instance once for each mask that is known of it.
func appliedResources(applied *state.State, planned map[target.Address]json.RawMessage) (all []plannedResource, err error) {
	for object := range applied.Objects(target.Address{}) {
		var instance struct {
			Attributes json.RawMessage
			Sensitive  [][]stateStep `json:"sensitive_attributes"`
		}
		if err := json.Unmarshal(object.JSON(), &instance); err != nil {
			return nil, err
		}
		address := object.ID().Address
		all = append(all, plannedResource{address, instance.Attributes, planned[address]})
		for _, path := range instance.Sensitive {
			all = append(all, plannedResource{address, instance.Attributes, maskOf(path)})
		}
	}
	return all, nil
}

func maskOf(path []stateStep) json.RawMessage {
	mask := json.RawMessage("true")
	for _, step := range slices.Backward(path) {
		key := step.Value
		var index struct{ Value json.RawMessage }
		if json.Unmarshal(key, &index) == nil {
			key = index.Value
		}
		var name string
		if json.Unmarshal(key, &name) != nil {
			name = string(key) // a position, which a mask may give as a key
		}
		mask = encoded(map[string]json.RawMessage{name: mask})
	}
	return mask
}

// appliedSummary returns the line with which the engines end an apply.
func (n counts) appliedSummary() string {
	return fmt.Sprintf("Apply complete! Resources: %s%d added, %d changed, %d destroyed.", tally(n.Import, "imported, "), n.Create+n.Replace, n.Update, n.Destroy)
}

func (d document) appliedEntries() []entry {
	return mapped(slices.Sorted(maps.Keys(d.AppliedOutputs)), func(name string) entry {
		return outputEntry(plan.NoOp, name, d.values.whole(unchanged, name, d.AppliedOutputs[name]))
	})
}
