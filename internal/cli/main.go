// Package cli has the flags and the printing of the commands.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/background"
)

// Exit statuses.
const (
	exitDone = iota
	exitError
	exitChanges
	exitDenied
	exitConflict
)

// Codes that only the command gives.
const (
	notDue      diag.Code = "not-due"
	logIsInFile diag.Code = "debug-log"
)

// Main runs the command tfclosure, and returns its exit status.
func Main() int { return runHere(os.Args[1:]) }

// runHere runs the command with this process's streams and signals.
func runHere(args []string) int {
	ctx := begin()
	return run(ctx, args, interruptible{ctx, os.Stdin}, os.Stdout, os.Stderr)
}

// begin prepares this process for an apply, and returns a context that a signal ends.
func begin() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	// A closed pipe must not end an apply either, so SIGPIPE is caught and dropped.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		for received := range signals {
			if received != syscall.SIGPIPE {
				fmt.Fprintln(os.Stderr, "Stopping. An apply finishes what it has begun, and commits that.")
				cancel(errors.New(received.String()))
			}
		}
	}()
	ownProgram, _ = os.Executable() // without it, a killed apply waits for state recover
	return ctx
}

// interruptible is a reader that gives up when ctx ends, which a read from a terminal would not.
type interruptible struct {
	ctx  context.Context
	file *os.File
}

// Fd lets the command see whether it reads from a terminal.
func (r interruptible) Fd() uintptr { return r.file.Fd() }

func (r interruptible) Read(p []byte) (int, error) {
	return background.Interruptibly(r.ctx, func() (int, error) { return r.file.Read(p) })
}

// app is one invocation.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	words []string // the command line, normalised
	globalFlags
	configDir   string       // of --config
	vars        []runner.Var // of a command that makes no request
	requestVars []runner.Var
	out         output
	status      int
	closers     []io.Closer

	openedLedger *ledger.Ledger // nil until a runner has needed it
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	a.words = normalise(root, args)
	root.SetArgs(a.words)
	ran, err := root.ExecuteContextC(ctx)
	a.close()
	if err != nil && !a.out.started { // the command line was not understood
		a.json = asksForJSON(a.words)
		err = diag.Errorf(diag.Usage, "%w", err).WithFix("see %s --help", ran.CommandPath())
	}
	if a.out.started || err != nil {
		err = errors.Join(err, a.print(err))
	}
	switch {
	case err == nil:
		return a.status
	case errors.Is(err, diag.ReservationConflict) && !errors.Is(err, diag.RecoveryNeeded):
		return exitConflict
	case errors.Is(err, diag.PolicyDenied), errors.Is(err, diag.NeedsApproval), errors.Is(err, diag.PlansDiffer), errors.Is(err, diag.PlanNotNoOp):
		return exitDenied
	}
	return exitError
}

func (a *app) close() {
	for _, closer := range a.closers {
		_ = closer.Close()
	}
}

// action adapts a command's work, which leaves its result in a.out.
func (a *app) action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(checkCommandLine(cmd.Flags(), a.words, args), a.check(cmd)); err != nil {
			return err
		}
		hidden, err := parseRules(a.hide)
		if err != nil {
			return fmt.Errorf("--hide: %w", err)
		}
		a.out.Hide, a.out.NoValues = hidden, a.noValues
		a.out.started = true
		return work(cmd.Context(), args)
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := group("tfclosure", "Plan and apply a part of a Terraform or OpenTofu workspace, at the cost of that part",
		a.scopeCommand(), a.planCommand(), a.applyCommand(), a.showPlanCommand(), a.driftCommand(), a.graphCommand(), a.lintCommand(), a.affectedCommand(),
		a.analyzeCommand(), a.redactCommand(), a.checkCommand(), a.parityCommand(), a.stateCommand(), a.runsCommand())
	root.Long = root.Short + `.

Run it in an initialised root module. Flags take one dash or two.

Exit status: 0 done; 1 error or refusal; 2 changes are planned, with
--detailed-exitcode; 3 a policy denies, or plans differ; 4 another run holds a
conflicting reservation.`
	root.Example = `  tfclosure plan --pending
  tfclosure plan --target module.app
  tfclosure apply --target 'aws_instance.web["eu"]' --confirm-scope
  terraform show -json saved.tfplan | tfclosure analyze -`
	root.Version, root.SilenceErrors, root.SilenceUsage = version(), true, true
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.register(root.PersistentFlags())
	return root
}

// group returns a command that only holds others. Alone it shows help; a mistyped subcommand is an error.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return fmt.Errorf("unknown command %q", args[0])
	}}
	cmd.AddCommand(commands...)
	return cmd
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
