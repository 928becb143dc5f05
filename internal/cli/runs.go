package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

func (a *app) runsCommand() *cobra.Command {
	return group("runs", "List, show, approve, cancel, retry and prune runs",
		a.runsListCommand(), a.showCommand(), a.approveCommand(), a.cancelCommand(), a.retryCommand(), a.pruneCommand())
}

func runsOf(ctx context.Context, r *runner.Runner, l *ledger.Ledger, filter ledger.Filter) (runs []lifecycle.Run, err error) {
	if filter.Workspace, err = r.WorkspaceName(); err != nil {
		return nil, err
	}
	return l.Runs(ctx, filter)
}

func (a *app) sayRun(run lifecycle.Run) {
	selected := run.Selection
	switch {
	case selected != "":
	case run.Excludes.Len() > 0:
		selected = "all but " + summarise(texts(run.Excludes.All()))
	case run.Targets.Len() > 0:
		selected = summarise(texts(run.Targets.All()))
	case run.Targeted: // a bundle does not say how its objects were chosen
		selected = summarise(texts(run.Reservation.Write.All()))
	default:
		selected = "everything"
	}
	changes := strconv.Itoa(len(run.Changes.Changes) + len(run.Changes.Other))
	if run.Trigger == lifecycle.Drift { // its findings are in its report
		changes = "-"
	}
	const row = "%-8s  %-9s  %-8s  %-19s  %7s  %s"
	if len(a.out.lines) == 0 {
		a.out.say(row, "RUN", "STATUS", "TRIGGER", "CREATED", "CHANGES", "SELECTION")
	}
	a.out.say(row, run.ID, run.Status, run.Trigger, run.Created.Local().Format(time.DateTime), changes, selected)
}

func (a *app) runsListCommand() *cobra.Command {
	var filter ledger.Filter
	cmd := &cobra.Command{
		Use: "list", Short: "List the workspace's runs, newest first, and its moves and unlocks", Args: noArguments,
		Example: "  tfclosure runs list --status planned",
		RunE: a.withLedger(func(ctx context.Context, r *runner.Runner, l *ledger.Ledger, _ []string) error {
			statuses := []lifecycle.Status{
				lifecycle.Queued, lifecycle.Running, lifecycle.Planned, lifecycle.Applied, lifecycle.Failed, lifecycle.Canceled, lifecycle.Completed,
			}
			if filter.Status != "" && !slices.Contains(statuses, filter.Status) {
				return diag.Errorf(diag.Usage, "--status is one of %s", statuses)
			}
			runs, err := runsOf(ctx, r, l, filter)
			if a.out.Runs = append([]lifecycle.Run{}, runs...); err != nil {
				return err
			}
			for _, run := range runs {
				a.sayRun(run)
			}
			if len(runs) == 0 {
				a.out.say("There are no runs.")
			}
			if filter.Status != "" || filter.Branch != "" {
				return nil
			}
			name, _ := r.WorkspaceName() // it has just worked
			a.out.Operations, err = l.Operations(ctx, name)
			for _, operation := range a.out.Operations {
				a.out.say("%s by %s at %s: %s", operation.Kind, operation.Actor, operation.Time.Local().Format(time.DateTime),
					cmp.Or(operation.Lock, operation.From.String()+" to "+operation.To.String()))
			}
			return err
		}),
	}
	cmd.Flags().StringVar((*string)(&filter.Status), "status", "", "only runs with this `STATUS`")
	cmd.Flags().StringVar(&filter.Branch, "branch", "", "only runs on this `BRANCH`")
	cmd.Flags().IntVar(&filter.Limit, "limit", 20, "at most this `number` of runs; 0 is all")
	return cmd
}

// runCommand is a command that does something to one run, and then shows it.
func (a *app) runCommand(name, short string, step func(context.Context, *ledger.Ledger, lifecycle.ID) (lifecycle.Run, error)) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Args: cobra.ExactArgs(1), Example: "  tfclosure runs " + name + " k3v9x2",
		RunE: a.withLedger(func(ctx context.Context, _ *runner.Runner, l *ledger.Ledger, args []string) error {
			run, err := step(ctx, l, lifecycle.ID(args[0]))
			if err != nil {
				return err
			}
			a.out.Run = &run
			a.withholdReasons()
			a.sayRun(run)
			a.out.say("Attempt %d on %s", run.Attempt, strings.TrimSpace(run.Branch+" "+run.Commit))
			if run.Reason != "" {
				a.out.say("Reason: %s", run.Reason)
			}
			if len(run.Approvers) > 0 {
				a.out.say("Approved by: %s", strings.Join(run.Approvers, ", "))
			}
			for _, entry := range slices.Concat(run.Changes.Changes, run.Changes.Other) {
				a.out.say("  %-18s %s", entry.Action, entry.Object)
			}
			if a.out.Log != "" {
				a.out.say("\n%s", strings.TrimSpace(a.out.Log))
			}
			return nil
		}),
	}
}

func (a *app) showCommand() *cobra.Command {
	return a.runCommand("show", "Show a run with its changes and its log", func(ctx context.Context, l *ledger.Ledger, id lifecycle.ID) (lifecycle.Run, error) {
		run, runErr := l.Run(ctx, id)
		log, logErr := l.Log(ctx, id, 0)
		drift, err := l.Report(ctx, id)
		if a.withholds() {
			a.out.note(diag.Notef(diag.Usage, "the run's log and drift report are withheld, since they may quote values"))
		} else {
			a.out.Log, a.out.DriftReport = string(log), drift
		}
		return run, cmp.Or(runErr, logErr, err)
	})
}

func (a *app) approveCommand() *cobra.Command {
	var approver string
	cmd := a.runCommand("approve", "Approve a planned run", func(ctx context.Context, l *ledger.Ledger, id lifecycle.ID) (lifecycle.Run, error) {
		return l.Approve(ctx, id, cmp.Or(approver, userName()))
	})
	cmd.Flags().StringVar(&approver, "as", "", "the approver's `NAME` (default: the user's)")
	return cmd
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

func (a *app) cancelCommand() *cobra.Command {
	return a.runCommand("cancel", "Cancel a run whose apply has not started", func(ctx context.Context, l *ledger.Ledger, id lifecycle.ID) (lifecycle.Run, error) {
		return l.Cancel(ctx, id, "canceled by "+userName())
	})
}

func (a *app) retryCommand() *cobra.Command {
	return &cobra.Command{
		Use: "retry ID", Short: "Plan a failed run again, here, as a new attempt", Args: cobra.ExactArgs(1), Example: "  tfclosure runs retry k3v9x2",
		RunE: a.withLedger(func(ctx context.Context, r *runner.Runner, _ *ledger.Ledger, args []string) error {
			result, err := r.Retry(ctx, lifecycle.ID(args[0]))
			a.out.take(result)
			if result.Plan != nil {
				_ = a.out.judge(result, rulesOf(result.Gate)) // for its findings; err says what stops the plan
			}
			if err == nil && result.Run.HasPlan {
				a.out.Command = a.applyWith("--run", string(result.Run.ID), "--confirm-scope")
				a.out.say("To apply this attempt:\n  %s", a.out.Command)
			}
			return err
		}),
	}
}

func (a *app) pruneCommand() *cobra.Command {
	age := 30 * 24 * time.Hour
	cmd := &cobra.Command{
		Use: "prune", Short: "Delete the stored plans and logs of old runs", Args: noArguments, Example: "  tfclosure runs prune --older-than 72h",
		RunE: a.withLedger(func(ctx context.Context, r *runner.Runner, l *ledger.Ledger, _ []string) error {
			name, err := r.WorkspaceName()
			if err != nil {
				return err
			}
			pruned, err := l.Prune(ctx, name, age)
			a.out.Pruned = &pruned
			a.out.say("Runs pruned: %d.", pruned)
			return err
		}),
	}
	cmd.Flags().Var((*duration)(&age), "older-than", "prune the runs that have not changed for this long")
	return cmd
}
