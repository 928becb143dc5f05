package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

type ledgerNeed int

const (
	noLedger    ledgerNeed = iota
	wantsLedger            // a plan goes ahead without, as in a read-only checkout
	needsLedger
)

func (a *app) runner(ctx context.Context, need ledgerNeed) (*runner.Runner, error) {
	return a.openRunner(ctx, need, a.runnerOptions())
}

func (a *app) runnerOptions() runner.Options {
	rules := lifecycle.Workspace{Name: cmp.Or(a.workspaceName, os.Getenv("TFCLOSURE_WORKSPACE_NAME"))}
	return runner.Options{
		Dir: a.chdir, StartDir: ".", Home: a.home(), Engine: cmp.Or(a.engine, os.Getenv("TFCLOSURE_ENGINE")),
		Vars: a.vars, Stdin: a.stdin, Workspace: rules, Env: a.debugLog(), Parallelism: a.parallelism,
		LockTimeout: a.lockTimeout, NoCache: a.noCache, NoRelay: a.noRelay, Progress: a.progress(), Rescue: a.rescue(),
		LocalProofs: cmp.Or(a.ledger, os.Getenv("TFCLOSURE_LEDGER")) == "",
	}
}

// home returns the directory in which .tfclosure is kept. That is the root module, unless Terragrunt may delete it.
func (a *app) home() string {
	if named := os.Getenv("TFCLOSURE_HOME"); named != "" {
		return named
	}
	root, _ := filepath.Abs(a.chdir) // the runner reports a fault
	unit, _, _ := strings.Cut(root, filepath.FromSlash("/.terragrunt-cache/"))
	if stack, generated, found := strings.Cut(unit, filepath.FromSlash("/.terragrunt-stack/")); found {
		return filepath.Join(private.HomePath(stack), "units", strings.ReplaceAll(generated, ".terragrunt-stack", "units"))
	}
	return unit
}

func (a *app) openRunner(ctx context.Context, need ledgerNeed, options runner.Options) (*runner.Runner, error) {
	if need != noLedger {
		var err error
		if options.Ledger, err = a.openLedger(ctx); err != nil && need == needsLedger {
			return nil, err
		} else if err != nil && a.isRootModule() {
			a.out.note(diag.Warningf(diag.LedgerUnavailable, "this run is not recorded: %s", diag.From(err)[0].Summary))
		}
	}
	r, err := runner.New(ctx, options)
	if err == nil {
		a.out.here = r.Origin()
	}
	return r, err
}

func (a *app) isRootModule() bool {
	entries, _ := os.ReadDir(cmp.Or(a.chdir, "."))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return syntax.IsSourceFile(entry.Name()) })
}

func (a *app) openLedger(ctx context.Context) (*ledger.Ledger, error) {
	location := cmp.Or(a.ledger, os.Getenv("TFCLOSURE_LEDGER"))
	if location == "" {
		if !a.isRootModule() {
			return nil, diag.Errorf(diag.InvalidConfig, "%s has no configuration files", cmp.Or(a.chdir, "this directory")).
				WithFix("run in a root module, or name one with --chdir")
		}
		home, err := private.Home(a.home())
		if err != nil {
			return nil, diag.Errorf(diag.LedgerUnavailable, "cannot make the ledger's directory: %w", err).WithFix("name another place with --ledger")
		}
		location = filepath.Join(home, "ledger.db")
	}
	l, closer, err := ledgerdb.Open(ctx, location)
	if err == nil {
		a.closers = append(a.closers, closer)
		a.openedLedger = l
	}
	return l, err
}

// progress prints the steps and an apply's log. A plan's log mostly repeats the report.
func (a *app) progress() func(runner.Event) {
	applying := false
	return func(event runner.Event) {
		if event.Step != runner.Log && event.Step != runner.Working {
			applying = event.Step == runner.Applying
		}
		if event.Step == runner.Log && a.withholds() { // a provisioner may print any value
			return
		}
		shown := []runner.Step{runner.Planning, runner.Verifying, runner.Waiting, runner.Working, runner.Applying, runner.Committed}
		if a.verbose || applying || a.timings && event.Step == runner.Timed || slices.Contains(shown, event.Step) {
			fmt.Fprintln(a.stderr, quote.Terminal(event.Message))
		}
	}
}
