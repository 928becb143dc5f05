package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/target"
)

// duration is a flag's value such as 90s or 5m. A bare number is in seconds.
type duration time.Duration

func (d *duration) Set(text string) error {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err == nil && parsed < 0 {
		return errors.New("it must not be negative")
	}
	*d = duration(parsed)
	return err
}

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Type() string { return "duration" }

func waitFlag(flags *pflag.FlagSet, wait *time.Duration) {
	flags.Var((*duration)(wait), "wait", "queue this long behind a conflicting reservation")
	flags.Lookup("wait").NoOptDefVal = "10m"
}

type globalFlags struct {
	habits
	chdir, engine, ledger, workspaceName string
	noRelay, timings                     bool
	json, noColor, noCache, verbose      bool
	hide                                 []string
	noValues                             bool
	lockTimeout                          time.Duration
}

func (g *globalFlags) register(flags *pflag.FlagSet) {
	g.habits.register(flags)
	flags.StringVar(&g.chdir, "chdir", "", "work in the root module in `DIR`, as the engines' -chdir does")
	flags.StringVar(&g.engine, "engine", "", "terraform, tofu or a `PATH` (or set TFCLOSURE_ENGINE)")
	flags.StringVar(&g.ledger, "ledger", "", "a postgres:// `URL` or an SQLite file, for reservations and runs (or set TFCLOSURE_LEDGER)")
	flags.StringVar(&g.workspaceName, "workspace-name", "", "this state's `NAME` in the ledger (or set TFCLOSURE_WORKSPACE_NAME)")
	flags.BoolVar(&g.json, "json", false, "print one JSON document, on failure too")
	flags.BoolVar(&g.noColor, "no-color", false, "print no colours")
	flags.BoolVar(&g.noCache, "no-cache", false, "parse every file, and check every provider, afresh")
	flags.BoolVar(&g.noRelay, "no-relay", false, "let the engine start the providers itself")
	flags.BoolVar(&g.verbose, "verbose", false, "print long lists in full, and the engine's log of a plan")
	flags.BoolVar(&g.timings, "timings", false, "say where the time went")
	flags.StringArrayVar(&g.hide, "hide", nil, "withhold the values that `PATTERN[:PATH]` selects, and their copies (repeatable)")
	flags.BoolVar(&g.noValues, "no-values", false, "report addresses and the names of attributes, and no value")
	flags.Var((*duration)(&g.lockTimeout), "lock-timeout", "wait this long for the state's own lock (default 5m)")
}

// path resolves a file argument as the engines do after -chdir.
func (g *globalFlags) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(g.chdir, name)
}

// variableFlags gives --var and --var-file one list, because their order matters.
func variableFlags(flags *pflag.FlagSet, list *[]runner.Var) {
	flags.Func("var", "set a variable as `NAME=VALUE` (repeatable)", func(text string) error {
		name, value, _ := strings.Cut(text, "=") // checkCommandLine reports a fault: the flag parser would quote the value
		*list = append(*list, runner.Var{Name: name, Value: value})
		return nil
	})
	flags.Func("var-file", "read variables from `FILE`; - is standard input (repeatable)", func(name string) error {
		*list = append(*list, runner.Var{File: name})
		return nil
	})
}

// selection holds the flags that make a request.
type selection struct {
	request                                               runner.Request
	targets, excludes, replace, targetFiles, excludeFiles []string
	affected                                              string
	refresh                                               bool
	flags                                                 *pflag.FlagSet
}

var selectingFlags = []string{"target", "exclude", "target-file", "exclude-file", "file", "pending", "changed", "affected"}

func (a *app) selectionFlags(cmd *cobra.Command) *selection {
	flags := cmd.Flags()
	s := &selection{flags: flags, refresh: true}
	q := &s.request
	flags.StringArrayVar(&s.targets, "target", nil, "select a resource, a module or an instance by its `ADDRESS`, in which * is a wildcard (repeatable)")
	flags.StringArrayVar(&s.excludes, "exclude", nil, "select everything except `ADDRESS` and its dependents (repeatable)")
	flags.StringArrayVar(&s.targetFiles, "target-file", nil, "read targets from `FILE`, one a line; - is standard input")
	flags.StringArrayVar(&s.excludeFiles, "exclude-file", nil, "read excludes from `FILE`, one a line; - is standard input")
	flags.StringArrayVar(&q.Files, "file", nil, "select what the configuration file at `PATH` declares (repeatable)")
	flags.BoolVar(&q.Pending, "pending", false, "select all that no earlier plan has proven to be applied")
	flags.StringVar(&q.ChangedSince, "changed", "", "as --pending, where you vouch that `GITREF` was applied")
	flags.StringVar(&s.affected, "affected", "", "select what the `FILE` from tfclosure affected --json holds for this root")
	flags.StringArrayVar(&s.replace, "replace", nil, "replace the instance at `ADDRESS` (repeatable)")
	flags.BoolVar(&q.Destroy, "destroy", false, "destroy the selection and its dependents")
	flags.BoolVar(&q.WithDependents, "with-dependents", false, "include the dependents and outputs that would be left stale")
	flags.BoolVar(&q.NoWiden, "no-widen", false, "refuse where the scope would widen")
	flags.BoolVar(&q.Unsafe, "unsafe-target", false, "drop the widening checks; the plan may differ from the full plan")
	flags.BoolVar(&q.AllowMissing, "allow-missing", false, "only warn of selectors that match nothing, and accept an empty list")
	cmd.MarkFlagsMutuallyExclusive("pending", "changed", "affected")
	variableFlags(flags, &q.Vars)
	for _, name := range []string{"target", "exclude", "replace"} {
		_ = cmd.RegisterFlagCompletionFunc(name, a.completeAddress) // the flag exists
	}
	return s
}

func (s *selection) refreshFlags() {
	s.flags.BoolVar(&s.refresh, "refresh", true, "read the real objects first; --refresh=false skips that")
	s.flags.BoolVar(&s.request.RefreshOnly, "refresh-only", false, "only bring the state up to date with the real objects")
	s.flags.BoolVar(&s.request.MinimalRefresh, "minimal-refresh", false, "pass -minimal-refresh to Terraform 1.17 or later")
}

func (s *selection) selects() bool {
	return slices.ContainsFunc(selectingFlags, func(name string) bool { return s.flags.Changed(name) && (name != "pending" || s.request.Pending) })
}

// ledgerFor returns what a selection needs by itself: the ledger may have its proofs, and knows what has been applied.
func ledgerFor(q runner.Request) ledgerNeed {
	if q.Pending || q.ChangedSince != "" {
		return wantsLedger
	}
	return noLedger
}

func (s *selection) setShard(text string) error {
	index, count, _ := strings.Cut(text, "/")
	shard := &s.request.Shard
	shard.Index, _ = strconv.Atoi(index) // what is no number is refused below
	shard.Count, _ = strconv.Atoi(count)
	if shard.Index < 1 || shard.Index > shard.Count {
		return errors.New("it takes I/N, with I from 1 to N")
	}
	return nil
}

func (a *app) request(ctx context.Context, s *selection) (runner.Request, error) {
	q := s.request
	a.requestVars = q.Vars
	q.All, q.NoRefresh = !s.selects(), !s.refresh
	var errs [4]error
	var targets, excludes []string
	targets, q.TargetPatterns = withoutPatterns(s.targets)
	excludes, q.ExcludePatterns = withoutPatterns(s.excludes)
	q.Targets, errs[0] = a.addresses(targets, s.targetFiles)
	q.Excludes, errs[1] = a.addresses(excludes, s.excludeFiles)
	q.Replace, errs[2] = a.addresses(s.replace, nil)
	if s.affected != "" {
		errs[3] = a.selectAffected(ctx, s.affected, &q)
	}
	return q, errors.Join(errs[:]...)
}

func withoutPatterns(selectors []string) (addresses, patterns []string) {
	for _, text := range selectors {
		if strings.Contains(text, "*") {
			patterns = append(patterns, text)
		} else {
			addresses = append(addresses, text)
		}
	}
	return addresses, patterns
}

func (a *app) addresses(texts, files []string) (target.Set, error) {
	set, err := target.ParseSet(texts...)
	if err != nil {
		return set, err
	}
	for _, name := range files {
		file, err := a.open(name)
		if err != nil {
			return set, err
		}
		listed, err := target.ReadList(file)
		if err != nil {
			return set, diag.Errorf(diag.InvalidAddress, "%w", err).At(diag.Range{File: name})
		}
		set = set.Union(listed)
	}
	return set, nil
}

func (a *app) open(name string) (io.Reader, error) {
	if name == "-" {
		return infile.Stream{Reader: a.stdin}, nil
	}
	file, err := os.Open(a.path(name))
	if err != nil {
		return nil, fmt.Errorf("cannot read the file: %w", err)
	}
	a.closers = append(a.closers, file)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	return infile.Stream{Reader: file}, nil
}

// completeAddress offers the ledger's inventory, which needs no call to a backend, or else the state's.
func (a *app) completeAddress(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	ctx := context.Background()
	r, err := a.runner(ctx, needsLedger)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	name, _ := r.WorkspaceName()
	inventory, _ := a.openedLedger.Inventory(ctx, name)
	if inventory.Reconciled.IsZero() {
		inventory.Addresses, _ = r.Inventory(ctx)
	}
	seen := map[target.Address]bool{}
	for _, address := range inventory.Addresses {
		for ; !address.IsRoot(); address = address.Parent() {
			for _, offer := range []target.Address{address.WithKey(target.Key{}), address} {
				if !seen[offer] && strings.HasPrefix(offer.String(), typed) {
					seen[offer], offers = true, append(offers, offer.String())
				}
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
