package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sync/errgroup"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/target"
)

// The engines take the square of the instances of a block that is read by key, so a whole state is cheaper in pieces.
// A sweep plans those side by side. It only finds out what is unchanged, and records that as it goes.

// pieceSize grows slowly, since each piece also evaluates what all of them share. A provider takes long to start.
func (p Planner) pieceSize(tree *config.Tree, count int) int {
	least := 200
	if tree.Source.Exists(config.LockFile) {
		least = 400
	}
	return cmp.Or(p.PieceSize, max(least, 3*int(math.Sqrt(float64(count)))))
}

// piecesPay is false where there are few instances, or few in each block.
func (p Planner) piecesPay(in workspace.Inputs, count int) bool {
	if p.PieceSize > 0 {
		return count > 0
	}
	return count >= 3*p.pieceSize(in.Tree, count) && count >= 4*len(slices.Collect(in.Tree.Graph.Nodes(target.Resource)))
}

// sweepPays is true for a saved plan however little is unchecked. It would else reserve that, and go stale with it.
func (p Planner) sweepPays(in workspace.Inputs, unchecked int) bool {
	return p.Request.Save && unchecked > 0 || p.piecesPay(in, unchecked)
}

// sweeper plans the pieces of one sweep.
type sweeper struct {
	Planner
	in     workspace.Inputs // with fresh data
	values *instances.Values
	facts  instances.Facts

	mu       sync.Mutex
	done     int
	reported time.Time
	drifted  []target.Address
	failures diag.List
}

// startSweep reads every data source, so that no piece has to.
func (p Planner) startSweep(ctx context.Context, in workspace.Inputs, values *instances.Values, engine string) (*sweeper, error) {
	read, err := p.readData(ctx, in, values, values.With(in.State).Requests(true))
	if err != nil {
		return nil, err
	}
	read.Engine, p.maySweep = engine, true
	p.Request.RefreshOnly, p.Request.Save = false, false
	s := &sweeper{Planner: p, in: workspace.Inputs{Tree: in.Tree, State: read.state}, values: values, facts: read.Facts}
	if read.Blocks != nil {
		read.Unchanged = nil // they have not been refreshed
		s.recordShown(ctx, in, values, read.Showing, "")
	}
	return s, nil
}

// sweepUnchecked returns the fresh data, and adds a warning for each piece that has failed. Its instances stay unchecked, so the real plan has the error.
func (p Planner) sweepUnchecked(ctx context.Context, in workspace.Inputs, values *instances.Values, evidence instances.Evidence, notes diag.List) (instances.Facts, diag.List, error) {
	if isRemote, err := p.Setup.ExecutesRemotely(ctx); isRemote || err != nil { // the plan is refused
		return evidence.Facts, notes, err
	}
	p.Request = Request{NoRefresh: p.Request.NoRefresh, MinimalRefresh: p.Request.MinimalRefresh, Save: p.Request.Save}
	s, err := p.startSweep(ctx, in, values, evidence.Engine)
	if err != nil {
		return evidence.Facts, notes, ctx.Err() // the real plan has any other error
	}
	evidence.Facts = s.facts
	model := values.Given(evidence).With(s.in.State)
	edits := model.Edits()
	wanted := map[instances.Subject]bool{}
	for _, value := range edits.Values {
		wanted[value] = true
	}
	for _, edit := range edits.Unchecked {
		wanted[instances.Subject{Block: edit.Address.Block(), At: edit.Address}] = true
	}
	var changing []target.Address
	for _, edit := range slices.Concat(edits.Edited, edits.Differing) {
		changing = append(changing, edit.Address)
	}
	pieces, sweepable := model.Pieces(instances.Sweep{
		Facts: s.facts, Wanted: func(subject instances.Subject) bool { return wanted[subject] },
		Changing: target.NewSet(changing...), Size: p.pieceSize(in.Tree, len(edits.Unchecked)),
	})
	if !p.sweepPays(in, sweepable.Len()) {
		return s.facts, notes, nil
	}
	err = s.run(ctx, pieces)
	for _, failure := range s.failures {
		if errors.Is(failure, diag.PieceFailed) {
			failure.Severity = diag.Warning
			notes = append(notes, failure)
		}
	}
	return s.facts, notes, err
}

// run shares the engine's parallelism among the pieces that are under way, so that an API sees no more calls at once.
func (s *sweeper) run(ctx context.Context, pieces [][]instances.Subject) error {
	workers := max(1, min(runtime.GOMAXPROCS(0), s.Setup.MaxOperations(), s.enginesInMemory(), len(pieces)))
	s.parallelism = s.Setup.MaxOperations() / workers
	s.Progress.Planning(fmt.Sprintf("Pieces to check: %d, %d at a time", len(pieces), workers))
	s.reported = time.Now()
	var group errgroup.Group
	group.SetLimit(workers)
	for i, piece := range pieces {
		group.Go(func() error {
			if ctx.Err() == nil {
				drifted, err := s.check(ctx, piece)
				s.note(i, pieces, drifted, err)
			}
			return nil
		})
	}
	_ = group.Wait() // no piece stops the others
	if ctx.Err() != nil {
		return diag.Errorf(diag.Canceled, "the sweep was stopped, and the next one goes on from here: %w", context.Cause(ctx))
	}
	return nil
}

// enginesInMemory returns how many pieces fit in the memory of the machine, or of its container.
func (s *sweeper) enginesInMemory() int {
	each := uint64(512 << 20)
	if s.in.Tree.Source.Exists(config.LockFile) {
		each = 1536 << 20
	}
	limit, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		return 1
	}
	return int(min(limit/each, 1<<10))
}

func (s *sweeper) check(ctx context.Context, piece []instances.Subject) (drifted target.Set, err error) {
	p := s.Planner
	request := closure.Request{Config: s.in.Tree.Graph, State: s.in.State, Changed: &closure.Changes{}, Values: valuesOf(s.values.Given(instances.Evidence{Piece: piece}))}
	scope, err := closure.Compute(ctx, request)
	if err != nil {
		return drifted, err
	}
	made, err := p.planAside(ctx, s.in, scope, nil)
	if err != nil && p.SeeksDrift && ctx.Err() == nil { // drift is still to be found where a change cannot be planned
		p.Request.RefreshOnly = true
		request.Changed, request.Values, request.Targets, request.AllowMissing = nil, valuesOf(s.values), scope.Write(), true
		if scope, err = closure.Compute(ctx, request); err == nil {
			made, err = p.planAside(ctx, s.in, scope, nil)
		}
	}
	if err != nil {
		return drifted, err
	}
	shown := proof.Of(made.plan, sliceOf(scope).Planned)
	shown.Facts, shown.Blocks = s.facts, slices.Collect(scope.Blocks())
	p.recordShown(ctx, s.in, sliceOf(scope).Values, shown, made.plan.EngineVersion())
	return shown.Drifted, nil
}

func (s *sweeper) note(i int, pieces [][]instances.Subject, drifted target.Set, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done++
	s.drifted = slices.AppendSeq(s.drifted, drifted.All())
	if err != nil {
		var names []target.Address
		for _, subject := range pieces[i] {
			names = append(names, subject.At)
		}
		named := diag.Errorf(diag.PieceFailed, "piece %d of %d has failed: %s", i+1, len(pieces), quote.List(slices.Compact(names), 3))
		s.failures = slices.Concat(s.failures, diag.List{named}, diag.From(err))
	}
	if s.done == len(pieces) || time.Since(s.reported) > 2*time.Second {
		s.reported = time.Now()
		s.Progress.Planning(fmt.Sprintf("Checked %d of %d pieces", s.done, len(pieces)))
	}
}
