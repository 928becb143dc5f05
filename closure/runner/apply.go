package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// ApplyOptions say how far an apply may go. With the zero value it changes nothing.
type ApplyOptions struct {
	// Confirm allows the mutations. Without it, a plan that has any gives diag.NotConfirmed.
	Confirm bool
	// DryRun stops before anything is reserved or changed.
	DryRun bool
	// Wait is how long to queue behind a conflicting reservation.
	Wait time.Duration
	// Vars gives a saved plan its ephemeral values again, which are never stored. Options.Vars and TF_VAR_name can too.
	Vars []Var
	// OnPlan, if set, is given each plan that is about to be applied, before anything is reserved or changed.
	OnPlan func(*Result)

	preface []byte // the start of the log, from before the claim
}

// Apply plans a request and applies that plan. If another apply gets in between,
// it plans again. When ctx ends, the engine stops gracefully, and what it has
// done is committed before Apply returns.
//
// If it is not confirmed or is a dry run, a request with Save keeps its plan, so
// that [Runner.ApplyRun] can apply exactly what has been reviewed.
func (r *Runner) Apply(ctx context.Context, request Request, options ApplyOptions) (*Result, error) {
	applies := options.Confirm && !options.DryRun
	request.Save = request.Save || applies
	commands := []workspace.Command{workspace.Apply}
	if request.Destroy {
		commands = append(commands, workspace.Destroy)
	}
	return published(within(ctx, r, r.given(request.Vars, commands...), func(ctx context.Context, run *run) (Result, error) {
		if !applies {
			return run.preview(ctx, request, options)
		}
		a := &application{run: run, order: options}
		defer a.release(ctx)
		return a.planAndApply(ctx, request)
	}))
}

// ApplySpec applies exactly the plan that a spec describes. The error matches
// diag.StaleSpec if something that the plan read has changed since.
func (r *Runner) ApplySpec(ctx context.Context, spec *closure.Spec, options ApplyOptions) (*Result, error) {
	if spec == nil || spec.Run == "" {
		return &Result{}, diag.Errorf(diag.InvalidSpec, "the spec names no stored plan")
	}
	return published(r.applyStored(ctx, lifecycle.ID(spec.Run), spec, options))
}

// ApplyRun is [Runner.ApplySpec] for the plan that a run has stored.
func (r *Runner) ApplyRun(ctx context.Context, id lifecycle.ID, options ApplyOptions) (*Result, error) {
	return published(r.applyStored(ctx, id, nil, options))
}

// application is a run that applies. It keeps its hold from one attempt to the next.
type application struct {
	*run
	order ApplyOptions
	hold  *hold
}

// preview plans, and says what an apply would say before it changes anything.
func (r *run) preview(ctx context.Context, q Request, options ApplyOptions) (Result, error) {
	result, _, err := r.planRecorded(ctx, q, lifecycle.Manual)
	if err != nil {
		return result, err
	}
	spec := closure.NewSpec(result.Scope, result.Plan, nil)
	spec.RefreshOnly = q.RefreshOnly
	_, err = admit(spec, result.Plan, options)
	return result, err
}

func (a *application) planAndApply(ctx context.Context, q Request) (Result, error) {
	const maxAttempts = 5
	for attempt := 1; ; attempt++ {
		planned, saved, err := a.planRecorded(ctx, q, lifecycle.Manual)
		if err != nil {
			return planned, err
		}
		applied, err := a.apply(ctx, candidate{run: planned.Run, saved: saved, plan: planned.Plan, justPlanned: true, shown: planned})
		result := planned.then(applied)
		if result.Run.Claimed {
			return result, err
		}
		overtaken := errors.Is(err, diag.StaleSpec) || result.Run.CanceledBy != ""
		if err == nil || overtaken {
			result.Run = discard(ctx, a.options.Ledger, result.Run, err)
		}
		if !overtaken || attempt == maxAttempts {
			return result, err
		}
		a.report.step(Planning, "Another run got in between; planning again")
	}
}

// discard ends a run whose plan is of no use, and returns it as it then is.
func discard(ctx context.Context, l *ledger.Ledger, run lifecycle.Run, cause error) lifecycle.Run {
	reason := "there was nothing to apply"
	if cause != nil {
		reason = diag.From(cause)[0].Summary
	}
	canceled, err := l.Cancel(ctx, run.ID, reason)
	if err != nil {
		return run
	}
	return canceled
}

// admit runs the guard, and reports whether there is anything to do and leave to do it.
func admit(spec *closure.Spec, p *plan.Plan, options ApplyOptions) (proceed bool, err error) {
	if err := spec.GuardPlan(p); err != nil {
		return false, err
	}
	drifted := slices.ContainsFunc(slices.Collect(p.Drift()), func(c plan.Change) bool { return spec.Covers(c.Address()) })
	hasChanges := !p.IsNoOp() || spec.RefreshOnly && drifted
	switch {
	case !hasChanges, options.DryRun:
		return false, nil
	case !options.Confirm:
		return false, diag.Errorf(diag.NotConfirmed, "the plan has changes, and they are not confirmed").
			WithFix("review them, and add %s", remedy.Confirm)
	}
	return true, nil
}

// apply takes a saved plan through the checks, the reservation and the claim, and executes it.
func (a *application) apply(ctx context.Context, c candidate) (Result, error) {
	result := Result{Run: c.run, Spec: c.saved.Spec, Plan: c.plan, Gate: c.saved.Gate}
	tree, unreadable := a.setup.Config()
	if unreadable == nil {
		result.tree, result.Plan = tree, c.plan.WithGraph(tree.Graph)
	}
	filesDiffer, err := a.checkSetting(ctx, c)
	if err = cmp.Or(err, unreadable); err != nil {
		return result, err
	}
	if err := a.checkUpstream(ctx, result.tree, c); err != nil {
		return result, err
	}
	proceed, err := admit(c.saved.Spec, result.Plan, a.order)
	rules := c.saved.Gate.Tighten(a.rules)
	rules.Policy = rules.Policy.For(result.Plan)
	missing := rules.Gate(c.run)
	// Even with no changes, the engine's apply records what its plan has learnt.
	mayRecord := err == nil && a.order.Confirm && !a.order.DryRun && len(missing) == 0
	proceed = proceed || mayRecord && c.saved.HasNews()
	if !proceed {
		return result, cmp.Or(a.checkFresh(ctx, c), err)
	}
	if len(missing) > 0 {
		return result, missing.Err()
	}
	if err := c.saved.CheckRenewed(a.setup); err != nil {
		return result, err
	}
	if filesDiffer {
		if err := a.replan(ctx, c); err != nil {
			return result, err
		}
	}

	if a.order.OnPlan != nil {
		a.order.OnPlan(new(c.shown.then(result)))
	}
	warnings, err := a.reserve(ctx, c.saved)
	result = result.noting(warnings...)
	if err != nil {
		return result, err
	}
	execute := a.execute
	if a.hold.lock == nil {
		d := &direct{application: a, engine: a.setup.Engine.In(a.setup.Engine.Dir, c.saved.Env...)}
		if d.dir, err = scratch.New(); err != nil {
			return result, err
		}
		defer d.dir.Remove()
		if err := d.plan(ctx, c); err != nil {
			return result, err
		}
		execute = d.execute
	}
	rules.Name = c.run.Workspace // the first release may have named this state otherwise
	job, err := a.options.Ledger.Claim(ctx, rules, c.run.ID)
	if refusal, ok := errors.AsType[*lifecycle.TransitionError](err); ok {
		result.Run = refusal.Run
	}
	if err != nil {
		return result, err
	}
	result.Run = job.Run()
	_, _ = job.Write(a.order.preface) // the job has only just begun
	executed, err := execute(ctx, job, c.saved, a.redactor(result.Plan))
	if executed.Committed && !c.justPlanned && len(c.saved.StaleOutputs) > 0 { // a plan has said so itself
		executed = executed.noting(staleOutputs(c.saved.StaleOutputs, "they also read what is outside the scope"))
	}
	if err == nil && !c.saved.HasEveryChange && !c.saved.Spec.Covers(target.Address{}) {
		executed = executed.noting(diag.Notef(diag.FullPlanAdvised, "this apply was targeted, so other changes may be pending").
			WithFix("follow it with a full plan: %s", remedy.FullPlan))
	}
	if err == nil && !c.plan.IsNoOp() {
		executed = executed.noting(a.recheck(ctx, c)...)
	}
	return result.then(executed), err
}

// recheck evaluates the check blocks that the engine's own apply would have, and that the plan's slice lacks.
func (a *application) recheck(ctx context.Context, c candidate) diag.List {
	if len(c.saved.Checks) == 0 {
		return nil
	}
	in, err := a.setup.Inputs(ctx)
	if err != nil {
		return diag.List{diag.Warningf(diag.Unproven, "the check blocks were not evaluated after the apply: %s", diag.From(err)[0].Summary)}
	}
	return a.redactor(c.plan).list(a.planner(Request{}, a.report).Recheck(ctx, in, c.saved.Checks))
}

// reserve takes the reservation and the state's lock, and checks under them that the plan is still fresh.
func (a *application) reserve(ctx context.Context, saved *journal.Saved) (diag.List, error) {
	wanted := saved.Spec.Reservation
	// An earlier attempt's hold keeps its place in the queue.
	byTheEngine := saved.WouldLeakKey(a.setup)
	if a.hold == nil || !a.hold.isFor(wanted) || byTheEngine && a.hold.lock != nil {
		a.release(ctx)
		if warnings, err := a.checkRecovered(wanted); err != nil {
			return warnings, err
		}
		var err error
		if a.hold, err = a.take(ctx, wish{reservation: wanted, wait: a.order.Wait, byTheEngine: byTheEngine}); err != nil {
			return nil, err
		}
	}
	a.report.step(Reserved, "Reserved the scope")
	// The holder that we have waited for may have died.
	warnings, err := a.checkRecovered(wanted)
	if err != nil {
		return warnings, err
	}
	latest, err := a.hold.read(ctx)
	if err != nil {
		return warnings, err
	}
	return warnings, cmp.Or(a.setup.CheckUnmoved(), saved.Spec.CheckFresh(latest, saved.Salt))
}

// release ends a hold under which nothing has been applied.
func (a *application) release(ctx context.Context) {
	if a.hold != nil {
		_ = a.hold.release(ctx) // the lease expires, and the next run that meets the lock names it
		a.hold = nil
		a.report.step(Released, "Released the scope")
	}
}
