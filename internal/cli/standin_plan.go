package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/report"
	"github.com/tfclosure/tfclosure/target"
)

// request returns what the line asks for. An error is a reason to leave the line to the engine.
func (s *standIn) request() (runner.Request, error) {
	l := s.line
	if l.Unknown != nil {
		return runner.Request{}, l.Unknown
	}
	if _, err := os.Stat(s.path(l.Out)); l.Out != "" && err == nil && !s.isRegular(l.Out) {
		return runner.Request{}, errors.New("-out names no regular file")
	}
	q := runner.Request{Vars: l.Vars, NoRefresh: !l.Refresh, RefreshOnly: l.RefreshOnly, Pending: !l.Selects()}
	q.Destroy, q.AllowMissing = l.Destroy, true // to the engines, a target need not match anything
	s.stdin, s.requestVars = os.Stdin, l.Vars
	var errs [3]error
	q.Targets, errs[0] = s.addresses(l.Targets, l.TargetFiles)
	q.Excludes, errs[1] = s.addresses(l.Excludes, l.ExcludeFiles)
	q.Replace, errs[2] = s.addresses(l.Replace, nil)
	if q.Pending && q.Replace.Len() > 0 { // the engine's plan would have the replacements, and all that follows from them
		q.Targets, q.WithDependents = q.Replace, true
	}
	return q, errors.Join(errs[:]...)
}

// leastLockTimeout lets runs that share the lock take their turns. The engines' default is not to wait at all.
const leastLockTimeout = 10 * time.Second

func (s *standIn) runner(ctx context.Context, need ledgerNeed) (*runner.Runner, error) {
	s.parallelism, s.lockTimeout = s.line.Parallelism, max(s.line.LockTimeout, leastLockTimeout)
	options := s.runnerOptions()
	options.Progress = func(event runner.Event) {
		if event.Step == runner.Waiting {
			fmt.Fprintln(s.stderr, quote.Terminal(event.Message))
		} else if event.Step == runner.Claimed && s.beforeApply != nil {
			s.beforeApply()
		}
	}
	s.heard = engine.StandIn{WantsText: !s.line.JSON || s.line.Out != "", OnApply: s.ui.Applying}
	if s.line.Command != "destroy" {
		s.heard.OutputFormat = s.ui.OutputFormat()
	}
	opaque.Put(&options, &s.heard)
	return s.openRunner(ctx, need, options)
}

func (s *standIn) plan(ctx context.Context, q runner.Request) error {
	q.Save = s.line.Out != ""
	r, err := s.runner(ctx, ledgerToPlan(q))
	if err != nil {
		return err
	}
	q.WholeJSON = q.Save && hasEphemeralVariable(ctx, r) // show could not ask for its value
	result, err := r.Plan(ctx, q)
	if err != nil {
		return s.failedToPlan(q, result, err)
	}
	s.showPlan(q, result)
	if err := s.writeBundle(ctx, s.line.Out, r, result.Run.ID); err != nil {
		return err
	}
	if hasChanges(q, result) {
		s.ui.NextStep()
		if s.line.DetailedExitCode {
			s.status = exitChanges
		}
	}
	return nil
}

func hasEphemeralVariable(ctx context.Context, r *runner.Runner) bool {
	loaded, err := r.Config(ctx)
	if err != nil {
		return false // the plan reports it
	}
	tree := opaque.Unwrap[config.Tree](loaded)
	return slices.ContainsFunc(tree.Root.Module.Names(target.Variable), tree.IsEphemeral)
}

func hasChanges(q runner.Request, result *runner.Result) bool {
	return !result.Plan.IsNoOp() || q.RefreshOnly && len(slices.Collect(result.Plan.Drift())) > 0
}

func (s *standIn) showPlan(q runner.Request, result *runner.Result) {
	s.ui.Plan(s.heard.Plan)
	s.report(slices.Concat(result.Diagnostics, caveats(q, result)))
}

// caveats say what the engine's text cannot, since the engine takes the slice for all there is.
func caveats(q runner.Request, result *runner.Result) diag.List {
	size := result.Scope.Size()
	planned := fmt.Sprintf("Instances that tfclosure has planned: %d.", size.Write+size.Read)
	switch {
	case !q.Pending:
		return diag.List{diag.Warningf(diag.FullPlanAdvised, "Resource targeting is in effect").WithDetail(planned + " The others may have changes too.")}
	case !q.NoRefresh && size.Write+size.Read < size.All:
		return diag.List{diag.Warningf(diag.FullPlanAdvised, "Only what is pending was refreshed").WithDetail(planned + " The others may have drifted.")}
	}
	return nil
}

// failedToPlan prints what the engine had planned, or leaves to the engine what only it can do.
func (s *standIn) failedToPlan(q runner.Request, result *runner.Result, err error) error {
	isRefused := slices.ContainsFunc([]diag.Code{diag.Unproven, diag.InvalidConfig, diag.InputTooLarge, diag.UnsupportedState}, func(code diag.Code) bool {
		return errors.Is(err, code)
	})
	// Without targets, the engine's own plan is the one that ours must equal. With them it may be wrong, so a refusal stands.
	engineCan := isRefused && q.Pending || errors.Is(err, diag.RemoteExecution) || engine.LacksVariable(err) && s.line.Input && !s.line.JSON
	// The engine would find a pipe empty, and go on with the defaults.
	files := slices.Concat(s.line.TargetFiles, s.line.ExcludeFiles)
	for _, v := range q.Vars {
		files = append(files, v.File)
	}
	hasReadPipe := slices.ContainsFunc(files, func(name string) bool { return name != "" && !s.isRegular(name) })
	if engineCan && !hasReadPipe {
		return forTheEngine{err}
	}
	s.removeEarlier(err, s.line.Out)
	s.ui.Plan(s.heard.Plan)
	s.report(result.Diagnostics)
	return err
}

func (s *standIn) show(ctx context.Context, bundle *runner.Bundle) error {
	s.vars = s.line.Vars   // they may open an encrypted plan
	s.ui.Line.JSON = false // its JSON is one document, and no stream of events
	s.ui.Stdout = s.stderr // so no warning may get into it
	r, err := s.runner(ctx, noLedger)
	if err == nil {
		bundle, err = r.Decrypt(ctx, bundle)
	}
	if err != nil {
		return err
	}
	if s.line.JSON {
		return s.showJSON(ctx, r, bundle)
	}
	rendered := opaque.Unwrap[engine.Transcript](bundle)
	if rendered.Text == nil { // the command tfclosure has made it
		return report.Report{Plan: bundle.Plan(), Spec: bundle.Spec()}.WriteText(s.stdout, report.TextOptions{Color: !s.line.NoColor})
	}
	s.ui.Stdout = s.stdout
	s.ui.Plan(*rendered)
	return nil
}

// showJSON has only what was stored for a plan that has gone stale, and so cannot be applied here.
func (s *standIn) showJSON(ctx context.Context, r *runner.Runner, bundle *runner.Bundle) error {
	whole, err := r.WholePlan(ctx, bundle)
	if errors.Is(err, diag.StaleSpec) {
		s.report(diag.List{diag.Warningf(diag.Unproven, "the JSON has only the slice's configuration and state: %s", diag.From(err)[0].Summary)})
	} else if err != nil {
		return err
	}
	_, err = cmp.Or(whole, bundle.Plan()).WriteTo(s.stdout)
	return err
}
