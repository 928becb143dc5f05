package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/internal/report"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

type applyFlags struct {
	*selection
	options   runner.ApplyOptions
	run       string
	policies  []string
	approvals int
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply [SELECT | SPEC]", Short: "Apply a selection or a saved plan, beside other people's applies", Args: cobra.MaximumNArgs(1),
		Example: `  tfclosure apply --target module.app --dry-run
  tfclosure apply --target module.app --confirm-scope --wait 10m
  tfclosure apply dns.json --confirm-scope`,
	}
	f := applyFlags{selection: a.selectionFlags(cmd)}
	f.refreshFlags()
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Confirm, "confirm-scope", false, "allow the changes")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "show the changes, the scope and the reservations, and the command that applies them")
	flags.StringVar(&f.run, "run", "", "apply the plan that the run with this `ID` has stored")
	flags.StringArrayVar(&f.policies, "policy", nil, "apply only what the policy in `FILE` allows (repeatable)")
	flags.IntVar(&f.approvals, "approvals", 0, "apply only with this `number` of approvers; see tfclosure runs approve")
	flags.BoolVar(&f.request.Verify, "verify", false, "make the full plan too, and apply nothing if the two differ")
	waitFlag(flags, &f.options.Wait)
	cmd.RunE = a.action(func(ctx context.Context, args []string) error { return a.apply(ctx, &f, args) })
	return cmd
}

// planningFlags would change a plan, so a stored one takes none of them.
var planningFlags = slices.Concat(selectingFlags, []string{
	"replace", "destroy", "with-dependents", "no-widen", "whole-blocks", "unsafe-target", "allow-missing",
	"var", "var-file", "refresh", "refresh-only", "minimal-refresh", "verify",
})

func (a *app) apply(ctx context.Context, f *applyFlags, args []string) error {
	request, err := a.request(f.selection)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(planningFlags, f.flags.Changed); i >= 0 && (len(args) > 0 || f.run != "") {
		return diag.Errorf(diag.Usage, "a saved plan is applied as it is, so --%s cannot be given", planningFlags[i])
	} else if len(args) > 0 && f.run != "" {
		return diag.Errorf(diag.Usage, "give a spec or --run, not both")
	}
	policies, err := a.readPolicies(f.policies)
	if err != nil {
		return err
	}
	rules := lifecycle.Workspace{RequiredApprovals: f.approvals, Policy: policies}
	r, _, err := a.gatedRunner(ctx, needsLedger, rules)
	if err != nil {
		return err
	}
	var result *runner.Result
	switch {
	case len(args) > 0:
		spec, readErr := a.readSpec(args[0])
		if readErr != nil {
			return readErr
		}
		result, err = r.ApplySpec(ctx, spec, f.options)
	case f.run != "":
		result, err = r.ApplyRun(ctx, lifecycle.ID(f.run), f.options)
	default:
		result, err = r.Apply(ctx, request, f.options)
	}
	a.out.take(result, report.Options{})
	a.out.Committed, a.out.Remaining = &result.Committed, result.Remaining
	if result.Run.ID != "" && result.Plan != nil {
		a.out.Reservation = &result.Run.Reservation
	}
	refreshOnly := request.RefreshOnly || result.Spec != nil && result.Spec.RefreshOnly
	switch {
	case errors.Is(err, diag.NeedsApproval):
		words := append(a.commandStart(), "--run", string(result.Run.ID), "--approvals", strconv.Itoa(f.approvals))
		for _, name := range f.policies {
			words = append(words, "--policy", name)
		}
		a.out.Command = quote.Command(append(words, "--confirm-scope")...)
		a.out.say("Run %s is kept. Have it approved with tfclosure runs approve %[1]s, and then:\n  %s", result.Run.ID, a.out.Command)
	case result.Committed && err == nil:
		a.out.say("Applied and committed as run %s.", result.Run.ID)
	case result.Committed:
		a.out.say("Run %s did not finish this plan. What it completed is committed.", result.Run.ID)
	case errors.Is(err, diag.NotConfirmed), err == nil && f.options.DryRun && (!result.Plan.IsNoOp() || refreshOnly && len(a.out.Drift) > 0):
		verdict := a.previewGate(rules, result)
		if errors.Is(verdict, diag.PolicyDenied) {
			a.out.say("Nothing was changed.")
			return verdict
		}
		a.out.Command = a.confirmingCommand(f, args, request, result)
		a.out.say("Nothing was changed. The apply reserves\n  to write: %s\n  to read:  %s\nTo apply:\n  %s",
			summarise(texts(a.out.Reservation.Write.All())), summarise(texts(a.out.Reservation.Read.All())), a.out.Command)
		return cmp.Or(err, verdict)
	case err == nil:
		a.out.say("There is nothing to apply.")
	}
	return err
}

// previewGate returns what the gate would say to an apply that stopped before it.
func (a *app) previewGate(rules lifecycle.Workspace, result *runner.Result) error {
	verdict := rules.Policy.Evaluate(result.Plan)
	if rules.Policy != nil {
		a.out.Policy = &verdict
	}
	approvals := len(result.Run.Approvers)
	err := verdict.Err(approvals)
	if approvals < rules.RequiredApprovals {
		err = errors.Join(err, diag.Errorf(diag.NeedsApproval, "the plan has %d of the %d approvals that --approvals asks for", approvals, rules.RequiredApprovals))
	}
	return err
}

func summarise(names []string) string { return cmp.Or(quote.List(names, 20), "nothing") }

func (a *app) readSpec(name string) (*closure.Spec, error) {
	file, err := a.open(name)
	if err != nil {
		return nil, err
	}
	return closure.ReadSpec(file)
}

// commandStart begins an apply in the same place, with the same engine and ledger.
func (a *app) commandStart() []string {
	words := []string{"tfclosure", "apply"}
	ledger := a.ledger
	if parsed, err := url.Parse(ledger); strings.Contains(ledger, "://") && (err != nil || strings.Contains(parsed.User.String(), ":") || strings.Contains(ledger, "password")) {
		ledger = ""
		a.out.note(diag.Notef(diag.Usage, "the command leaves out --ledger, which holds a password").WithFix("set TFCLOSURE_LEDGER"))
	}
	for _, flag := range [][2]string{{"--chdir", a.chdir}, {"--engine", a.engine}, {"--ledger", ledger}, {"--workspace-name", a.workspaceName}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	return words
}

// confirmingCommand repeats this apply with --confirm-scope. A secret variable is taken from the environment.
func (a *app) confirmingCommand(f *applyFlags, args []string, request runner.Request, result *runner.Result) string {
	// Standard input cannot be read again, so what came from there is spelled out.
	if slices.Contains(args, "-") {
		args = []string{"--run", string(result.Run.ID)}
	}
	words := append(a.commandStart(), args...)
	skipped := []string{"chdir", "engine", "ledger", "workspace-name", "json", "dry-run", "confirm-scope", "var", "var-file"}
	spellOut := func(name string, files []string, set target.Set) {
		if slices.Contains(files, "-") && set.Len() > 0 {
			skipped = append(skipped, name, name+"-file")
			for address := range set.All() {
				words = append(words, "--"+name, address.String())
			}
		}
	}
	spellOut("target", f.targetFiles, request.Targets)
	spellOut("exclude", f.excludeFiles, request.Excludes)
	f.flags.Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		switch {
		case slices.Contains(skipped, flag.Name):
		case isList:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+flag.Name, value)
			}
		case flag.Value.Type() == "bool" && flag.Value.String() == "true":
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	command := quote.Command(words...)
	for _, v := range f.request.Vars {
		switch {
		case v.File != "":
			command += " --var-file " + quote.Shell(v.File)
		case result.IsSecret(v.Name):
			name := strings.Map(func(r rune) rune {
				if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
					return r
				}
				return '_'
			}, v.Name)
			command += " --var " + quote.Shell(v.Name+"=") + `"${TF_VAR_` + name + `:?}"`
		default:
			command += " --var " + quote.Shell(v.Name+"="+v.Value)
		}
	}
	return command + " --confirm-scope"
}
