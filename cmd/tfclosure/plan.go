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
	"github.com/tfclosure/tfclosure/graph"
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
	const maxExplained = 1000
	names, why := asked, explainer{scope: scope}
	if len(asked) == 0 && a.json && !scope.Covers(target.Address{}) {
		names = slices.Concat(a.out.Scope.Write, a.out.Scope.Read, a.out.Scope.Validation)
		names = names[:min(len(names), maxExplained)]
	}
	a.out.Why = map[string]closure.Reason{}
	for _, name := range names {
		if len(asked) == 0 && why.spent() {
			break
		}
		reason, err := why.reason(name)
		if a.out.Why[name] = reason; err != nil {
			return err
		}
		a.out.say("%s: %s", name, reason)
	}
	return nil
}

// explainer finds the reasons for members by name. A path is as long as the
// closure is deep, so explaining all of a deep one would take quadratic time.
type explainer struct {
	scope *closure.Scope
	edges int
}

func (e *explainer) spent() bool { return e.edges > 50_000 }

func (e *explainer) reason(name string) (reason closure.Reason, _ error) {
	address, addressErr := target.Parse(name)
	block, err := target.ParseBlock(name)
	if addressErr != nil && err != nil {
		return reason, addressErr
	}
	if addressErr == nil {
		reason = e.scope.Why(address)
	}
	if reason.Cause == "" {
		reason = e.scope.WhyBlock(block)
	}
	e.edges += len(reason.Path)
	return reason, nil
}

// brief is what the report prints beside a member.
func (e *explainer) brief(name string) (string, graph.Path) {
	if e.spent() {
		return "", nil
	}
	reason, _ := e.reason(name) // the name comes from the scope
	return closure.Reason{Cause: reason.Cause}.String(), reason.Path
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
		drifted(len(a.out.Drift) > 0)
		a.out.DriftView = true
		return nil
	})
	return cmd
}
