package planner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/target"
)

// resumeWithin is how long an interrupted sweep for drift counts for the next one.
const resumeWithin = time.Hour

// planDrift looks for drift in everything, or in a shard of it. What a sweep finds
// to have drifted, or cannot take, is then refreshed as one slice, which gives the report.
func (p Planner) planDrift(ctx context.Context, tree *config.Tree, everything *closure.Scope) (Outcome, error) {
	isShard := p.Request.Shard.Count > 0
	in, err := p.Setup.Inputs(ctx)
	count := len(in.State.Inventory())
	natively := func(p Planner) (Outcome, error) { return p.planNatively(ctx, tree, everything) }
	if !isShard && (err != nil || !p.piecesPay(in, count)) {
		return p.findDrift(natively)
	}
	var outcome Outcome
	if err == nil {
		outcome, err = p.sweepForDrift(ctx, in, count)
	}
	switch {
	case isShard:
	case outcome.Plan != nil:
		outcome.Scope = everything
	case ctx.Err() == nil: // what stops the pieces may not stop the engine
		return p.findDrift(natively)
	}
	return outcome, err
}

func (p Planner) sweepForDrift(ctx context.Context, in workspace.Inputs, count int) (Outcome, error) {
	if isRemote, err := p.Setup.ExecutesRemotely(ctx); isRemote || err != nil {
		return Outcome{}, cmp.Or[error](err, diag.Errorf(diag.RemoteExecution, "the workspace executes remotely, so it cannot be checked in shards"))
	}
	values, shard := instances.Of(in.Tree, p.Setup.Given()), p.Request.Shard
	s, err := p.startSweep(ctx, in, values, p.engineForProofs(in.Tree, ""))
	if err != nil {
		return Outcome{}, err
	}
	inShare := func(name string) bool {
		sum := sha256.Sum256([]byte(name))
		return shard.Count == 0 || int(binary.BigEndian.Uint32(sum[:]))%shard.Count == shard.Index-1
	}
	sweep := instances.Sweep{Facts: s.facts, Wanted: func(instances.Subject) bool { return true }, Size: p.pieceSize(in.Tree, count), InShare: inShare}

	// A refuted key marks a sweep that is under way.
	sum := sha256.Sum256(fmt.Append(nil, "sweep ", in.State.Lineage(), shard))
	mark, proofs := instances.Key(sum[:]), p.Records.Proofs(ctx)
	var notes diag.List
	if verdict, began := proofs.Dated(mark); verdict == instances.Refuted && time.Since(began) < resumeWithin {
		notes = append(notes, diag.Notef(diag.Resumed, "this goes on with the sweep that was interrupted, which began at %s", began.Format(time.DateTime)))
		sweep.IsDone = func(key instances.Key) bool {
			verdict, found := proofs.Dated(key)
			return verdict == instances.Undrifted && found.After(began)
		}
	} else {
		p.Records.Add(ctx, map[instances.Key]instances.Verdict{mark: instances.Refuted})
	}
	pieces, sweepable := values.With(s.in.State).Pieces(sweep)
	if err := s.run(ctx, pieces); err != nil {
		return Outcome{}, err
	}
	p.Records.Add(ctx, map[instances.Key]instances.Verdict{mark: instances.Unchanged})
	p.Records.Merge(ctx)

	for _, address := range in.State.Inventory() {
		if !sweepable.Contains(address) && inShare(address.String()) {
			s.drifted = append(s.drifted, address)
		}
	}
	p.Request.All, p.Request.Targets, p.Request.AllowMissing = false, target.NewSet(s.drifted...), true
	selected, err := p.Select(ctx, in)
	if err != nil {
		return selected, err
	}
	outcome, err := p.findDrift(func(p Planner) (Outcome, error) { return p.planUntilStable(ctx, in, selected.Scope) })
	outcome.Diagnostics = slices.Concat(selected.Diagnostics, notes, slices.DeleteFunc(outcome.Diagnostics, isAboutScope))
	return outcome, errors.Join(err, s.failures.Err())
}

// findDrift makes an ordinary plan where the refresh-only one fails, as that has the drift too.
// The engines cannot only refresh a reference to an instance that someone has deleted.
func (p Planner) findDrift(plan func(Planner) (Outcome, error)) (Outcome, error) {
	outcome, err := plan(p)
	if !p.SeeksDrift || !errors.Is(err, diag.EngineError) {
		return outcome, err
	}
	p.Request.RefreshOnly = false
	if ordinary, err := plan(p); err == nil {
		return ordinary, nil
	}
	return outcome, err
}

func isAboutScope(d diag.Diagnostic) bool {
	return d.Code == diag.StaleDependents || d.Code == diag.Widened
}
