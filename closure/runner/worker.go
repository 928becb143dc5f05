package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/gitrepo"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Hook prepares a fresh clone before init, for a plan and again for its apply.
// It is given the root module's directory, and the run's log.
type Hook func(ctx context.Context, dir string, log io.Writer) error

// Worker takes runs from a ledger through their steps, each in a fresh clone.
// A plan and its apply may be done by workers on different machines.
type Worker struct {
	// Options need a Ledger, and a Workspace with its Name and Path.
	// Options.Dir is the worker's own directory. It holds the clones, and the
	// results of unfinished applies, so it must survive a restart.
	Options Options
	// Repository is what git clones.
	Repository string
	Hooks      []Hook
	InitArgs   []string
	// Vars come before a run's own.
	Vars []Var
	// Wait is how long an apply queues behind a conflicting reservation.
	Wait time.Duration
}

// Next does the oldest apply that is queued and passes the gate, or else the
// oldest queued plan. The result is nil if there is nothing to do. An apply
// whose reservation is taken stays queued, and lets a plan go first.
func (w Worker) Next(ctx context.Context) (*Result, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	run, found, err := w.Options.Ledger.NextApply(ctx, w.Options.Workspace)
	if err != nil {
		return nil, err
	}
	var blocked *Result
	var conflict error
	if found {
		if blocked, conflict = w.Apply(ctx, run.ID); blocked.Run.Claimed || !errors.Is(conflict, diag.ReservationConflict) {
			return blocked, conflict
		}
	}
	if run, found, err = w.Options.Ledger.NextPlan(ctx, w.Options.Workspace); err != nil || !found {
		return blocked, cmp.Or(err, conflict)
	}
	return w.Plan(ctx, run.ID)
}

func (w Worker) check() error {
	if w.Options.Ledger == nil || w.Options.Workspace.Name == "" || w.Options.Dir == "" || w.Repository == "" {
		return diag.Errorf(diag.Usage, "a worker needs a ledger, a workspace name, a directory and a repository")
	}
	if !filepath.IsLocal(cmp.Or(w.Options.Workspace.Path, ".")) {
		return diag.Errorf(diag.Usage, "the workspace's path must lie inside the repository")
	}
	return nil
}

// Plan clones a queued run's branch, runs the hooks and init, plans, and stores the plan.
func (w Worker) Plan(ctx context.Context, id lifecycle.ID) (*Result, error) {
	result, l := &Result{}, w.Options.Ledger
	if err := w.check(); err != nil {
		return result, err
	}
	job, err := l.Start(ctx, w.Options.Workspace, id)
	if err != nil {
		return result, err
	}
	q, err := requestOf(ctx, l, job.Run())
	if err != nil {
		return result, fail(ctx, l, job, result, err)
	}
	c, err := w.checkOut(ctx, job.Run(), job)
	defer c.remove()
	if err != nil {
		return result, fail(ctx, l, job, result, err)
	}
	q.Vars = slices.Concat(w.Vars, q.Vars)
	return result, c.planJob(ctx, job, q, c.commit, result)
}

// Apply clones the commit that a run has planned, and applies exactly its stored
// plan. A plan that is stale, or has nothing to do, is canceled with the reason.
// It stays planned if the gate or a reservation is in its way. Any other fault fails the run.
func (w Worker) Apply(ctx context.Context, id lifecycle.ID) (*Result, error) {
	result, l := &Result{}, w.Options.Ledger
	err := w.check()
	if err == nil {
		result.Run, err = l.Run(ctx, id)
	}
	if err == nil && result.Run.Workspace != w.Options.Workspace.Name {
		err = diag.Errorf(diag.RunNotFound, "run %s belongs to the workspace %s", id, result.Run.Workspace)
	}
	if err == nil {
		err = w.Options.Workspace.Gate(result.Run).Err()
	}
	if err != nil {
		return result, err
	}
	// The run has no log to write to until it is claimed.
	var preparation bytes.Buffer
	c, err := w.checkOut(ctx, result.Run, &preparation)
	defer c.remove()
	a := application{Runner: c.Runner, options: ApplyOptions{Confirm: true, Wait: w.Wait}, result: result, preface: preparation.Bytes()}
	defer a.release(ctx)
	if err == nil {
		err = a.apply(ctx, id, nil)
	}
	is := func(codes ...diag.Code) bool {
		return slices.ContainsFunc(codes, func(code diag.Code) bool { return errors.Is(err, code) })
	}
	switch {
	case result.Run.Claimed, ctx.Err() != nil, is(diag.ReservationConflict, diag.LedgerUnavailable, diag.IllegalTransition):
	case err == nil, is(diag.StaleSpec, diag.SurpriseWrite, diag.InvalidSpec):
		a.discard(ctx, err)
	default:
		// Left planned, it would be taken again and again. Failed, it has its log, and can be retried.
		if job, claimErr := l.Claim(ctx, w.Options.Workspace, id); claimErr == nil {
			_, _ = job.Write(a.preface) // the job has only just begun
			err = fail(ctx, l, job, result, err)
		}
	}
	return result, err
}

// Recover is [Runner.Recover] in a fresh clone of the default branch. Each job
// recovers what it can by itself, so this is for results that need a decision.
func (w Worker) Recover(ctx context.Context, options RecoverOptions) ([]*Result, error) {
	if err := w.check(); err != nil {
		return nil, err
	}
	c, err := w.prepare(ctx, cmp.Or(w.Options.Workspace.DefaultBranch, "main"), "", io.Discard)
	defer c.remove()
	if err != nil {
		return nil, err
	}
	return c.Recover(ctx, options)
}

// checkout is an initialised clone.
type checkout struct {
	*Runner
	dir, commit string
}

func (c checkout) remove() { _ = os.RemoveAll(c.dir) }

func (w Worker) prepare(ctx context.Context, branch, commit string, log io.Writer) (c checkout, err error) {
	home, err := filepath.Abs(w.Options.Dir)
	if err == nil {
		err = os.MkdirAll(home, 0o700)
	}
	if err == nil {
		c.dir, err = os.MkdirTemp(home, "clone-")
	}
	// The name is always the same, because a configuration can read it.
	clone := filepath.Join(c.dir, "repository")
	if err == nil {
		err = os.Mkdir(clone, 0o700)
	}
	if err == nil {
		c.commit, err = gitrepo.Clone(ctx, w.Repository, branch, commit, clone)
	}
	if err != nil {
		return c, err
	}
	fmt.Fprintf(log, "Cloned %s at %s\n", branch, c.commit)

	options := w.Options
	options.Dir, options.StartDir, options.NoCache = filepath.Join(clone, filepath.FromSlash(options.Workspace.Path)), "", true
	for i, hook := range w.Hooks {
		if err := hook(ctx, options.Dir, log); err != nil {
			return c, fmt.Errorf("hook %d failed: %w", i+1, err)
		}
	}
	if c.Runner, err = New(ctx, options); err != nil {
		return c, err
	} else if c.noEngine != nil {
		return c, c.noEngine
	}
	c.home = home
	out, err := c.engine.Output(ctx, nil, append([]string{"init", "-no-color"}, w.InitArgs...)...)
	if err != nil {
		return c, err
	}
	fmt.Fprintln(log, strings.TrimSpace(string(out)))
	if b, _ := c.backend(); b.isLocal() && strings.Contains(c.localStatePath(b), filepath.Base(c.dir)) {
		return c, diag.Errorf(diag.Usage, "the state is inside the clone, and would be deleted with it").
			WithFix("configure a backend, or a local one with an absolute path")
	}
	return c, nil
}

func (w Worker) checkOut(ctx context.Context, run lifecycle.Run, log io.Writer) (checkout, error) {
	c, err := w.prepare(ctx, run.Branch, run.Commit, log)
	if err != nil {
		return c, err
	}
	// What cannot be recovered unattended stops the runs that touch it, with the remedy.
	recovered, err := c.Recover(ctx, RecoverOptions{})
	if err != nil {
		fmt.Fprintf(log, "Not recovered: %s\n", err)
	}
	for _, result := range recovered {
		fmt.Fprintf(log, "Recovered run %s\n", result.Spec.Run)
	}
	return c, nil
}
