package journal

import (
	"errors"

	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/state"
)

// VariablesFor returns the options with which the engine makes the plan again, and then applies that. Their files go into dir.
func (s *Saved) VariablesFor(setup *workspace.Setup, dir *scratch.Dir) (forPlan, forApply []string, err error) {
	values, valuesErr := s.valuesFor(setup)
	forPlan, planErr := asArguments(setup, values, dir)
	forApply, err = s.variableArguments(setup, dir)
	return forPlan, forApply, errors.Join(valuesErr, planErr, err)
}

// WorkUpTo returns what has become of the plan's slice, after the engine has applied it to the real state.
func (s *Saved) WorkUpTo(latest *state.State) Work {
	base, _ := parseState(s.Base) // the plan was made from it
	refreshed, _ := parseState(planner.Refreshed(s.Plan, s.Base))
	return Work{Spec: s.Spec, Base: base, Refreshed: refreshed, Result: latest.Slice(s.Spec.Write.Union(s.Spec.Read), outputsOf(s.Spec)...)}
}
