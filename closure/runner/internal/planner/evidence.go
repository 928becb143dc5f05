package planner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/relay"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/closure/stack/gitfs"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// What is pending is found in three steps. The engine reads the data sources, since a proof holds only for their results.
// If much is then unchecked, a sweep finds out what of it is unchanged. What is left is the selection.

// weighed is values that know what is not settled.
type weighed struct {
	values *instances.Values
	notes  diag.List
	// isOthers, if set, tells what the revision's branch has changed since this one left it.
	isOthers func(instances.Subject) bool
}

func (p Planner) weighEvidence(ctx context.Context, in workspace.Inputs, values *instances.Values) (found weighed, err error) {
	engine := background.Start(ctx, func(context.Context) (string, error) { return p.engineForProofs(in.Tree, ""), nil })
	defer engine.Abandon()
	proofs := p.Records.Proofs(ctx)
	var read freshData
	if proofs.Len() > 0 {
		read, values = p.readFirst(ctx, in, values, engine)
	}
	var evidence instances.Evidence
	if revision := p.Request.ChangedSince; revision != "" {
		base, failure := gitfs.Open(ctx, p.Setup.Root, revision)
		if failure != nil {
			return found, failure
		}
		defer func() { err = cmp.Or(base.Close(), err) }() // a file that git could not give has been taken as missing
		if found, evidence, err = p.compareWith(ctx, in, values, base); err != nil {
			return found, err
		}
	}
	if proofs.Len() > 0 && evidence.Earlier == nil { // while the engine tells its version
		stop := timing.Measure(ctx, "evaluating the configuration")
		values.With(in.State).PrepareKeys()
		stop()
	}
	if evidence.Engine, _ = engine.Wait(); evidence.Engine != "" && proofs.Len() > 0 {
		evidence.Proofs, evidence.Data, evidence.HasRead = proofs.Verdict, read.Data, read.HasRead
	}
	found.values = values.Given(evidence)
	stop := timing.Measure(ctx, "finding what is pending")
	edits := found.values.With(in.State).Edits()
	stop()
	if !p.maySweep || evidence.Engine == "" || !p.sweepPays(in, len(edits.Unchecked)) {
		return found, nil
	}
	evidence.Proofs = proofs.Verdict
	evidence.Facts, found.notes, err = p.sweepUnchecked(ctx, in, values, evidence, found.notes)
	found.values = values.Given(evidence)
	found.values.With(in.State).Edits() // while the revision can be read
	return found, err
}

// readFirst reads the data sources on which proofs rest. One may write files, as a build script does,
// so it also returns values that have not looked at any file before that.
func (p Planner) readFirst(ctx context.Context, in workspace.Inputs, values *instances.Values, engine background.Task[string]) (freshData, *instances.Values) {
	requests := values.With(in.State).Requests(false)
	if len(requests) == 0 {
		return freshData{}, values
	}
	if name, _ := engine.Wait(); name == "" {
		return freshData{}, values
	}
	read, _ := p.readData(ctx, in, values, requests) // they are then pending, and the real plan has the error
	return read, instances.Of(in.Tree, p.Setup.Given())
}

// engineForProofs returns instances.Facts.Engine, or "" if no proof can hold. It asks for the version unless that is given.
func (p Planner) engineForProofs(tree *config.Tree, version string) string {
	e := p.Setup.Engine
	if e.NotFound != nil || relay.HasUnlockedProviders(e.Env, e.StartDir, e.OpenTofu) {
		return ""
	}
	if version == "" {
		var err error
		if version, err = p.Setup.EngineVersion(); err != nil {
			return "" // the plan fails as well
		}
	}
	return proof.Engine(e.Name()+" "+version, tree.Graph, e.Env)
}

// freshData is what data sources have just given.
type freshData struct {
	instances.Showing
	// state has them too.
	state *state.State
}

// readData has the engine read the first of each group of equal requests. It refreshes nothing.
func (p Planner) readData(ctx context.Context, in workspace.Inputs, values *instances.Values, requests map[target.Address][]target.Address) (freshData, error) {
	if len(requests) == 0 {
		return freshData{state: in.State}, nil
	}
	if isRemote, err := p.Setup.ExecutesRemotely(ctx); isRemote || err != nil { // the plan is refused
		return freshData{state: in.State}, err
	}
	p.Progress.Planning(fmt.Sprintf("Reading data sources: %d", len(requests)))
	made, err := p.planTargets(ctx, in, values, slices.Collect(maps.Keys(requests)))
	if err != nil {
		return freshData{}, err
	}
	read := freshData{Showing: proof.Of(made.plan, sliceOf(made.scope).Planned)}
	read.Blocks = slices.Collect(made.scope.Blocks())
	refreshed, _ := state.Parse(made.refreshed) // there may be none yet
	isFresh := func(address target.Address) bool { return address.Kind() == target.Data && read.HasRead(address) }
	read.state, err = in.State.Merge(state.Patch{Base: in.State, Result: refreshed, Covers: isFresh, OnConflict: state.KeepResult})
	for first, others := range requests {
		for _, other := range others {
			if result, wasRead := read.Data[first]; wasRead {
				read.Data[other] = result
			}
		}
	}
	return read, err
}

// record stores the proofs that a plan of a slice gives.
func (p Planner) record(ctx context.Context, in workspace.Inputs, scope *closure.Scope, made *plan.Plan) {
	slice := sliceOf(scope)
	if slice.Model == nil || scope.Excluded().Len() > 0 && slices.ContainsFunc(slices.Collect(scope.Excluded().All()), slice.Planned.Overlaps) {
		return
	}
	shown := proof.Of(made, slice.Planned)
	if !scope.Covers(target.Address{}) {
		shown.Blocks = slices.AppendSeq([]target.Block{}, scope.Blocks())
	}
	p.recordShown(ctx, in, slice.Values, shown, made.EngineVersion())
}

func (p Planner) recordShown(ctx context.Context, in workspace.Inputs, values *instances.Values, shown instances.Showing, engineVersion string) {
	q := p.Request
	if q.Destroy || q.Unsafe || !p.Records.Keeps() && !p.maySweep || in.State.Lineage() == "" {
		return
	}
	if shown.Engine = p.engineForProofs(in.Tree, engineVersion); shown.Engine == "" {
		return
	}
	defer timing.Measure(ctx, "recording proofs")()
	shown.Refutes, shown.SeeksDrift, shown.SkipsRefresh = q.RefreshOnly, p.SeeksDrift, q.NoRefresh || q.MinimalRefresh
	model := values.With(in.State)
	verdicts := model.Prove(shown)
	switch isSteady, steady := p.Setup.Steadiness(proof.WrittenFiles(shown.Data)); {
	case steady == nil:
		return
	case !isSteady:
		verdicts = model.Reading(steady).Prove(shown)
	}
	p.Records.Add(ctx, verdicts)
}
