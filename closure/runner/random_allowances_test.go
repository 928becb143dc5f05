package runner_test

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// An engine's own full apply gets some records wrong. A history allows for that only where the cause is present.

// droppedByTheFullApply reports whether the second step, which is the engine's alone, has lost
// an object's record in the way that TestOpenTofuDropsAnInheritedRecord shows. Seed 2000157 needs it.
func (h history) droppedByTheFullApply(object state.Object) bool {
	address := object.ID().Address
	declaredBy, implied := h.graph.CreateBeforeDestroy(address.Block())
	isLost := implied && declaredBy != address.Block() && !object.CreateBeforeDestroy()
	return h.openTofu && isLost && h.rest.writes(address)
}

// dependencyDroppedByAFullApply reports whether one of the two applies that are the engine's
// alone has lost a dependency. Within its scope, the scoped apply must have recorded it.
// Seeds 2600197, 2800501, 2800605 and 3100267 need it.
func (h history) dependencyDroppedByAFullApply(object state.Object, dependency target.Block) bool {
	address := object.ID().Address
	byOneStep := h.alone.drops(h.graph, address, dependency) && h.rest.records(address, dependency)
	firstStepIsRight := !h.scope.Covers(address) || h.scoped.records(address, dependency)
	bySecondStep := h.rest.drops(h.graph, address, dependency) && firstStepIsRight
	return h.openTofu && (byOneStep || bySecondStep)
}

// keptByTheFullApply reports whether the one step has kept a dependency that the configuration has lost, in the
// way that TestTheEnginesKeepARemovedDependency shows: an update came to nothing. Seeds 2800059 and 3000376 need it.
func (h history) keptByTheFullApply(object state.Object, dependency target.Block) bool {
	address := object.ID().Address
	_, isDeclared := h.graph.ShortestPath(address.Block(), dependency)
	cameToNothing := slices.Contains(h.alone.planned, operation{address, plan.Update}) && !h.alone.writes(address)
	return !isDeclared && cameToNothing && h.alone.records(address, dependency)
}

// onlyThroughTheGone reports whether a recorded dependency is none that the configuration has, but that of a resource
// which has left the state. OpenTofu copies those in the apply that forgets the resource. Seed 2300327 needs it.
func (h history) onlyThroughTheGone(object state.Object, dependency target.Block, existing map[target.Block]bool) bool {
	if _, isDeclared := h.graph.ShortestPath(object.ID().Address.Block(), dependency); isDeclared || !h.openTofu {
		return false
	}
	for e := range h.before.Graph().Dependents(dependency) {
		if !existing[e.From] {
			return true
		}
	}
	return false
}

// drops reports whether the apply has left a dependency out of a record in the way that TestOpenTofuDropsADependency
// shows: it, or a lost one that leads to it, changes in another module instance.
func (a applied) drops(g *graph.Graph, address target.Address, dependency target.Block) bool {
	isCause := func(op operation) bool {
		lost := op.address.Block()
		_, isUsed := g.ShortestPath(address.Block(), lost)
		_, leadsThere := g.ShortestPath(lost, dependency)
		return inOtherModuleInstances(op.address, address) && isUsed && !a.records(address, lost) && (lost == dependency || leadsThere)
	}
	return a.writes(address) && !a.records(address, dependency) && slices.ContainsFunc(slices.Concat(a.operations, a.reads), isCause)
}
