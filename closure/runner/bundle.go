package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Bundle is a saved plan with all that its apply needs, so that a clone with
// another ledger can apply it. Like the engine's plan file it holds secrets:
// the plan, its variables, and the objects that it reads. Where OpenTofu encrypts
// the state, all but its Spec is encrypted, and opens only with the state's key. It is immutable.
type Bundle struct {
	stored []byte
	saved  *journal.Saved
	plan   *plan.Plan
	heldTranscript
}

type heldTranscript = opaque.Box[engine.Transcript]

func decodeBundle(stored []byte) (*Bundle, error) {
	saved, err := journal.Decode(stored)
	if err != nil {
		return nil, err
	}
	return bundleWith(stored, saved)
}

func bundleWith(stored []byte, saved *journal.Saved) (*Bundle, error) {
	if saved.IsLocked() {
		return &Bundle{stored: stored, saved: saved}, nil
	}
	p, err := plan.Parse(planJSONOf(saved))
	if err != nil {
		return nil, err
	}
	b := &Bundle{stored: stored, saved: saved, plan: p}
	opaque.Put(b, &engine.Transcript{Text: saved.Text})
	return b, nil
}

// Decrypt returns a bundle whose plan and gate can be read. One that is not encrypted is returned as it is.
// For one that is, the runner needs its root module, OpenTofu, and the variables that the encryption block reads.
func (r *Runner) Decrypt(ctx context.Context, b *Bundle) (*Bundle, error) {
	if b.isZero() {
		return nil, diag.Errorf(diag.InvalidSpec, "there is no bundle")
	}
	if !b.saved.IsLocked() {
		return b, nil
	}
	saved, err := r.unlock(ctx, b.saved)
	if err != nil {
		return nil, err
	}
	return bundleWith(b.stored, saved)
}

// Bundle returns the plan that a run has stored. It needs no engine, unless it has to decrypt it.
func (r *Runner) Bundle(ctx context.Context, id lifecycle.ID) (*Bundle, error) {
	if r.options.Ledger == nil {
		return nil, errNoLedger()
	}
	stored, err := r.options.Ledger.StoredPlan(ctx, id)
	if err != nil {
		return nil, err
	}
	b, err := decodeBundle(stored)
	if err != nil {
		return nil, err
	}
	return r.Decrypt(ctx, b)
}

// ReadBundle reads up to 1 GiB that [Bundle.WriteTo] has written. A damaged
// bundle, or one of a later version, gives diag.InvalidSpec.
func ReadBundle(r io.Reader) (*Bundle, error) {
	const maxBytes = 1 << 30
	if r == nil {
		r = strings.NewReader("")
	}
	data, err := textin.ReadBytes(r, maxBytes)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidSpec, "cannot read the bundle: %w", err)
	}
	stored, err := journal.Unbundle(data)
	if err != nil {
		return nil, err
	}
	return decodeBundle(stored)
}

// WriteTo writes the bundle, with its secrets. It has a checksum, and no signature.
// One that was encrypted is written encrypted, also after [Runner.Decrypt].
func (b *Bundle) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(journal.Bundle(b.stored))
	return int64(n), err
}

// Plan returns the bundle's plan. It is nil for an encrypted bundle that [Runner.Decrypt] has not opened.
func (b *Bundle) Plan() *plan.Plan {
	if b.isZero() {
		return nil
	}
	return b.plan
}

// Spec returns the spec of the bundle's plan. The caller must not change it.
func (b *Bundle) Spec() *closure.Spec {
	if b.isZero() {
		return nil
	}
	return b.saved.Spec
}

// Gate returns the gate that is stored with the plan. It is zero for as long as [Bundle.Plan] is nil.
func (b *Bundle) Gate() Gate {
	if b.isZero() {
		return Gate{}
	}
	return b.saved.Gate
}

func (b *Bundle) isZero() bool { return b == nil || b.saved == nil }

// String names the bundle without its content, so that logging one gives no secret away.
func (b *Bundle) String() string { return fmt.Sprintf("bundle of %d bytes", len(b.stored)) }

// GoString is String.
func (b *Bundle) GoString() string { return b.String() }

// ApplyBundle applies exactly a bundle's plan, with the checks, the gate and the
// reservations of [Runner.ApplyRun]. Unless the ledger has the run that made the
// bundle, the first call records one for it, which can then be approved.
func (r *Runner) ApplyBundle(ctx context.Context, b *Bundle, options ApplyOptions) (*Result, error) {
	b, err := r.Decrypt(ctx, b)
	if err != nil {
		return &Result{}, err
	}
	if r.options.Ledger == nil {
		return &Result{}, errNoLedger()
	}
	spec, err := within(ctx, r, r.renewing(b.saved, options.Vars), func(ctx context.Context, run *run) (*closure.Spec, error) {
		return run.adopt(ctx, *b.saved)
	})
	if err != nil {
		return &Result{Plan: b.Plan(), Spec: b.Spec(), Gate: b.Gate()}, err
	}
	return r.ApplySpec(ctx, spec, options)
}

// fromBundle, with the ID of the run that made a bundle, stands for the branch of
// the run that applies it. So that run is found again, and supersedes no other.
const fromBundle = "bundle of run "

// adopt returns the spec under which this ledger holds a bundle's plan.
func (r *run) adopt(ctx context.Context, saved journal.Saved) (*closure.Spec, error) {
	saved.MoveTo(r.setup.Location)
	if err := saved.CheckState(r.setup.Location, r.rules.Name); err != nil {
		return nil, err
	}
	l := r.options.Ledger
	// Where the ledger is shared after all, the run's approvals count, and so does its cancellation.
	original, err := l.Run(ctx, lifecycle.ID(saved.Spec.Run))
	if err == nil && original.Workspace == saved.Spec.Workspace {
		return saved.Spec, nil
	}
	if err != nil && !errors.Is(err, diag.RunNotFound) {
		return nil, err
	}
	branch := fromBundle + saved.Spec.Run
	earlier, err := l.Runs(ctx, ledger.Filter{Workspace: r.rules.Name, Branch: branch, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(earlier) > 0 && (earlier[0].Status != lifecycle.Failed || earlier[0].Claimed) {
		saved.Spec.Run = string(earlier[0].ID)
		return saved.Spec, nil
	}
	return saved.Spec, record(ctx, l, r.rules, branch, &saved)
}

// record stores a plan from elsewhere as a new planned run, which its spec then names.
func record(ctx context.Context, l *ledger.Ledger, rules lifecycle.Workspace, branch string, saved *journal.Saved) error {
	spec := saved.Spec
	// The request is not in the bundle, so it cannot be repeated.
	noRequest := fmt.Appendf(nil, `{"format_version":%d}`, journal.StoredRequest.Newest())
	job, err := l.Begin(ctx, rules, lifecycle.Request{Branch: branch, Targets: spec.Targets, Excludes: spec.Excludes, Targeted: true}, noRequest)
	if err != nil {
		return err
	}
	spec.Run = string(job.Run().ID)
	stored, err := saved.Encode()
	if err == nil {
		_, err = job.Planned(ctx, lifecycle.Outcome{Changes: spec.Changes, Reservation: spec.Reservation}, stored)
	}
	if err != nil {
		_, err = fail(ctx, l, job, err)
	}
	return err
}
