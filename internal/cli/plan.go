package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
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
		request, err := a.request(ctx, s)
		if err != nil {
			return err
		}
		r, err := a.runner(ctx, ledgerFor(request))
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

// planFiles are the names of what plan writes. Each may be empty.
type planFiles struct{ spec, bundle, planJSON string }

func (f planFiles) savesPlan() bool { return f.spec != "" || f.bundle != "" }

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan [SELECT]", Short: "Plan a selection on its slice alone; with none, plan everything", Args: noArguments,
		Example: `  tfclosure plan --target module.app --target aws_route53_record.www
  tfclosure plan --pending --markdown --bundle pr.bundle
  tfclosure plan --file dns.tf --out dns.json`,
	}
	s := a.selectionFlags(cmd)
	s.refreshFlags()
	var files planFiles
	cmd.Flags().StringVar(&files.spec, "out", "", "save the plan in the ledger, and write its `SPEC` for tfclosure apply")
	cmd.Flags().StringVar(&files.bundle, "bundle", "", "save the plan in a `FILE` that another clone can apply; like the engine's plan file, it holds secrets")
	planJSON := planJSONFlag(cmd)
	cmd.Flags().BoolVar(&s.request.Verify, "verify", false, "make the full plan too, and exit with 3 if the two differ")
	var gate gateFlags
	gate.register(cmd.Flags())
	changes := a.detailedExitFlag(cmd, "are changes")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		files.planJSON = *planJSON
		request, err := a.request(ctx, s)
		if err != nil {
			return err
		}
		request.Gate, err = a.readGate(gate)
		if err != nil {
			return err
		}
		result, err := a.planAndWrite(ctx, request, files)
		if err != nil {
			return err
		}
		hasChanges := !result.Plan.IsNoOp() || request.RefreshOnly && a.out.hasDrift()
		changes(hasChanges)
		var verdict error
		if len(gate.policies) > 0 || gate.approvals > 0 && hasChanges {
			verdict = a.out.judge(result, rulesOf(request.Gate))
		}
		switch {
		case errors.Is(verdict, diag.PolicyDenied):
		case files.savesPlan():
			a.offerSaved(cmd, result.Run.ID, files, verdict)
			return nil // the apply waits for the approvals
		case a.out.markdown && hasChanges:
			a.out.Command = a.commandForSelection(s, request, result)
		}
		return verdict
	})
	return cmd
}

func (a *app) planAndWrite(ctx context.Context, request runner.Request, files planFiles) (*runner.Result, error) {
	if err := a.checkDestinations(files.spec, files.bundle, files.planJSON); err != nil {
		return nil, err
	}
	request.Save = files.savesPlan()
	request.WholeJSON = files.planJSON != ""
	r, err := a.runner(ctx, ledgerToPlan(request))
	if err != nil {
		return nil, err
	}
	result, err := r.Plan(ctx, request)
	a.out.take(result)
	// A plan that the gate stops is still written and shown, with the findings.
	if err != nil && !errors.Is(err, diag.PolicyDenied) && !errors.Is(err, diag.NeedsApproval) {
		a.removeEarlier(err, files.spec, files.bundle, files.planJSON)
		return nil, err
	}
	err = errors.Join(a.writePrivate(files.planJSON, result.Plan), a.writePrivate(files.spec, result.Spec), a.writeBundle(ctx, files.bundle, r, result.Run.ID))
	if err != nil && request.Save {
		a.out.say("The plan is stored as run %s.", result.Run.ID)
	}
	return result, err
}

func ledgerToPlan(q runner.Request) ledgerNeed {
	if q.Save {
		return needsLedger
	}
	return wantsLedger
}

func (a *app) offerSaved(cmd *cobra.Command, id lifecycle.ID, files planFiles, missingApprovals error) {
	for _, name := range []string{files.bundle, files.planJSON} {
		if name != "" {
			a.out.say("%s holds secrets, as the engine's plan file does. Guard it as you guard the state.", name)
		}
	}
	if missingApprovals != nil {
		a.out.note(diag.Notef(diag.NeedsApproval, "the apply will wait for approvals").WithFix("have it approved: %s", a.commandToApprove(id)))
	}
	a.out.Command = a.commandForFile(cmd.Flags(), cmp.Or(files.bundle, files.spec))
	a.out.say("Saved as run %s. To apply exactly this plan:\n  %s", id, a.out.Command)
}

func ignoreFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("ignore-drift", nil, "ignore the drift that matches a `RULE` (repeatable)")
}

func (a *app) driftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drift [SELECT]", Short: "Report what has changed outside the engine; changes nothing", Args: noArguments,
		Example: "  tfclosure drift --detailed-exitcode\n  tfclosure drift --target module.app --every 24h",
	}
	s, ignored, drifted := a.selectionFlags(cmd), ignoreFlag(cmd), a.detailedExitFlag(cmd, "is drift")
	cmd.Flags().Func("shard", "check only a fixed share, `I/N`, of everything", s.setShard)
	var every time.Duration
	cmd.Flags().Var((*duration)(&every), "every", "do nothing unless the last drift run is at least this old")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		request, err := a.request(ctx, s)
		ignore, ignoreErr := parseRules(*ignored)
		if err = cmp.Or(err, ignoreErr); err != nil {
			return err
		}
		r, err := a.runner(ctx, needsLedger)
		if err != nil {
			return err
		}
		if every > 0 {
			runs, err := runsOf(ctx, r, a.openedLedger, ledger.Filter{Trigger: lifecycle.Drift, Limit: 1})
			if err != nil {
				return err
			}
			if len(runs) > 0 && !(lifecycle.Workspace{DriftInterval: every}).DriftDue(runs[0], time.Now()) {
				a.out.note(diag.Notef(notDue, "no drift run is due: the last is run %s", runs[0].ID))
				return nil
			}
		}
		result, err := r.Drift(ctx, request)
		a.out.take(result)
		a.out.IgnoreDrift, a.out.DriftOnly = ignore, result.Plan != nil
		if err != nil {
			return err
		}
		drifted(a.out.hasDrift())
		if a.out.hasDrift() {
			a.out.say("To accept it into the state:  %s", a.advice("tfclosure apply --refresh-only --target ADDRESS"))
			a.out.say("To undo it:                   %s", a.advice("tfclosure apply --target ADDRESS"))
		}
		return nil
	})
	return cmd
}
