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
		a.out.take(result)
		if err != nil {
			return err
		}
		if len(*why) > 0 {
			return a.answerWhy(result.Scope, *why)
		}
		a.out.scopeAsked = true
		if a.json && !result.Scope.Covers(target.Address{}) {
			a.out.Why = reasonsOfMembers(result.Scope)
		}
		return nil
	})
	return cmd
}

// answerWhy prints the reasons that were asked for, and for people nothing else.
func (a *app) answerWhy(scope *closure.Scope, names []string) error {
	a.out.Why = map[string]closure.Reason{}
	if !a.json {
		a.out.Diagnostics = nil
	}
	for _, name := range names {
		reason, err := reasonFor(scope, name)
		if err != nil {
			return err
		}
		a.out.Why[name] = reason
		a.out.say("%s: %s", name, reason)
	}
	return nil
}

// reasonsOfMembers has limits: a path is as long as the closure is deep, so
// explaining all of a deep one would take quadratic time.
func reasonsOfMembers(scope *closure.Scope) map[string]closure.Reason {
	const maxMembers, maxEdges = 1000, 50_000
	reasons, edges := map[string]closure.Reason{}, 0
	for _, name := range slices.Concat(texts(scope.Write().All()), texts(scope.Read().All()), texts(scope.Validation())) {
		if len(reasons) == maxMembers || edges > maxEdges {
			break
		}
		reasons[name], _ = reasonFor(scope, name) // the name comes from the scope
		edges += len(reasons[name].Path)
	}
	return reasons
}

// reasonFor explains an address or a block.
func reasonFor(scope *closure.Scope, name string) (closure.Reason, error) {
	address, addressErr := target.Parse(name)
	if addressErr == nil {
		if reason := scope.Why(address); reason.Cause != "" {
			return reason, nil
		}
	}
	block, err := target.ParseBlock(name)
	if err != nil {
		return closure.Reason{}, addressErr
	}
	return scope.WhyBlock(block), nil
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
		a.out.take(result)
		if err != nil {
			return err
		}
		changes(!result.Plan.IsNoOp() || request.RefreshOnly && a.out.hasDrift())
		if request.Save {
			if err := private.WriteFile(a.path(*out), result.Spec); err != nil {
				return fmt.Errorf("the plan is stored as run %s, but its spec cannot be written: %w", result.Run.ID, err)
			}
			a.out.Command = quote.Command(append(a.commandStart(), *out, "--confirm-scope")...)
			a.out.say("Saved as run %s. To apply exactly this plan:\n  %s", result.Run.ID, a.out.Command)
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
		a.out.take(result)
		a.out.IgnoreDrift = ignore
		if err != nil {
			return err
		}
		drifted(a.out.hasDrift())
		a.out.DriftOnly = true
		return nil
	})
	return cmd
}
