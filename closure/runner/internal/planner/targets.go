package planner

import (
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// first returns the targets for the first plan of a slice. None may mean that
// the instances are not known until the whole slice has been planned.
func (n narrowing) first() []target.Address {
	if n.scope.Covers(target.Address{}) {
		return nil
	}
	if n.request.Destroy {
		return n.destroyed()
	}
	if layout := n.layout(); layout != nil {
		if layout.Targets == nil || n.plansExcluded() {
			return nil
		}
		return slices.Concat(layout.Targets, blockers(n.plannedInPart()))
	}
	planned := slices.Collect(n.planned.All())
	if !slices.ContainsFunc(planned, isKeyed) || n.scope.Excluded().Len() > 0 || n.hasMoves() {
		return nil
	}
	var targets []target.Address
	for _, selector := range planned {
		if n.isConcrete(selector) {
			targets = append(targets, selector)
			continue
		}
		// The engine plans a dependency of its targets unasked, in every module instance.
		why := n.scope.Why(selector)
		isDependency := (why.Cause == closure.Dependency || why.Cause == closure.PendingChange) && len(why.Path) > 0
		if !isDependency || n.request.WithDependents || len(n.request.Files) > 0 || IsByEvidence(n.request) || n.request.Changed != nil {
			return nil
		}
	}
	return targets
}

func isKeyed(address target.Address) bool { return address != address.Unkeyed() }

func (n narrowing) hasMoves() bool {
	for _, reason := range n.scope.Widenings() {
		if reason.Cause == closure.PendingMove {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(n.scope.Validation()), func(b target.Block) bool { return b.Kind() == target.Moved })
}

// isConcrete reports whether the engine reads a selector as we do. To the
// engine, a module step without a key is only the instance without one.
func (n narrowing) isConcrete(selector target.Address) bool {
	for module := selector.Parent(); !module.IsRoot(); module = module.Parent() {
		if !module.Last().Key.IsZero() {
			continue
		}
		if node, declared := n.Tree.Graph.Node(module.Block()); !declared || node.Repetition != graph.Single {
			return false
		}
	}
	for resource := range n.State.Resources(selector) { // left over from when a module was repeated
		if !engineMatches(selector.WithKey(target.Key{}), resource) {
			return false
		}
	}
	return true
}

func engineMatches(selector, address target.Address) bool {
	for at := address; !at.IsRoot(); at = at.Parent() {
		if at == selector || at.WithKey(target.Key{}) == selector {
			return true
		}
	}
	return false
}

func (n narrowing) destroyed() []target.Address {
	targets := []target.Address{nothing}
	for selector := range n.scope.Write().All() {
		if n.isConcrete(selector) {
			targets = append(targets, selector)
			continue
		}
		for resource := range n.State.Resources(selector) {
			instances, _ := resource.Intersect(selector)
			targets = append(targets, instances)
		}
	}
	return targets
}

// retarget returns other targets if p, which was made with used, is not the one to keep.
func (n narrowing) retarget(used []target.Address, p *plan.Plan) (targets []target.Address, again bool) {
	named := map[target.Address]bool{}
	for _, selector := range used {
		named[selector] = true
	}
	isNamed := func(address target.Address) bool {
		for at := address; !at.IsRoot(); at = at.Parent() {
			if named[at] || named[at.WithKey(target.Key{})] {
				return true
			}
		}
		return false
	}
	for change := range p.Mutations() {
		address := change.Address()
		again = again || used == nil && !n.wants(address) || used != nil && n.wants(address) && !isNamed(address)
	}
	if !again {
		return nil, false
	}
	targets = slices.Concat(used, []target.Address{nothing}, blockers(n.plannedInPart()))
	for selector := range n.planned.All() { // one with a key could hide instances of a data source
		if !isKeyed(selector) && n.wants(selector) && !named[selector] && n.isConcrete(selector) {
			named[selector], targets = true, append(targets, selector)
		}
	}
	name := func(instance target.Address) {
		if resource := instance.WithKey(target.Key{}); n.wants(resource) {
			instance = resource
		}
		if instance.Kind() != target.Ephemeral && n.wants(instance) && !isNamed(instance) {
			named[instance], targets = true, append(targets, instance)
		}
	}
	for change := range p.Changes() {
		name(change.Address())
		if previous, moved := change.PreviousAddress(); moved {
			name(previous)
		}
	}
	// Naming one instance of a data source hides the others, so all that are wanted must be named.
	for _, address := range readWhilePlanning(p) {
		name(address)
	}
	for object := range n.State.Slice(n.planned).Objects(target.Address{}) { // a refresh-only plan lists no changes
		name(object.ID().Address)
	}
	return targets, true
}

// readWhilePlanning returns the data sources that a plan lists only in its prior state.
func readWhilePlanning(p *plan.Plan) (addresses []target.Address) {
	decoded, err := p.TerraformJSON()
	if err != nil || decoded.PriorState == nil || decoded.PriorState.Values == nil {
		return nil
	}
	for modules := []*tfjson.StateModule{decoded.PriorState.Values.RootModule}; len(modules) > 0 && modules[0] != nil; modules = append(modules[1:], modules[0].ChildModules...) {
		for _, resource := range modules[0].Resources {
			if address, err := target.Parse(resource.Address); err == nil && address.Kind() == target.Data {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}
