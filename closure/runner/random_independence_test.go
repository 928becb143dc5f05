package runner_test

// A state and the generator's model know only blocks. Whether one instance uses another is asked of the engine,
// and not of our evaluator: in a state to which everything is applied, it plans to replace the one. With
//
//	resource "terraform_data" "b" { input = terraform_data.a[each.key].id ... }
//
// -replace=a["x"] changes b["x"] and leaves b["y"], so b["y"] does without a["x"]. A use that
// changes no value does not show, so the model answers for depends_on.

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

type witness struct {
	w        *enginetest.Workspace
	model    *randomws.Model
	features features
	// settled has no pending change, which would hide what a replacement causes.
	settled   func() *state.State
	replacing map[target.Address]*plan.Plan
}

func newWitness(w *enginetest.Workspace, h history) witness {
	settled := sync.OnceValue(func() *state.State {
		if !h.request.Destroy {
			return h.alone.state
		}
		edited, err := applyFrom(w, h.before, "-auto-approve")
		require.NoError(w.T, err)
		return edited.state
	})
	return witness{w, h.model, h.features, settled, map[target.Address]*plan.Plan{}}
}

// independent reports whether an instance does without one of those that its record names.
func (e witness) independent(user, used target.Address) bool {
	isDeclared := func(address target.Address) bool { return currentObject(e.settled(), address).ID().Address == address }
	switch {
	case inOtherModuleInstances(user, used): // the engine would only show that it defers a read for all of them
		return true
	case !isDeclared(user): // it has only its record to go by
		return false
	case e.model.DependsOnAll(user.Block(), used.Block()):
		return false
	}
	return !isDeclared(used) || !e.effect(used, user).Mutates() || e.seesOnlyADeferral(user, used)
}

// seesOnlyADeferral reports whether a replacement puts off a read that the user depends on in another
// module instance. That changes the user's plan whichever instance it uses, so the change proves nothing.
func (e witness) seesOnlyADeferral(user, used target.Address) bool {
	isDeferredElsewhere := func(change plan.Change) bool {
		read := change.Address()
		return change.Action() == plan.ReadData && inOtherModuleInstances(read, used) && e.model.Uses(user.Block(), read.Block())
	}
	return e.features.note(witnessSeesDeferral, slices.ContainsFunc(slices.Collect(e.replacing[used].Changes()), isDeferredElsewhere))
}

// watches reports whether a trigger by key names that very instance.
func (e witness) watches(watcher, trigger target.Address) bool {
	return e.effect(trigger, watcher).Action().Replaces()
}

func (e witness) effect(replaced, on target.Address) plan.Change {
	if e.replacing[replaced] == nil {
		restore(e.w, e.settled())
		e.replacing[replaced] = planDespiteCycle(e.w, "-replace="+replaced.String())
	}
	change, _ := e.replacing[replaced].Change(target.Object{Address: on})
	return change
}

// planDespiteCycle returns the plan that the engine saves. A cycle in the order
// of applying is found once every change is planned, and leaves the plan whole.
func planDespiteCycle(w *enginetest.Workspace, option string) *plan.Plan {
	require.NoError(w.T, os.RemoveAll(w.Path(fullPlanFile)))
	if err := savePlan(w, option); err != nil && !strings.Contains(err.Error(), "Error: Cycle") {
		require.NoError(w.T, err)
	}
	p, err := savedPlan(w)
	require.NoError(w.T, err)
	return p
}

// inOtherModuleInstances reports whether two objects are in different instances of one module call, which cannot refer to each other.
func inOtherModuleInstances(a, b target.Address) bool {
	for x := a.Parent(); !x.IsRoot(); x = x.Parent() {
		for y := b.Parent(); !y.IsRoot(); y = y.Parent() {
			if x.Unkeyed() == y.Unkeyed() && x != y {
				return true
			}
		}
	}
	return false
}
