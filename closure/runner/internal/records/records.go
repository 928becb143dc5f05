// Package records keeps the proofs of one state, in the cache or in a ledger, and knows what the ledger has applied.
// Proofs only save time, so no failure to read or write them is an error.
package records

import (
	"context"
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// Records is what one run knows of earlier ones. It is safe for concurrent use.
type Records struct {
	// Ledger may be nil. Workspace is the state's name there.
	Ledger    *ledger.Ledger
	Workspace string
	// InLedger keeps the proofs there, and otherwise they are in Dir, if that is set. Home holds the .tfclosure that it is in.
	InLedger  bool
	Home, Dir string

	mu       sync.Mutex
	proofs   *proof.Set // once they are loaded
	segments []string   // that they are from
}

// Keeps reports whether there is a place for proofs.
func (r *Records) Keeps() bool { return r.InLedger || r.Dir != "" }

// Proofs returns the proofs, with those that this run has added. Do not use them while it adds more.
func (r *Records) Proofs(ctx context.Context) *proof.Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.proofs == nil {
		r.proofs = proof.Read()
		for name, segment := range r.load(ctx) {
			r.proofs.Add(segment)
			r.segments = append(r.segments, name)
		}
	}
	return r.proofs
}

// manySegments is the number from which they are merged.
const manySegments = 8

// Add records verdicts.
func (r *Records) Add(ctx context.Context, verdicts map[instances.Key]instances.Verdict) {
	if len(verdicts) == 0 {
		return
	}
	segment := proof.Segment(verdicts, time.Now())
	r.mu.Lock()
	isLoaded := r.proofs != nil
	if isLoaded {
		r.proofs.Add(segment)
		r.segments = append(r.segments, nameOf(segment))
	}
	r.mu.Unlock()
	count := r.store(context.WithoutCancel(ctx), segment)
	if !isLoaded && count > 4*manySegments { // whoever has loaded them tidies them
		r.Merge(ctx)
	}
}

// Tidy drops unused proofs. Call it once every current key has been looked up.
func (r *Records) Tidy(ctx context.Context) {
	if now := time.Now(); r.Keeps() && (r.Proofs(ctx).NeedsTidying(now) || len(r.segments) > manySegments) {
		r.replace(ctx, r.proofs.Tidied(now, true))
	}
}

// Merge makes one segment of many, and drops only what is old.
func (r *Records) Merge(ctx context.Context) {
	if r.Keeps() && r.Proofs(ctx) != nil && len(r.segments) > manySegments {
		r.replace(ctx, r.proofs.Tidied(time.Now(), false))
	}
}

func (r *Records) replace(ctx context.Context, segment []byte) {
	r.store(ctx, segment, r.segments...)
	r.segments = []string{nameOf(segment)}
}

func nameOf(segment []byte) string { return hex.EncodeToString(segment[len(segment)-16:]) }

// Applied returns a test for what an apply in the ledger has changed, or has tried to.
func (r *Records) Applied(ctx context.Context) (func(instances.Subject) bool, error) {
	if r.Ledger == nil {
		return nil, nil
	}
	var addresses []target.Address
	outputs := map[string]bool{}
	for _, status := range []lifecycle.Status{lifecycle.Applied, lifecycle.Failed, lifecycle.Running} {
		runs, err := r.Ledger.Runs(ctx, ledger.Filter{Workspace: r.Workspace, Status: status})
		if err != nil {
			return nil, err
		}
		for _, run := range slices.DeleteFunc(runs, func(run lifecycle.Run) bool { return !run.Claimed }) {
			for _, entry := range slices.Concat(run.Changes.Changes, run.Changes.Other) {
				addresses = append(addresses, entry.Address)
			}
			for _, name := range run.Changes.Outputs {
				outputs[name] = true
			}
		}
	}
	applied := target.NewSet(addresses...)
	return func(s instances.Subject) bool {
		if s.Block.Kind() == target.Resource {
			return applied.Overlaps(s.At)
		}
		return s.Block.Kind() == target.Output && s.At.IsRoot() && outputs[s.Block.Name()]
	}, nil
}
