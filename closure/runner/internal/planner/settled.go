package planner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/plan"
)

// isSettled reports whether the engine would have nothing to find. A plan that is saved needs its file all the same, and a stand-in its words.
func (p Planner) isSettled(scope *closure.Scope) bool {
	if !p.Request.Pending || p.Request.Save || p.Request.WholeJSON || p.Setup.Engine.StandIn != nil {
		return false
	}
	slice := sliceOf(scope)
	return slice.Planned.Len() == 0 && !slice.Edits().Root && len(slices.Collect(scope.Blocks()))+len(slices.Collect(scope.Outputs())) == 0
}

// planNothing returns the plan that the engine makes of an empty slice.
func (p Planner) planNothing(ctx context.Context, in workspace.Inputs, scope *closure.Scope) (Outcome, error) {
	version, err := p.Setup.EngineVersion()
	if err != nil {
		return Outcome{Scope: scope}, err
	}
	const empty = `{"format_version":"1.2","terraform_version":%q,"planned_values":{"root_module":{}},"configuration":{"root_module":{}},"timestamp":%q,"applyable":false,"errored":false}`
	made, err := plan.Parse(MarkSliced(fmt.Appendf(nil, empty, version, time.Now().UTC().Format(time.RFC3339))))
	if err != nil {
		return Outcome{Scope: scope}, err
	}
	return p.withChecks(ctx, in, Outcome{Scope: scope, Plan: made.WithGraph(in.Tree.Graph), Diagnostics: scope.Diagnostics()}, step{scope: scope})
}
