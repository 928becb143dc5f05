package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// direct is the engine's own apply on the real backend, for a lock under which we cannot write,
// and for an encrypted plan whose key would otherwise reach provisioners.
// The engine plans the closure's targets again, and applies that only if it is the plan that was
// reviewed. It takes the lock itself, and refuses its plan if anyone has written since.
type direct struct {
	*application
	dir       *scratch.Dir
	engine    engine.Engine
	variables []string // for the apply
}

const directPlan = "direct.tfplan"

func (d *direct) arguments(command string) []string {
	return slices.Concat([]string{command, "-json", "-lock=true", "-lock-timeout=" + d.setup.LockTimeout.String()}, d.setup.Parallelism)
}

// plan makes the engine's own plan, and fails unless that is the candidate's.
func (d *direct) plan(ctx context.Context, c candidate) error {
	d.report.step(Planning, "The engine must apply this by itself, so it plans the same targets on the real backend")
	forPlan, forApply, err := c.saved.VariablesFor(d.setup, d.dir)
	if err := cmp.Or(err, d.dir.Write(directPlan, nil, d.setup.IsEncrypted())); err != nil {
		return err
	}
	d.variables = forApply
	args := slices.Concat(d.arguments("plan"), forPlan, engineOptions(c.saved.Spec, c.plan), []string{"-out=" + d.dir.Path(directPlan)})
	if c.saved.NoRefresh {
		args = append(args, "-refresh=false")
	}
	hide := d.redactor(c.plan)
	if _, err := d.engine.Stream(ctx, func(line string) { d.report.Log(hide.text(line)) }, args...); err != nil {
		return hide.err(err)
	}
	own, err := d.showPlan(ctx, d.engine, d.dir.Path(directPlan))
	if err != nil {
		return hide.err(err)
	}
	everything := func(target.Address) bool { return true }
	differences := parity.Options{Covers: everything, AllowEmpty: true, Unredacted: true}.Compare(own, c.plan).Err()
	if differences == nil {
		return nil
	}
	c.justPlanned = false
	if err := d.checkFresh(ctx, c); err != nil {
		return err
	}
	return diag.Errorf(diag.Unproven, "the engine's own plan for these targets is not the one that was reviewed, so nothing was changed").
		WithDetail(differences.Error()).WithFix("plan again").WithFix("if it differs again, select what differs too, with %s", remedy.Targets)
}

func (d *direct) execute(ctx context.Context, job *ledger.Job, saved *journal.Saved, hide redactor) (Result, error) {
	report := d.reportingTo(job)
	report.step(Claimed, "Claimed run "+saved.Spec.Run)
	whileHeld, stop := d.hold.context(ctx)
	defer stop()
	report.applying(saved.Spec)
	args := slices.Concat(d.arguments("apply"), d.variables, []string{d.dir.Path(directPlan)})
	outcome, engineErr := d.engine.Stream(whileHeld, func(line string) { report.Log(hide.text(line)) }, args...)
	report.step(Applied, "The engine has ended")
	if engine.IsStalePlan(engineErr) {
		return d.fail(ctx, job, diag.Errorf(diag.StaleSpec, "the plan is stale: another apply got in between, and nothing was changed").WithFix("plan again"))
	}
	if engine.FailedToSave(engineErr) {
		return d.fail(ctx, job, d.unsaved(saved.Spec.Run, outcome.State, engineErr, hide))
	}
	latest, err := d.setup.ReadState(context.WithoutCancel(ctx))
	if err == nil && (engineErr != nil || len(outcome.Diagnostics) > 0) {
		var text bytes.Buffer
		_, _ = latest.WriteTo(&text) // a buffer does not fail
		hide.applied = scrub.New(journal.SecretsIn(text.Bytes()))
	}
	engineErr = hide.err(engineErr)
	if err != nil || errors.Is(engineErr, diag.StateLocked) {
		return d.fail(ctx, job, errors.Join(engineErr, err))
	}
	report.step(Committed, "The engine has written its result")
	ended, err := d.conclude(ctx, job, saved.WorkUpTo(latest), committed{state: latest}, engineErr)
	report.step(Recorded, "Recorded run "+saved.Spec.Run)
	return ended.noting(hide.list(outcome.Diagnostics)...), err
}

// unsaved explains a result that the backend has refused. The engine has put it in errored.tfstate, or else has printed it.
func (d *direct) unsaved(run string, printed []byte, engineErr error, hide redactor) error {
	text, path := printed, d.setup.Path("errored.tfstate")
	var lost error
	if printed == nil {
		text, _ = os.ReadFile(path) // it only tells what to hide
	} else {
		path = filepath.Join(private.HomePath(d.setup.Home), "errored-"+run+".tfstate")
		lost = d.awaitRoom(run, filepath.Dir(path), func() error {
			_, err := private.Home(d.setup.Home)
			return cmp.Or(err, private.WriteFile(path, bytes.NewReader(printed)))
		})
	}
	hide.applied = scrub.New(journal.SecretsIn(text))
	advice := diag.Errorf(diag.StateUnavailable, "the result of run %s is not in the state", run).
		WithFix("before any other apply, run: %s", quote.Command(d.setup.Engine.Name(), "state", "push", path))
	return errors.Join(hide.err(engineErr), cmp.Or(lost, error(advice)))
}

// engineOptions returns the options with which the engine's own plan comes closest to a spec. Its plan p may be nil.
func engineOptions(spec *closure.Spec, p *plan.Plan) (options []string) {
	if spec.Options.Destroy {
		options = append(options, "-destroy")
	}
	if spec.RefreshOnly {
		options = append(options, "-refresh-only")
	}
	for address := range spec.Options.Replace.All() {
		options = append(options, "-replace="+address.String())
	}
	if spec.Covers(target.Address{}) {
		return options
	}
	targets := slices.DeleteFunc(slices.Collect(spec.Write.All()), spec.Excluded.Overlaps)
	if p != nil { // the engine skips a change to a dependency that is not targeted itself
		for change := range p.Mutations() {
			targets = append(targets, change.Address())
		}
	}
	if len(targets) == 0 { // no target at all would mean everything
		targets = append(slices.Collect(spec.Read.All()), target.MustParse("terraform_data.tfclosure_nothing"))
	}
	for address := range target.NewSet(targets...).All() {
		options = append(options, "-target="+address.String())
	}
	return options
}

// specOf returns as much of a spec as engineOptions needs.
func specOf(scope *closure.Scope, q planner.Request) *closure.Spec {
	return &closure.Spec{Options: q.Options, RefreshOnly: q.RefreshOnly, Write: scope.Write(), Read: scope.Read(), Excluded: scope.Excluded()}
}

// checkExecutesHere refuses a workspace that has its variables and its policies on a server.
func (r *run) checkExecutesHere(ctx context.Context, spec *closure.Spec) error {
	isRemote, err := r.setup.ExecutesRemotely(ctx)
	if !isRemote {
		return err
	}
	options := engineOptions(spec, nil)
	for _, v := range r.setup.Vars {
		if v.File == "" {
			v.Value = "VALUE" // it may be secret
		}
		options = append(options, v.Argument())
	}
	command := func(name string) string {
		return quote.Command(slices.Concat([]string{r.setup.Engine.Name(), name}, options)...)
	}
	return diag.Errorf(diag.RemoteExecution, "the workspace executes remotely, with variables and policies that a run on this machine would not have").
		WithFix("plan there: %s", command("plan")).WithFix("apply there: %s", command("apply")).WithFix("set the workspace's execution mode to local")
}
