package planner

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/proof"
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
	// Nothing in the slice repeats, so a key names what is left over in the state.
	planned := slices.Collect(n.planned.All())
	isVague := func(selector target.Address) bool { return !n.isConcrete(selector) }
	if !slices.ContainsFunc(planned, isKeyed) || slices.ContainsFunc(planned, isVague) || n.scope.Excluded().Len() > 0 {
		return nil
	}
	return planned
}

func isKeyed(address target.Address) bool { return address != address.Unkeyed() }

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
	named := engineTargets{selector.WithKey(target.Key{}): true}
	for resource := range n.State.Resources(selector) { // left over from when a module was repeated
		if !named.match(resource) {
			return false
		}
	}
	return true
}

// engineTargets is a set of -target options.
type engineTargets map[target.Address]bool

func (t engineTargets) match(address target.Address) bool {
	for at := address; !at.IsRoot(); at = at.Parent() {
		if t[at] || t[at.WithKey(target.Key{})] {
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
	named := engineTargets{}
	for _, selector := range used {
		named[selector] = true
	}
	for change := range p.Mutations() {
		address := change.Address()
		again = again || used == nil && !n.wants(address) || used != nil && n.wants(address) && !named.match(address)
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
		if instance.Kind() != target.Ephemeral && n.wants(instance) && !named.match(instance) {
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
	for _, address := range slices.SortedFunc(maps.Keys(proof.DataIn(p)), target.Address.Compare) {
		name(address)
	}
	for object := range n.State.Slice(n.planned).Objects(target.Address{}) { // a refresh-only plan lists no changes
		name(object.ID().Address)
	}
	return targets, true
}
