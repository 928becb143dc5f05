package planner

import (
	"context"
	"errors"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// The JSON of a -target plan has the changes to its targets, and besides them the whole configuration, prior state
// and list of checks. Policies read those. To get them as the engine writes them, we have it plan a target that
// selects nothing in the real root module. That "backdrop" refreshes nothing, and the slice's plan is laid over it.

const selectsNothing = "terraform_data.tfclosure_selects_nothing"

// withWholeJSON gives the outcome a plan with the whole JSON, if the request asks for that.
func (p Planner) withWholeJSON(ctx context.Context, outcome Outcome, sliced []byte) (Outcome, error) {
	if !p.Request.WholeJSON || !IsSliced(sliced) {
		return outcome, nil
	}
	p.Progress.Planning("Reading the whole configuration and state, for the plan's JSON")
	text, err := WholeJSON(ctx, p.Setup, sliced, outcome.Scope.Write().Union(outcome.Scope.Read()), HasEveryChange(p.Request))
	if err != nil {
		return outcome, err
	}
	whole, err := plan.Parse(text)
	if err != nil {
		return outcome, err
	}
	outcome.Plan = whole.WithGraph(outcome.Plan.Graph())
	if outcome.Files != nil {
		outcome.Files.PlanJSON = text
	}
	return outcome, nil
}

// WholeJSON adds to the JSON of a slice's plan what lies outside the slice. That plan has refreshed what planned selects.
func WholeJSON(ctx context.Context, setup *workspace.Setup, sliced []byte, planned target.Set, hasEveryChange bool) ([]byte, error) {
	p, silent := Planner{Setup: setup, Request: Request{NoRefresh: true}}, func(string) {}
	backdrop := p.planWhole(ctx, silent, selectsNothing)
	if moved := engine.TargetsForMoves(backdrop.err); len(moved) > 0 { // the engines plan nothing that leaves out a pending move
		backdrop = p.planWhole(ctx, silent, append(moved, selectsNothing)...)
	}
	if backdrop.err != nil {
		return nil, errors.Join(diag.Errorf(diag.Unproven, "the plan's JSON cannot be made whole, because the engine fails outside the scope"), backdrop.err)
	}
	return layOver(backdrop.json, sliced, planned, hasEveryChange)
}
