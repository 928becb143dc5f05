package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func staleOutputs(names []string, why string) diag.Diagnostic {
	var outputs []string
	for _, name := range names {
		outputs = append(outputs, "output."+name)
	}
	return diag.Warningf(diag.StaleOutputs, "these outputs may be stale, as %s: %s", why, strings.Join(outputs, ", ")).
		WithFix("bring them up to date: %s", remedy.Refresh)
}

// tellOutputs gives a stand-in all the outputs of the state, with which the engine's apply ends.
func (r *run) tellOutputs(ctx context.Context) {
	if standIn := r.setup.Engine.StandIn; standIn != nil && standIn.OutputFormat != "" {
		standIn.Outputs, _ = r.setup.Outputs(ctx, standIn.OutputFormat) // the apply has succeeded all the same
	}
}

// errOvertaken says that the objects that outputs were computed from have changed again.
var errOvertaken = errors.New("their objects keep changing")

// recompute has the engine evaluate outputs from the latest state, and commits their values alone.
// It returns a warning if that cannot be done.
func (r *run) recompute(ctx context.Context, held *hold, outputs []string) diag.List {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(name string) bool { // one that reads no object cannot show a dead one
		tree, err := r.setup.Config()
		return err == nil && resourcesBehind(tree.Graph, []string{name}).Len() == 0
	})
	if len(outputs) == 0 {
		return nil
	}
	r.report.step(Planning, "Another apply has overlapped with this one; recomputing the outputs that they share")
	err := r.recomputeTogether(ctx, held, outputs)
	if err != nil && len(outputs) > 1 && ctx.Err() == nil { // one that cannot be computed must not spoil the others
		outputs = slices.DeleteFunc(slices.Clone(outputs), func(name string) bool { return r.recomputeTogether(ctx, held, []string{name}) == nil })
	}
	if err == nil || len(outputs) == 0 {
		return nil
	}
	// Only the code is shown, as the engine's own words have not been redacted.
	why := fmt.Sprintf("another apply has overlapped with this one, and recomputing them has failed (%s)", diag.From(err)[0].Code)
	return diag.List{staleOutputs(outputs, why)}
}

func (r *run) recomputeTogether(ctx context.Context, held *hold, outputs []string) error {
	const maxAttempts = 5
	err := errOvertaken
	for attempt := 0; attempt < maxAttempts && errors.Is(err, errOvertaken); attempt++ {
		err = r.recomputeOnce(ctx, held, outputs)
	}
	return err
}

func (r *run) recomputeOnce(ctx context.Context, held *hold, outputs []string) error {
	in, err := r.setup.Inputs(ctx)
	if err != nil {
		return err
	}
	read := resourcesBehind(in.Tree.Graph, outputs)
	planned, err := r.planner(Request{Targets: read, RefreshOnly: true, Save: true}, reporter{}).PlanWith(ctx, in, outputs)
	if err != nil {
		return err
	}
	refreshed, err := state.Parse(planner.Refreshed(planned.Files.Plan, nil))
	if err != nil {
		return err
	}
	evaluated := refreshed.Slice(target.Set{}, outputs...)
	if len(slices.Collect(evaluated.Outputs())) != len(outputs) {
		return diag.Errorf(diag.Unproven, "the engine has not given each of them a value")
	}
	_, err = held.update(ctx, func(latest *state.State) (*state.State, error) {
		if len(state.Diff(in.State.Slice(read), latest.Slice(read))) > 0 {
			return nil, errOvertaken
		}
		noObject := func(target.Address) bool { return false }
		return latest.Merge(state.Patch{Base: latest.Slice(target.Set{}, outputs...), Result: evaluated, Covers: noObject})
	})
	return err
}

// resourcesBehind returns the resources and data sources that root outputs read, directly or not.
func resourcesBehind(g *graph.Graph, outputs []string) target.Set {
	var read []target.Address
	for _, name := range outputs {
		for e := range g.Upstream(target.NewBlock(target.Address{}, target.Output, name)) {
			if kind := e.To.Kind(); kind == target.Resource || kind == target.Data {
				address, _ := e.To.Address()
				read = append(read, address)
			}
		}
	}
	return target.NewSet(read...)
}

// withoutOutputs drops outputs whose values in an apply's result may not be the ones that were committed.
func withoutOutputs(result *state.State, doubtful []string) *state.State {
	certain := slices.DeleteFunc(slices.Collect(result.Outputs()), func(name string) bool { return slices.Contains(doubtful, name) })
	return result.Slice(target.NewSet(target.Address{}), certain...)
}
