package runner_test

// An allowance excuses one difference at one object, where its cause is present. If the replacement of b is
// spared, b and what uses b may keep their values, and c, which does not use b, must still change as in one step.
//
// What uses what comes from the generator's model, from the engine's records or from a question to the engine. It never
// comes from the product's graph, where a missing edge would excuse itself. Each allowance notes that it was
// needed, and keptSeeds has a seed that needs it.

import (
	"slices"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// These are for the differences that docs/closures.md and docs/instances.md describe.

// seesAnInstanceAsItIs reports whether an output uses a block that the scope holds in part, and the full apply changes another part.
func (h history) seesAnInstanceAsItIs(output string) bool {
	isHeld := func(address target.Address) bool { return h.scope.Covers(address) || h.scope.Read().Contains(address) }
	var pending []target.Address
	for change := range h.full.Changes() {
		if change.Mutates() || change.Action() == plan.ReadData {
			pending = append(pending, change.Address())
		}
	}
	if h.alone.state != nil { // a plan does not list the data sources that it has read already
		for _, change := range state.Diff(h.before, h.alone.state) {
			if address := change.Object.Address; isData(address) && !sameValue(h.before, h.alone.state, address) {
				pending = append(pending, address)
			}
		}
	}
	return h.features.note(outputSeesOtherInstance, slices.ContainsFunc(pending, func(address target.Address) bool {
		isHeldInPart := h.scope.Write().Union(h.scope.Read()).Overlaps(address.Unkeyed())
		return !isHeld(address) && isHeldInPart && h.model.OutputUses(output, address.Block())
	}))
}

// replacedOnAGuess reports whether the full plan may replace an object only for a value that it does not know yet.
func (h history) replacedOnAGuess(address target.Address) bool {
	change, _ := h.full.Change(target.Object{Address: address})
	switch {
	case h.scope.Covers(address) || !change.Action().Replaces():
		return false
	case change.Reason() == "replace_by_triggers": // a trigger outside the scope gets its chance in the second step
		return h.features.note(sparedByTrigger, !h.isTriggeredFromTheScope(address))
	}
	return h.features.note(sparedByValue, change.Reason() == "replace_because_cannot_update" && !change.After().Attr("triggers_replace").WhollyKnown())
}

func (h history) isTriggeredFromTheScope(address target.Address) bool {
	for _, trigger := range h.model.Triggers(address.Block()) {
		for change := range h.scopedPlan.Mutations() {
			isNamed := change.Address().Block() == trigger.Block && change.Address().Parent() == address.Parent()
			fires := change.Action().Replaces() || change.Action() == plan.Update && trigger.Attribute != "id"
			if isNamed && fires && !h.features.note(triggerWatchesOtherKey, !h.witness.watches(address, change.Address())) {
				return true
			}
		}
	}
	return false
}

// followsTheSpared reports whether an object outside the scope is one whose replacement was spared, or uses one.
func (h history) followsTheSpared(address target.Address, spared []target.Address) bool {
	return h.features.note(sparedKeepsValue, !h.scope.Covers(address) && slices.ContainsFunc(spared, func(cause target.Address) bool {
		return cause == address || h.mayUse(address, cause)
	}))
}

func (h history) mayUse(user, used target.Address) bool {
	return h.model.Uses(user.Block(), used.Block()) && !inOtherModuleInstances(user, used)
}

// waitsForAnotherModuleInstance reports whether an object uses a data source that the second step puts off reading,
// because of a change in a module instance that the scope has left out.
func (h history) waitsForAnotherModuleInstance(address target.Address) bool {
	return h.features.note(readWaitsForOtherInstance, slices.ContainsFunc(h.rest.reads, func(read operation) bool {
		isCause := func(pending operation) bool {
			isLeftOut := !h.scope.Covers(pending.address) && inOtherModuleInstances(pending.address, read.address)
			return isLeftOut && h.model.Uses(read.address.Block(), pending.address.Block())
		}
		return (read.address == address || h.mayUse(address, read.address)) && slices.ContainsFunc(h.rest.planned, isCause)
	}))
}

// isOnlyStale reports whether a scope may leave a dependent behind, though that loses its place before a delete.
func (h history) isOnlyStale(user, deleted target.Address) bool {
	change, _ := h.full.Change(target.Object{Address: deleted})
	mustWiden := currentObject(h.before, deleted).CreateBeforeDestroy() && currentObject(h.before, user).CreateBeforeDestroy()
	if change.Action().Replaces() {
		mustWiden = h.model.CreatesFirst(user.Block()) && h.model.Uses(user.Block(), deleted.Block())
	}
	return h.features.note(staleDependentComesLater, !h.request.Destroy && !mustWiden)
}

// isOrderedByBlockAlone reports whether one apply orders two instances that have nothing to do with each other, since a state records blocks.
func (h history) isOrderedByBlockAlone(user, deleted target.Address) bool {
	return h.features.note(orderedByBlockAlone, h.isLinkedByKeys(user, deleted) && h.witness.independent(user, deleted))
}

// isOnlyNamed reports whether a record names the block of an object that the user does without:
// another instance, or what only a module with keys leads to. That object gets its record from its own users.
func (h history) isOnlyNamed(user, used target.Address) bool {
	return h.features.note(heirIsOnlyNamed, h.isLinkedByKeys(user, used) && h.witness.independent(user, used))
}

func (h history) isLinkedByKeys(user, used target.Address) bool {
	return used != used.Unkeyed() || h.model.UsesThroughKeys(user.Block(), used.Block())
}

// These are for the records that an engine's own full apply gets wrong, which random_quirks_test.go shows.

// losesInheritedRecord reports whether the second step, which is the engine's alone, has lost
// an object's record in the way that TestOpenTofuDropsAnInheritedRecord shows.
func (h history) losesInheritedRecord(object state.Object) bool {
	address := object.ID().Address
	isLost := h.model.InheritsCreateFirst(address.Block()) && !object.CreateBeforeDestroy()
	return h.features.note(engineLosesRecord, h.openTofu && isLost && h.rest.writes(address))
}

// losesDependency reports whether one of the two applies that are the engine's
// alone has lost a dependency. Within its scope, the scoped apply must have recorded it.
func (h history) losesDependency(address target.Address, dependency target.Block) bool {
	firstStepIsRight := !h.scope.Covers(address) || h.scoped.records(address, dependency)
	isLost := h.drops(h.alone, address, dependency) || h.drops(h.rest, address, dependency) && firstStepIsRight
	return h.features.note(engineLosesDependency, h.openTofu && isLost)
}

// drops reports whether an apply has left a dependency out of a record in the way that TestOpenTofuDropsADependency
// shows: it, or a lost one that leads to it, changes in another module instance.
func (h history) drops(a applied, address target.Address, dependency target.Block) bool {
	isCause := func(op operation) bool {
		lost := op.address.Block()
		isLost := h.model.Uses(address.Block(), lost) && !a.records(address, lost)
		return inOtherModuleInstances(op.address, address) && isLost && (lost == dependency || h.model.Uses(lost, dependency))
	}
	return a.writes(address) && !a.records(address, dependency) && slices.ContainsFunc(slices.Concat(a.operations, a.reads), isCause)
}

// keepsRemovedDependency reports whether the one step has kept a dependency that the configuration has lost,
// in the way that TestTheEnginesKeepARemovedDependency shows: an update came to nothing.
func (h history) keepsRemovedDependency(address target.Address, dependency target.Block) bool {
	cameToNothing := slices.Contains(h.alone.planned, operation{address, plan.Update}) && !h.alone.writes(address)
	isKept := !h.model.Uses(address.Block(), dependency) && h.alone.records(address, dependency)
	return h.features.note(engineKeepsDependency, cameToNothing && isKept)
}
