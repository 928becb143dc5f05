package planner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// properties is a JSON object whose values stay as the engine wrote them.
type properties map[string]json.RawMessage

// merger keeps the first error, so that the steps need not.
type merger struct {
	planned target.Set
	err     error
}

// layOver returns the slice's plan, with the backdrop's word on all that it has not planned. No change comes from the backdrop.
func layOver(backdropJSON, slicedJSON []byte, planned target.Set, hasEveryChange bool) ([]byte, error) {
	m := &merger{planned: planned}
	backdrop, whole := m.object(backdropJSON), m.object(slicedJSON)
	delete(whole, slicedProperty)
	whole["configuration"] = backdrop["configuration"]
	whole["prior_state"] = m.priorState(backdrop["prior_state"], whole["prior_state"])
	whole["checks"] = m.checks(backdrop["checks"], whole["checks"])
	m.addSettledOutputs(backdrop, whole)
	if hasEveryChange {
		m.addUnchanged(m.object(m.object(whole["prior_state"])["values"]), whole)
	}
	text := m.encodeObject(whole)
	if m.err != nil { // its text may quote a value
		return nil, diag.Errorf(diag.InvalidPlan, "the engine's JSON for the plan has a shape that this release does not know").WithFix("upgrade tfclosure")
	}
	return append(text, '\n'), nil
}

func (m *merger) priorState(backdropJSON, slicedJSON json.RawMessage) json.RawMessage {
	if backdropJSON == nil {
		return slicedJSON
	}
	state := m.object(backdropJSON)
	values, sliced := m.object(state["values"]), m.object(m.object(slicedJSON)["values"])
	outputs := m.object(values["outputs"])
	maps.Copy(outputs, m.object(sliced["outputs"]))
	values["outputs"] = m.encodeObject(outputs)
	values["root_module"] = m.module(m.object(values["root_module"]), m.object(sliced["root_module"]))
	if values["root_module"] == nil {
		values["root_module"] = json.RawMessage("{}")
	}
	state["values"] = m.encodeObject(values)
	return m.encodeObject(state)
}

// module takes the planned objects from the slice, which has refreshed them and may have found them gone.
func (m *merger) module(backdrop, sliced properties) json.RawMessage {
	var resources []properties
	read := map[target.Address]bool{}
	for _, resource := range m.list(sliced["resources"]) {
		if address := m.address(resource); m.planned.Contains(address) || address.Kind() == target.Data {
			resources, read[address] = append(resources, resource), true
		}
	}
	for _, resource := range m.list(backdrop["resources"]) {
		if address := m.address(resource); !m.planned.Contains(address) && !read[address] {
			resources = append(resources, resource)
		}
	}

	inBackdrop, inSlice := m.byAddress(backdrop["child_modules"]), m.byAddress(sliced["child_modules"])
	addresses := slices.AppendSeq(slices.Collect(maps.Keys(inBackdrop)), maps.Keys(inSlice))
	slices.SortFunc(addresses, target.Address.Compare)
	var children []json.RawMessage
	for _, address := range slices.Compact(addresses) {
		if child := m.module(inBackdrop[address], inSlice[address]); child != nil {
			children = append(children, child)
		}
	}
	if len(resources)+len(children) == 0 {
		return nil
	}
	module := properties{}
	maps.Copy(module, sliced)
	maps.Copy(module, backdrop)
	module["resources"], module["child_modules"] = m.inOrder(resources), encodeList(children)
	return m.encodeObject(module)
}

// inOrder sorts as the engines do. Deposed objects share their address, and keep their order.
func (m *merger) inOrder(resources []properties) json.RawMessage {
	slices.SortStableFunc(resources, func(a, b properties) int {
		return bytes.Compare(bytes.TrimSuffix(a["address"], []byte(`"`)), bytes.TrimSuffix(b["address"], []byte(`"`)))
	})
	encoded := make([]json.RawMessage, len(resources))
	for i, resource := range resources {
		encoded[i] = m.encodeObject(resource)
	}
	return encodeList(encoded)
}

// checks lists every check of the configuration, with the slice's result where it has one.
func (m *merger) checks(backdropJSON, slicedJSON json.RawMessage) json.RawMessage {
	subject := func(check properties) string { return string(m.object(check["address"])["to_display"]) }
	results := map[string]properties{}
	for _, check := range m.list(slicedJSON) {
		results[subject(check)] = check
	}
	var all []json.RawMessage
	for _, check := range m.list(backdropJSON) {
		if result := results[subject(check)]; result != nil && (result["instances"] != nil || string(result["status"]) != `"unknown"`) {
			check = result
		}
		all = append(all, m.encodeObject(check))
	}
	return encodeList(all)
}

// addSettledOutputs adds the outputs that read no resource, which -target always plans, unless they change.
func (m *merger) addSettledOutputs(backdrop, whole properties) {
	changes, planned := m.object(whole["output_changes"]), m.object(whole["planned_values"])
	values, settled := m.object(planned["outputs"]), m.object(m.object(backdrop["planned_values"])["outputs"])
	for name, change := range m.object(backdrop["output_changes"]) {
		if changes[name] == nil && string(m.object(change)["actions"]) == `["no-op"]` {
			changes[name], values[name] = change, settled[name]
		}
	}
	planned["outputs"] = m.encodeObject(values)
	whole["output_changes"], whole["planned_values"] = m.encodeObject(changes), m.encodeObject(planned)
}

func (m *merger) note(err error) { m.err = cmp.Or(m.err, err) }

// object never returns nil.
func (m *merger) object(text json.RawMessage) properties {
	var object properties
	if text != nil {
		m.note(json.Unmarshal(text, &object))
	}
	if object == nil {
		return properties{}
	}
	return object
}

func (m *merger) list(text json.RawMessage) (objects []properties) {
	if text != nil {
		m.note(json.Unmarshal(text, &objects))
	}
	return objects
}

func (m *merger) address(object properties) (address target.Address) {
	m.note(json.Unmarshal(object["address"], &address))
	return address
}

func (m *merger) byAddress(text json.RawMessage) map[target.Address]properties {
	objects := map[target.Address]properties{}
	for _, object := range m.list(text) {
		objects[m.address(object)] = object
	}
	return objects
}

// encodeObject and encodeList leave out what is empty, as the engines do.
func (m *merger) encodeObject(object properties) json.RawMessage {
	maps.DeleteFunc(object, func(_ string, value json.RawMessage) bool { return value == nil })
	if len(object) == 0 {
		return nil
	}
	text, err := json.Marshal(object)
	m.note(err)
	return text
}

func encodeList(elements []json.RawMessage) json.RawMessage {
	if len(elements) == 0 {
		return nil
	}
	text := []byte("[")
	for _, element := range elements {
		text = append(append(text, element...), ',')
	}
	return append(bytes.TrimSuffix(text, []byte(",")), ']')
}
