package closure

import (
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// triggered finds the resources that the plan leaves out, and that its changes
// would replace through replace_triggered_by. A trigger fires only in the plan
// that changes it, so no later plan would make up for them.
func (s *Scope) triggered(p *plan.Plan) []seed {
	var followers []seed
	triggers := map[target.Address][]target.Address{}
	for change := range p.Mutations() {
		if !canTrigger(change.Action()) || !s.explains(change) {
			continue
		}
		trigger := change.Address()
		for e := range s.graph.Dependents(trigger.Block()) {
			if e.Kind != graph.ReplaceTriggeredBy || leavesAlone(change, e.Watches) {
				continue
			}
			// A trigger is always in the same module instance.
			follower := instancesIn(trigger.Parent(), e.From)
			if triggers[follower] == nil {
				followers = append(followers, seed{address: follower, cause: Triggered, trail: &trail{edge: e}})
			}
			triggers[follower] = append(triggers[follower], trigger)
		}
	}
	var seeds []seed
	for _, follower := range followers {
		for _, address := range s.triggeredIn(follower.address, triggers[follower.address]) {
			if !s.plans(address) && s.mayExist(address) {
				seeds = append(seeds, seed{address: address, cause: Triggered, trail: follower.trail, changes: triggers[follower.address]})
			}
		}
	}
	return seeds
}

// triggeredIn returns the instances of a resource that the triggers replace.
func (s *Scope) triggeredIn(follower target.Address, triggers []target.Address) []target.Address {
	if s.model == nil || s.impliesMove(follower.Block()) {
		return []target.Address{follower}
	}
	return s.model.Merge(s.model.Triggered(follower, target.NewSet(triggers...)))
}

// canTrigger leaves out creating and deleting, as the engines do.
func canTrigger(action plan.Action) bool {
	return action == plan.Update || action.Replaces() || !action.Known()
}

// leavesAlone reports whether a change is known to keep an attribute as it is.
func leavesAlone(change plan.Change, attribute string) bool {
	if attribute == "" {
		return false
	}
	before, after := change.Before().Attr(attribute), change.After().Attr(attribute)
	if before.Presence() == plan.Absent || !after.WhollyKnown() {
		return false
	}
	sameSecrecy := before.String() == after.String()
	return sameSecrecy && len(plan.Diff(before, after)) == 0
}

// mayExist reports whether a plan could find an object to replace at a selector.
func (s *Scope) mayExist(selector target.Address) bool {
	for e := range s.graph.Dependencies(selector.Block()) {
		if e.To.Kind() == target.Import {
			return true
		}
	}
	return s.inState(selector) || s.arrives(selector, 0) || s.inState(selector.Unkeyed()) && s.hasImpliedModuleMove(selector)
}

// hasImpliedModuleMove reports whether a module above the selector has gained or lost count.
func (s *Scope) hasImpliedModuleMove(selector target.Address) bool {
	for module := selector.Parent(); !module.IsRoot(); module = module.Parent() {
		if s.impliesMove(module.Block()) {
			return true
		}
	}
	return false
}
