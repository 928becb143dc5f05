package planner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Once count is taken from a module call, OpenTofu moves module.a[0] to module.a, but only if the state has a resource
// directly in module.a[0]. A plan takes all of a module that moves. A destroy of module.a.module.b does not, and would
// list its objects at their old addresses. So the sliced state gets a resource there that has no instances.

// movingModules returns the module instances above a slice's resources whose move the whole state implies.
func movingModules(in workspace.Inputs, sliced *state.State) []target.Address {
	isImplied, above := map[target.Block]bool{}, map[target.Address]bool{}
	for resource := range sliced.Resources(target.Address{}) {
		for module := resource.Parent().Parent(); !module.IsRoot(); module = module.Parent() {
			if _, known := isImplied[module.Block()]; !known {
				call, _ := in.Tree.Graph.Node(module.Block())
				isImplied[module.Block()] = moves.IsImplied(call, in.State)
			}
			if isImplied[module.Block()] {
				above[module] = true
			}
		}
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(above), target.Address.Compare), func(module target.Address) bool {
		isDirectlyIn := func(resource target.Address) bool { return resource.Parent() == module }
		return !slices.ContainsFunc(slices.Collect(in.State.Resources(module)), isDirectlyIn)
	})
}

func withEmptyResources(stateFile []byte, modules []target.Address) ([]byte, error) {
	if len(modules) == 0 {
		return stateFile, nil
	}
	const empty = `{"module":%s,"mode":"managed","type":"terraform_data","name":"tfclosure_nothing","provider":"provider[\"terraform.io/builtin/terraform\"]","instances":[]}`
	var document properties
	var resources []json.RawMessage
	if err := json.Unmarshal(stateFile, &document); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(document["resources"], &resources); err != nil {
		return nil, err
	}
	for _, module := range modules {
		name, _ := json.Marshal(module) // an address always encodes
		resources = append(resources, fmt.Appendf(nil, empty, name))
	}
	document["resources"] = encodeList(resources)
	return json.Marshal(document)
}
