package runner_test

import (
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const noOption = "-refresh=true"

// independenceIn asks the engine, and not our evaluator, whether one instance does without
// another: replacing the second must leave the plan for the first as it is. A change
// that is pending for both anyway can hide a dependency from this. The usual plan is made if it is nil.
func independenceIn(w *enginetest.Workspace, before *state.State, usual *plan.Plan) func(user, used target.Address) bool {
	plans := map[string]*plan.Plan{noOption: usual}
	planWith := func(option string) *plan.Plan {
		if plans[option] == nil {
			restore(w, before)
			plans[option] = planDespiteCycle(w, option)
		}
		return plans[option]
	}
	return func(user, used target.Address) bool {
		if inOtherModuleInstances(user, used) { // the engine would only show that it defers a read for all of them
			return true
		}
		usual := planWith(noOption)
		require.NotNil(w.T, usual)
		// What is no longer declared has only its record to go by.
		if change, _ := usual.Change(target.Object{Address: user}); change.Action() == plan.Delete {
			return false
		}
		onlyUser := parity.Options{Covers: user.Contains, AllowEmpty: true}
		for output := range usual.Outputs() {
			onlyUser.IgnoreOutputs = append(onlyUser.IgnoreOutputs, output.Name())
		}
		return onlyUser.Compare(usual, planWith("-replace="+used.String())).Err() == nil
	}
}

// watchingIn asks the engine whether replacing one instance fires the trigger of another. It takes a
// state to which everything is applied, so that no other trigger fires.
func watchingIn(w *enginetest.Workspace, settled *state.State) func(watcher, trigger target.Address) bool {
	return func(watcher, trigger target.Address) bool {
		restore(w, settled)
		replacing := planDespiteCycle(w, "-replace="+trigger.String())
		require.NotNil(w.T, replacing)
		change, _ := replacing.Change(target.Object{Address: watcher})
		return change.Action().Replaces()
	}
}

// planDespiteCycle returns the plan that the engine saves, or nil, which agrees with nothing. A cycle in the
// order of applying is found once every change is planned, and leaves the plan whole.
func planDespiteCycle(w *enginetest.Workspace, option string) *plan.Plan {
	require.NoError(w.T, os.RemoveAll(w.Path(fullPlanFile)))
	p, err := tryPlan(w, option)
	if err == nil || !strings.Contains(err.Error(), "Error: Cycle") {
		return p
	}
	if p, err = savedPlan(w); err != nil {
		return nil
	}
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
