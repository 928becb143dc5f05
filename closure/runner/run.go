package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// run is one call of a [Runner]. All its steps see one setup of the workspace.
type run struct {
	options Options
	// rules are the workspace's, under its name in the ledger.
	rules    lifecycle.Workspace
	setup    *workspace.Setup
	journals journal.Shelf
	keys     *keyring
	report   reporter
	secrets  func() *scrub.Scrubber

	seeksDrift bool
}

// opener makes the setup of a run.
type opener func(ctx context.Context) (*workspace.Setup, error)

// given opens the workspace with the runner's variables, and then these.
func (r *Runner) given(vars []Var, further ...workspace.Command) opener {
	return func(ctx context.Context) (*workspace.Setup, error) {
		return r.workspace.Setup(ctx, forWorkspace(slices.Concat(r.options.Vars, vars)), further...)
	}
}

// resuming opens the workspace with the engine and the variables that made the plan of a spec.
func (r *Runner) resuming(spec *closure.Spec, vars []workspace.Var, env []string, renewal workspace.Renewal) opener {
	madeBy, _ := journal.EngineOf(spec)
	return func(ctx context.Context) (*workspace.Setup, error) {
		return r.workspace.Preferring(ctx, madeBy).WithEnv(env).Resume(ctx, vars, renewal)
	}
}

// renewing is resuming for a saved plan, with the ephemeral values of the runner's variables, and then of these.
func (r *Runner) renewing(saved *journal.Saved, vars []Var) opener {
	return r.resuming(saved.Spec, saved.Vars, saved.Env, workspace.Renewal{
		Ephemeral: slices.Collect(maps.Keys(saved.Ephemeral)), Planned: saved.PlannedVariables(), Offered: forWorkspace(r.options.Vars), Required: forWorkspace(vars),
	})
}

// within does work in a new run, which knows where its state is.
func within[T any](ctx context.Context, r *Runner, open opener, work func(context.Context, *run) (T, error)) (T, error) {
	return withinModule(ctx, r, open, func(ctx context.Context, run *run) (nothing T, _ error) {
		if run.setup.NoBackend != nil {
			return nothing, run.setup.NoBackend
		}
		return work(ctx, run)
	})
}

// withinModule is within for work that can be done even if the backend's settings cannot be read.
func withinModule[T any](ctx context.Context, r *Runner, open opener, work func(context.Context, *run) (T, error)) (T, error) {
	ctx, times := timing.Start(ctx)
	setup, err := open(ctx)
	if err != nil {
		var nothing T
		return nothing, err
	}
	defer setup.Close()
	report, stopReporting := newReporter(ctx, r.options.Progress)
	defer stopReporting()
	secrets := sync.OnceValue(func() *scrub.Scrubber { return scrub.New(setup.Secrets()) })
	rules := r.options.Workspace
	rules.Name = cmp.Or(rules.Name, setup.Location.Name)
	current := &run{options: r.options, rules: rules, setup: setup, journals: r.journals, keys: r.keys, report: report, secrets: secrets}
	result, err := work(ctx, current)
	// A request that is refused for its options has not started, and reports no progress.
	if summary := times.Summary(); summary != "" && !errors.Is(err, diag.Usage) {
		report.step(Timed, summary)
	}
	return result, current.redactor(nil).err(err)
}

// nameNow returns the name under which to reserve for a plan that was made under another,
// which the first release may have given to several states.
func (r *run) nameNow(recorded string) string {
	if here := r.setup.Location; r.setup.NoBackend == nil && recorded == here.FirstName {
		return here.Name
	}
	return recorded
}

func errNoLedger() error {
	return diag.Errorf(diag.Usage, "saving, applying and recovering need a ledger").WithFix("set Options.Ledger")
}

// until returns a context that also ends, with cause, once lost is closed.
func until(ctx context.Context, lost <-chan struct{}, cause error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-lost:
			cancel(cause)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// reportingTo returns the reporter for a job. Its log in the ledger is in the clear, so an encrypted workspace keeps none.
func (r *run) reportingTo(job *ledger.Job) reporter {
	if r.setup.IsEncrypted() {
		return r.report
	}
	return reporter{listener: r.report.listener, runLog: job}
}

// fail ends a job with err, which it returns. Of an encrypted workspace, the ledger learns only the code.
func (r *run) fail(ctx context.Context, job *ledger.Job, err error) (Result, error) {
	recorded := err
	if r.setup.IsEncrypted() {
		code := diag.From(err)[0].Code
		recorded = diag.Errorf(code, "%s; the details are not stored, as the state is encrypted", code)
	}
	failed, _ := fail(ctx, r.options.Ledger, job, recorded)
	return failed, err
}

// fail ends a job with err, which it returns. If the ledger cannot be told, the run fails once its heartbeat is missed.
func fail(ctx context.Context, l *ledger.Ledger, job *ledger.Job, err error) (Result, error) {
	_, _ = job.Write([]byte(err.Error() + "\n"))
	if job.Fail(ctx, diag.From(err)[0].Summary) != nil {
		return Result{}, err
	}
	failed, _ := l.Run(context.WithoutCancel(ctx), job.Run().ID) // the caller knows the run as it was
	return Result{Run: failed}, err
}
