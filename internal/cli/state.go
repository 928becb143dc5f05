package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// withLedger adapts the work of a command that needs the ledger.
func (a *app) withLedger(work func(ctx context.Context, r *runner.Runner, l *ledger.Ledger, args []string) error) func(*cobra.Command, []string) error {
	return a.action(func(ctx context.Context, args []string) error {
		r, err := a.runner(ctx, needsLedger)
		if err != nil {
			return err
		}
		return work(ctx, r, a.openedLedger, args)
	})
}

func (a *app) stateCommand() *cobra.Command {
	cmd := group("state", "List, move, unlock and recover", a.listCommand(), a.moveCommand(), a.unlockCommand(), a.recoverCommand())
	for _, sub := range cmd.Commands() {
		variableFlags(sub.Flags(), &a.vars)
	}
	return cmd
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list [ADDRESS...]", Short: "List the managed instances, and reconcile the ledger's inventory",
		Example: "  tfclosure state list module.app", ValidArgsFunction: a.completeAddress,
		RunE: a.action(func(ctx context.Context, args []string) error {
			filter, err := a.addresses(args, nil)
			if err != nil {
				return err
			}
			r, err := a.runner(ctx, wantsLedger)
			if err != nil {
				return err
			}
			addresses, err := r.Inventory(ctx)
			a.out.Inventory = slices.DeleteFunc(append([]target.Address{}, addresses...), func(address target.Address) bool {
				return filter.Len() > 0 && !filter.Contains(address)
			})
			for _, address := range a.out.Inventory {
				a.out.say("%s", address)
			}
			return err
		}),
	}
}

func (a *app) moveCommand() *cobra.Command {
	var wait time.Duration
	cmd := &cobra.Command{
		Use: "mv FROM TO", Short: "Rename a resource, an instance or a module in the state", Args: cobra.ExactArgs(2),
		Example: "  tfclosure state mv aws_instance.web module.app.aws_instance.web", ValidArgsFunction: a.completeAddress,
		RunE: a.withLedger(func(ctx context.Context, r *runner.Runner, _ *ledger.Ledger, args []string) error {
			from, fromErr := target.Parse(args[0])
			to, toErr := target.Parse(args[1])
			if err := cmp.Or(fromErr, toErr); err != nil {
				return err
			}
			operation, err := r.Move(ctx, from, to, runner.MoveOptions{Wait: wait})
			if err != nil {
				return err
			}
			a.out.Operations = []ledger.Operation{operation}
			a.out.say("Moved %s to %s.", from, to)
			for _, id := range operation.Canceled {
				a.out.say("Canceled run %s, whose plan the move spoils.", id)
			}
			return nil
		}),
	}
	waitFlag(cmd.Flags(), &wait)
	return cmd
}

func (a *app) unlockCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unlock [ID]", Short: "Release a reservation or the backend's lock by force; without an ID, list the reservations", Args: cobra.MaximumNArgs(1),
		Example: "  tfclosure state unlock\n  tfclosure state unlock k3v9x2",
		RunE: a.withLedger(func(ctx context.Context, r *runner.Runner, l *ledger.Ledger, args []string) error {
			if len(args) == 1 {
				operation, err := r.Unlock(ctx, args[0])
				if err == nil {
					a.out.Operations = []ledger.Operation{operation}
					a.out.say("Released %s.", args[0])
				}
				return err
			}
			name, err := r.WorkspaceName()
			if err != nil {
				return err
			}
			leases, err := l.Leases(ctx, name)
			a.out.Leases = append([]ledger.LeaseInfo{}, leases...)
			for _, lease := range leases {
				verb := "holds"
				if lease.Waiting {
					verb = "waits for"
				} else if lease.Expired && lease.Pinned {
					verb = "has not finished applying"
				} else if lease.Expired {
					verb = "no longer holds"
				}
				a.out.say("%s  %s %s %s", lease.ID, lease.Holder, verb, summarise(texts(lease.Reservation.Write.All())))
			}
			if len(leases) == 0 && err == nil {
				a.out.say("Nothing is reserved. A lock of the backend itself is not listed here; the error that meets it gives its ID.")
			}
			return err
		}),
	}
}

func (a *app) recoverCommand() *cobra.Command {
	var options runner.RecoverOptions
	cmd := &cobra.Command{
		Use: "recover", Short: "Commit the results of applies that were cut off", Args: noArguments,
		Example: "  tfclosure state recover\n  tfclosure state recover --keep result",
		RunE: a.withLedger(func(ctx context.Context, r *runner.Runner, _ *ledger.Ledger, _ []string) error {
			if !slices.Contains([]state.Resolution{state.Refuse, state.KeepResult, state.KeepLatest}, options.OnConflict) {
				return diag.Errorf(diag.Usage, "--keep is result or latest")
			}
			results, err := r.Recover(ctx, options)
			a.out.Runs = []lifecycle.Run{}
			for _, result := range results {
				a.out.Runs, a.out.Remaining = append(a.out.Runs, result.Run), append(a.out.Remaining, result.Remaining...)
				a.out.note(result.Diagnostics...)
				if result.Committed {
					a.out.say("Committed the result of run %s.", result.Spec.Run)
				}
			}
			if len(results) == 0 && err == nil {
				a.out.say("There is nothing to recover.")
			}
			return err
		}),
	}
	cmd.Flags().StringVar((*string)(&options.OnConflict), "keep", "", "where someone else has changed an object too, keep this `SIDE`: result or latest")
	cmd.Flags().BoolVar(&options.AcceptSurprises, "confirm-scope", false, "also reserve and commit what the engine changed outside the write set")
	cmd.Flags().StringVar((*string)(&options.Discard), "discard", "", "give up the result of this `RUN` instead, and keep its files in .tfclosure/discarded")
	cmd.Flags().BoolVar(&options.Unattended, "unattended", false, "commit, but keep the lock and the reservation if an object was left half made")
	waitFlag(cmd.Flags(), &options.Wait)
	return cmd
}
