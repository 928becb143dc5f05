package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// application is one apply command.
type application struct {
	*app
	selection *selection
	gateFlags gateFlags
	options   runner.ApplyOptions
	run       string

	runner *runner.Runner
	// isSaved says that the plan was made earlier. The gate of the flags then holds for this call alone.
	isSaved bool
	gate    runner.Gate
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply [SELECT | SPEC | BUNDLE]", Short: "Apply a selection or a saved plan, beside other people's applies", Args: cobra.MaximumNArgs(1),
		Long: `Apply a selection or a saved plan, beside other people's applies.

At a terminal it shows the plan and asks. Anywhere else it needs --confirm-scope.`,
		Example: `  tfclosure apply --target module.app
  tfclosure apply --target module.app --confirm-scope --wait 10m
  tfclosure apply dns.bundle --confirm-scope`,
	}
	p := &application{app: a, selection: a.selectionFlags(cmd)}
	p.selection.refreshFlags()
	flags := cmd.Flags()
	flags.BoolVar(&p.options.Confirm, "confirm-scope", false, "allow the changes")
	flags.BoolVar(&p.options.DryRun, "dry-run", false, "show the changes, the scope and the reservations, and the command that applies exactly that plan")
	flags.StringVar(&p.run, "run", "", "apply the plan that the run with this `ID` has stored")
	flags.BoolVar(&p.selection.request.Verify, "verify", false, "make the full plan too, and apply nothing if the two differ")
	p.gateFlags.register(flags)
	waitFlag(flags, &p.options.Wait)
	a.out.markdownFlags(flags)
	cmd.RunE = a.action(p.apply)
	return cmd
}

// planningFlags would change a plan, so a stored one takes none of them.
var planningFlags = slices.Concat(selectingFlags, []string{
	"replace", "destroy", "with-dependents", "no-widen", "unsafe-target", "allow-missing",
	"refresh", "refresh-only", "minimal-refresh", "verify",
})

func (p *application) apply(ctx context.Context, args []string) error {
	request, err := p.request(ctx, p.selection)
	if err != nil {
		return err
	}
	p.isSaved = len(args) > 0 || p.run != ""
	if i := slices.IndexFunc(planningFlags, p.selection.flags.Changed); i >= 0 && p.isSaved {
		return diag.Errorf(diag.Usage, "a saved plan is applied as it is, so --%s cannot be given", planningFlags[i])
	}
	if len(args) > 0 && p.run != "" {
		return diag.Errorf(diag.Usage, "give a file or --run, not both")
	}
	if p.isSaved { // they may open an encrypted plan
		p.vars = request.Vars
	}
	p.gate, err = p.readGate(p.gateFlags)
	if err != nil {
		return err
	}
	options := p.runnerOptions()
	options.Workspace = p.gate.Tighten(options.Workspace)
	p.runner, err = p.openRunner(ctx, needsLedger, options)
	if err != nil {
		return err
	}
	request.Save, request.Gate = true, p.gate
	p.options.OnPlan, p.options.Vars = p.showPlan, request.Vars
	result, err := p.start(ctx, request, args)
	p.takeResult(result)
	if errors.Is(err, diag.NotConfirmed) && p.canAsk() && p.verdict(result) == nil {
		result, err = p.askAndApply(ctx, result.Run.ID)
		p.takeResult(result)
	}
	return p.conclude(ctx, result, err)
}

func (p *application) start(ctx context.Context, request runner.Request, args []string) (*runner.Result, error) {
	saved, err := p.readSaved(args, p.run)
	switch {
	case err != nil:
		return &runner.Result{}, err
	case saved.bundle != nil:
		return p.runner.ApplyBundle(ctx, saved.bundle, p.options)
	case saved.spec != nil:
		return p.runner.ApplySpec(ctx, saved.spec, p.options)
	case saved.run != "":
		return p.runner.ApplyRun(ctx, saved.run, p.options)
	}
	return p.runner.Apply(ctx, request, p.options)
}

// showPlan prints a plan before it is applied, so that the log of a job that is killed says what was being changed.
func (p *application) showPlan(result *runner.Result) {
	if p.out.shownRun == result.Run.ID {
		return
	}
	ahead := output{}
	ahead.take(result)
	ahead.Hide, ahead.NoValues = p.out.Hide, p.out.NoValues
	shown, w := ahead.forPeople(), p.stdout
	shown.Diagnostics = nil       // they follow at the end
	if p.json || p.out.markdown { // that document stays whole
		w = p.stderr
	} else {
		p.out.shownRun = result.Run.ID
	}
	_ = shown.WriteText(w, p.textOptions(w)) // a closed pipe must not stop an apply
	fmt.Fprintln(w)
}

func (p *application) takeResult(result *runner.Result) {
	p.out.take(result)
	p.out.Committed, p.out.Remaining = &result.Committed, result.Remaining
	if result.Run.ID != "" && result.Plan != nil {
		p.out.Reservation = &result.Run.Reservation
	}
}

// verdict returns what the gate would say to an apply that has stopped before it.
func (p *application) verdict(result *runner.Result) error {
	return p.out.judge(result, rulesOf(p.gate, result.Gate))
}

// conclude says how the apply has ended, and what to do next.
func (p *application) conclude(ctx context.Context, result *runner.Result, err error) error {
	o, id := &p.out, result.Run.ID
	hasChanges := err == nil && (!result.Plan.IsNoOp() || result.Spec.RefreshOnly && o.hasDrift())
	switch {
	case errors.Is(err, errDeclined):
		p.discard(ctx, "it was declined at the prompt")
	case errors.Is(err, diag.PolicyDenied):
		_ = p.verdict(result) // for its findings; err says the same
	case errors.Is(err, diag.NeedsApproval):
		_ = p.verdict(result) // likewise
		o.Command = p.commandFor(id)
		o.say("Run %s is kept. Have it approved, and then apply it:\n  %s\n  %s", id, p.commandToApprove(id), o.Command)
	case result.Committed && err == nil:
		o.say("Applied and committed as run %s.", id)
	case result.Committed:
		o.say("Run %s did not finish this plan. What it completed is committed.", id)
	case errors.Is(err, diag.NotConfirmed), p.options.DryRun && hasChanges:
		return p.offer(result, err)
	case err == nil:
		p.discard(ctx, "there was nothing to apply")
		o.say("There is nothing to apply.")
	}
	return err
}

// offer ends a dry run or a refusal with the command that applies its plan.
func (p *application) offer(result *runner.Result, refusal error) error {
	o := &p.out
	verdict := p.verdict(result)
	if errors.Is(verdict, diag.PolicyDenied) {
		o.say("Nothing was changed.")
		return verdict
	}
	o.Command = p.commandFor(result.Run.ID)
	o.say("Nothing was changed. %s", o.reserves())
	if verdict != nil {
		o.say("To approve it:\n  %s", p.commandToApprove(result.Run.ID))
	}
	o.say("To apply exactly this plan:\n  %s", o.Command)
	return cmp.Or(refusal, verdict)
}

func (o *output) reserves() string {
	return "The apply reserves\n  to write: " + summarise(texts(o.Reservation.Write.All())) + "\n  to read:  " + summarise(texts(o.Reservation.Read.All()))
}

// discard cancels a run that this command has planned, so that its plan is never applied.
func (p *application) discard(ctx context.Context, reason string) {
	if p.isSaved || p.out.Run == nil || p.out.Run.Status != lifecycle.Planned {
		return
	}
	if canceled, err := p.openedLedger.Cancel(context.WithoutCancel(ctx), p.out.Run.ID, reason); err == nil {
		p.out.setRun(canceled)
	}
}

// commandFor returns the command that applies a run's stored plan, or nothing.
func (p *application) commandFor(id lifecycle.ID) string {
	repeated := slices.Clone(carriedFlags)
	if p.isSaved {
		repeated = append(repeated, "policy", "approvals")
	}
	return p.applyWith(slices.Concat([]string{"--run", string(id)}, spelled(p.selection.flags, repeated), []string{"--confirm-scope"})...)
}

func summarise(names []string) string { return cmp.Or(quote.List(names, 20), "nothing") }
