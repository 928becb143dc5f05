package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/private"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/internal/report"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

func (a *app) scopeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "scope SELECT", Short: "Show the closure of a selection, and why each member is in it; runs no plan", Args: noArguments,
		Example: "  tfclosure scope --target module.app\n  tfclosure scope --target module.app --why aws_vpc.main",
	}
	s := a.selectionFlags(cmd)
	why := cmd.Flags().StringArray("why", nil, "explain only this `ADDRESS` or block (repeatable)")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		request, err := a.request(s)
		if err != nil {
			return err
		}
		r, _, err := a.runner(ctx, noLedger)
		if err != nil {
			return err
		}
		result, err := r.Scope(ctx, request)
		if a.out.take(result, report.Options{}); err != nil {
			return err
		}
		a.out.scopeAsked = true
		return a.explain(result.Scope, *why)
	})
	return cmd
}

func (a *app) explain(scope *closure.Scope, asked []string) error {
	// Paths are as long as the closure is deep, so a large one explains only what is asked.
	limit, names := 20, asked
	if a.json || a.verbose {
		limit = 1000
	}
	if len(asked) == 0 && !scope.Covers(target.Address{}) {
		if names = slices.Concat(a.out.Scope.Write, a.out.Scope.Read); a.json || a.verbose {
			names = append(names, a.out.Scope.Validation...)
		}
		names = names[:min(len(names), limit)]
	}
	a.out.Why = map[string]closure.Reason{}
	for _, name := range names {
		address, addressErr := target.Parse(name)
		block, err := target.ParseBlock(name)
		if addressErr != nil && err != nil {
			return invalidAddress(addressErr)
		}
		reason := scope.WhyBlock(block)
		if addressErr == nil && scope.Why(address).Cause != "" {
			reason = scope.Why(address)
		}
		switch a.out.Why[name] = reason; {
		case len(asked) > 0 || a.verbose:
			a.out.say("  %s: %s", name, reason)
		case reason.Cause != closure.Targeted && reason.Cause != closure.NotExcluded:
			a.out.say("  %s: %s", name, brief(reason))
		}
	}
	if len(a.out.lines) > 0 {
		a.out.lines = slices.Insert(a.out.lines, 0, "Why")
	}
	return nil
}

// brief names the nearest resource that reads a dependency, in place of the whole chain.
func brief(reason closure.Reason) string {
	for _, edge := range slices.Backward(reason.Path) {
		if reason.Cause == closure.Dependency && edge.From.Kind().IsResource() {
			return fmt.Sprintf("read by %s (%s)", edge.From, edge.Range)
		}
	}
	return reason.String()
}

func (a *app) detailedExitFlag(cmd *cobra.Command, what string) func(found bool) {
	detailed := cmd.Flags().Bool("detailed-exitcode", false, "exit with 2 if there "+what)
	return func(found bool) {
		if *detailed && found {
			a.status = exitChanges
		}
	}
}

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan [SELECT]", Short: "Plan a selection on its slice alone; with none, plan everything", Args: noArguments,
		Example: `  tfclosure plan --target module.app --target aws_route53_record.www
  tfclosure plan --changed origin/main --markdown
  tfclosure plan --file dns.tf --out dns.json`,
	}
	s := a.selectionFlags(cmd)
	s.refreshFlags()
	out := cmd.Flags().String("out", "", "save the plan, and write its `SPEC` for tfclosure apply")
	cmd.Flags().BoolVar(&s.request.Verify, "verify", false, "make the full plan too, and exit with 3 if the two differ")
	changes := a.detailedExitFlag(cmd, "are changes")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		request, err := a.request(s)
		if err != nil {
			return err
		}
		need := wantsLedger
		if request.Save = *out != ""; request.Save {
			need = needsLedger
		}
		r, _, err := a.runner(ctx, need)
		if err != nil {
			return err
		}
		result, err := r.Plan(ctx, request)
		if a.out.take(result, report.Options{}); err != nil {
			return err
		}
		changes(!result.Plan.IsNoOp() || request.RefreshOnly && len(a.out.Drift) > 0)
		if request.Save {
			if err := private.WriteFile(a.path(*out), result.Spec); err != nil {
				return fmt.Errorf("the plan is stored as run %s, but its spec cannot be written: %w", result.Run.ID, err)
			}
			a.out.say("Saved as run %s. To apply exactly this plan:\n  %s", result.Run.ID, quote.Command(append(a.commandStart(), *out, "--confirm-scope")...))
		}
		return nil
	})
	return cmd
}

func ignoreFlag(cmd *cobra.Command) func() ([]plan.Ignore, error) {
	rules := cmd.Flags().StringArray("ignore-drift", nil, "ignore the drift that matches a `RULE` (repeatable)")
	return func() (parsed []plan.Ignore, err error) {
		for _, text := range *rules {
			rule, err := plan.ParseIgnore(text)
			if err != nil {
				return nil, err
			}
			parsed = append(parsed, rule)
		}
		return parsed, nil
	}
}

func (a *app) driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drift [SELECT]", Short: "Report what has changed outside the engine; changes nothing", Args: noArguments,
		Example: "  tfclosure drift --detailed-exitcode\n  tfclosure drift --target module.app --every 24h",
	}
	s, ignored, drifted := a.selectionFlags(cmd), ignoreFlag(cmd), a.detailedExitFlag(cmd, "is drift")
	var every time.Duration
	cmd.Flags().Var((*duration)(&every), "every", "do nothing unless the last drift run is at least this old")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		request, err := a.request(s)
		ignore, ignoreErr := ignored()
		if err = cmp.Or(err, ignoreErr); err != nil {
			return err
		}
		r, l, err := a.runner(ctx, needsLedger)
		if err != nil {
			return err
		}
		if every > 0 {
			runs, err := runsOf(ctx, r, l, ledger.Filter{Trigger: lifecycle.Drift, Limit: 1})
			if err != nil {
				return err
			}
			if len(runs) > 0 && !(lifecycle.Workspace{DriftInterval: every}).DriftDue(runs[0], time.Now()) {
				a.out.note(diag.Notef(diag.NotDue, "no drift run is due: the last is run %s", runs[0].ID))
				return nil
			}
		}
		result, err := r.Drift(ctx, request)
		if a.out.take(result, report.Options{IgnoreDrift: ignore}); err != nil {
			return err
		}
		if drifted(len(a.out.Drift) > 0); !a.json && !a.out.markdown {
			a.sayDrift()
		}
		return nil
	})
	return cmd
}

// sayDrift takes the place of the report, which would speak of a plan and a writable scope.
func (a *app) sayDrift() {
	drift := a.out.Drift
	if a.out.Document = report.New(); len(drift) == 0 {
		a.out.say("No drift.")
		return
	}
	a.out.say("Changed outside the engine (%d)", len(drift))
	for _, drifted := range drift {
		a.out.say("  %s: %s", drifted.Object, drifted.Action)
		for _, d := range drifted.Attributes {
			a.out.say("      %s", quote.Line(d.String()))
		}
	}
	a.out.say("\nTo accept a change:  tfclosure apply --refresh-only --target ADDRESS\nTo undo it:          tfclosure apply --target ADDRESS")
}
