package planner

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// A plan of all that is pending stands for the full plan, whose JSON lists what stays as it is too. To a cost
// estimate or a test that reads planned_values, an object that is missing there would be one that is destroyed.

// addUnchanged lists what the prior state's values have, and the plan has not looked at, as the engines list a no-op.
func (m *merger) addUnchanged(prior, whole properties) {
	changes, planned := m.list(whole["resource_changes"]), m.object(whole["planned_values"])
	unchanged := m.unchangedIn(m.object(prior["root_module"]), &changes)
	if root := m.module(unchanged, m.object(planned["root_module"])); root != nil {
		planned["root_module"] = root
	}
	whole["resource_changes"] = m.inOrder(changes)

	outputChanges, outputs := m.object(whole["output_changes"]), m.object(planned["outputs"])
	for name, text := range m.object(prior["outputs"]) {
		if output := m.object(text); outputChanges[name] == nil {
			outputChanges[name], outputs[name] = m.noOp(output["value"], output["sensitive"], "false", nil), text
		}
	}
	planned["outputs"] = m.encodeObject(outputs)
	whole["output_changes"], whole["planned_values"] = m.encodeObject(outputChanges), m.encodeObject(planned)
}

// unchangedIn returns a module of the prior state as planned_values has it, and adds a change for each of its objects.
func (m *merger) unchangedIn(module properties, changes *[]properties) properties {
	resources := slices.DeleteFunc(m.list(module["resources"]), func(resource properties) bool {
		address := m.address(resource)
		return address.Kind() != target.Resource || m.planned.Contains(address) || resource["deposed_key"] != nil
	})
	for _, resource := range resources {
		delete(resource, "depends_on")
		delete(resource, "tainted")
		change := properties{"module_address": module["address"], "change": m.noOp(resource["values"], resource["sensitive_values"], "{}", resource["identity"])}
		for _, name := range []string{"address", "mode", "type", "name", "index", "provider_name"} {
			change[name] = resource[name]
		}
		*changes = append(*changes, change)
	}
	var children []json.RawMessage
	for _, child := range m.list(module["child_modules"]) {
		children = append(children, m.encodeObject(m.unchangedIn(child, changes)))
	}
	module = maps.Clone(module)
	module["resources"], module["child_modules"] = m.inOrder(resources), encodeList(children)
	return module
}

func (m *merger) noOp(value, sensitive json.RawMessage, nothingUnknown string, identity json.RawMessage) json.RawMessage {
	return m.encodeObject(properties{
		"actions": json.RawMessage(`["no-op"]`), "before": value, "after": value, "after_unknown": json.RawMessage(nothingUnknown),
		"before_sensitive": sensitive, "after_sensitive": sensitive, "before_identity": identity, "after_identity": identity,
	})
}
