package cli

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

// readPlan reads plan JSON, a bundle or a spec, or has the engine convert a binary plan.
func (a *app) readPlan(ctx context.Context, name string) (*plan.Plan, error) {
	in, err := a.openInput(name)
	if err != nil {
		return nil, err
	}
	if in.isBundle() || in.isSpec() {
		saved, err := in.readSaved()
		if err != nil {
			return nil, err
		}
		bundle, err := a.bundleOf(ctx, saved)
		return bundle.Plan(), err
	}
	p, err := plan.Read(in.Reader)
	if errors.Is(err, diag.BinaryPlan) && name != "-" {
		r, convertErr := a.runner(ctx, noLedger)
		if convertErr == nil {
			if p, convertErr = r.ReadBinaryPlan(ctx, a.path(name)); convertErr == nil {
				return p, nil
			}
		}
		err = errors.Join(err, convertErr)
	}
	problems := diag.From(err)
	for i := range problems {
		if problems[i].Range.File == "" && name != "-" {
			problems[i].Range.File = name
		}
	}
	return p, problems.Err()
}

func (a *app) configFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.configDir, "config", "", "prove cascades with the root module in `DIR`, from which the plan was made")
}

// loadConfig loads the root module of --config, or else this one, and leaves nothing there. Findings then point into it.
func (a *app) loadConfig(ctx context.Context) (*tfconfig.Config, error) {
	there := app{globalFlags: a.globalFlags, stderr: a.stderr}
	there.chdir, there.noCache = a.path(a.configDir), true
	r, err := there.runner(ctx, noLedger)
	if err == nil {
		a.out.places.Config, err = r.Config(ctx)
	}
	return a.out.places.Config, err
}

// readExplainedPlan reads a plan, which the root module of --config explains, if one is named.
func (a *app) readExplainedPlan(ctx context.Context, name string) (*plan.Plan, error) {
	p, err := a.readPlan(ctx, name)
	if err != nil {
		return nil, err
	}
	return a.explained(ctx, p)
}

func (a *app) explained(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	if a.configDir == "" {
		return p, nil
	}
	config, err := a.loadConfig(ctx)
	if err != nil {
		return nil, err
	}
	return p.WithGraph(config.Graph()), nil
}

func (a *app) analyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "analyze PLAN", Short: "Say what a plan does and why: changes, cascades and drift, redacted", Args: cobra.ExactArgs(1),
		Example: `  terraform show -json saved.tfplan | tfclosure analyze -
  tfclosure analyze plan.json --config . --markdown
  tfclosure analyze next.json --applied applied.json`,
	}
	a.configFlag(cmd)
	ignored, changes := ignoreFlag(cmd), a.detailedExitFlag(cmd, "are changes")
	applied := cmd.Flags().String("applied", "", "name the changes that came back since the plan in `FILE` was applied")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, args []string) (err error) {
		a.out.IgnoreDrift, err = parseRules(*ignored)
		if err == nil && *applied != "" {
			a.out.Previous, err = a.readPlan(ctx, *applied)
		}
		if err != nil {
			return err
		}
		if a.out.Plan, err = a.readExplainedPlan(ctx, args[0]); err != nil {
			return err
		}
		if changes(!a.out.Plan.IsNoOp()); a.out.Plan.Errored() && a.status == exitChanges {
			return diag.Errorf(diag.Failed, "planning has failed") // to a script, 2 is a plan that may be applied
		}
		return nil
	})
	return cmd
}

func (a *app) redactCommand() *cobra.Command {
	return &cobra.Command{
		Use: "redact PLAN", Short: "Print a plan without its secrets, still valid plan JSON", Args: cobra.ExactArgs(1),
		Example: "  terraform show -json saved.tfplan | tfclosure redact - > shareable.json",
		RunE: a.action(func(ctx context.Context, args []string) error {
			p, err := a.readPlan(ctx, args[0])
			if err == nil {
				p, err = a.withhold(p).Redact()
			}
			if err != nil {
				return err
			}
			a.out.rawJSON, a.out.raw = true, func(w io.Writer) error {
				_, err := p.WriteTo(w)
				return err
			}
			return nil
		}),
	}
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check PLAN --policy FILE", Short: "Judge a plan by a policy; exits with 3 unless it may be applied", Args: cobra.ExactArgs(1),
		Example: "  tfclosure check plan.json --policy policy.hcl --approved 1",
	}
	a.configFlag(cmd)
	a.sarifFlag(cmd)
	names := cmd.Flags().StringArray("policy", nil, "a policy `FILE` that the plan must pass (repeatable); without one, only errored, deferred and unknown changes are denied")
	approved := cmd.Flags().Int("approved", 0, "the `number` of approvals that the plan has")
	a.out.markdownFlags(cmd.Flags())
	cmd.MarkFlagsMutuallyExclusive("sarif", "markdown")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		a.out.places.File = a.nameOfPolicy(args[0])
		gate, err := a.readGate(gateFlags{policies: *names})
		if err != nil {
			return err
		}
		p, err := a.readExplainedPlan(ctx, args[0])
		if err != nil {
			return err
		}
		if a.out.sarif && a.configDir == "" {
			a.locateHere(ctx)
		}
		a.out.Policy = new(rulesOf(gate).Policy.Evaluate(p))
		return a.out.Policy.Err(*approved)
	})
	return cmd
}

func (a *app) parityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "parity FULL.json [SCOPED.json]", Short: "Compare two plans, or check that one does nothing; exits with 3 if not", Args: cobra.RangeArgs(1, 2),
		Example: "  tfclosure parity full.json scoped.json --target module.app\n  tfclosure parity plan.json --no-op",
	}
	targets := cmd.Flags().StringArray("target", nil, "compare only what this `ADDRESS` selects (repeatable)")
	noOp := cmd.Flags().Bool("no-op", false, "check that the one plan given has no change, move, import, output change or error")
	allowIncomplete := cmd.Flags().Bool("allow-incomplete", false, "with --no-op, accept a plan that was made with -target")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if *noOp != (len(args) == 1) {
			return diag.Errorf(diag.Usage, "parity takes two plans, or one with --no-op")
		}
		scope, err := a.addresses(*targets, nil)
		if err != nil {
			return err
		}
		full, err := a.readPlan(ctx, args[0])
		if err != nil {
			return err
		}
		var options parity.Options
		conclusion := "The plan does nothing."
		if scope.Len() > 0 {
			options.Covers, conclusion = scope.Contains, "The plan does nothing to what is selected."
		}
		if *noOp {
			err := parity.NoOpOptions{Covers: options.Covers, AllowIncomplete: *allowIncomplete}.Check(a.withhold(full))
			if err == nil {
				a.out.say("%s", conclusion)
			}
			return err
		}
		scoped, err := a.readPlan(ctx, args[1])
		if err != nil {
			return err
		}
		a.warnOfUnplanned(scope, full, scoped)
		a.out.Parity = new(options.Compare(full, scoped))
		return a.out.Parity.Err()
	})
	return cmd
}

// warnOfUnplanned names each selector that matches no object of any plan.
func (a *app) warnOfUnplanned(selectors target.Set, plans ...*plan.Plan) {
	if selectors.Len() == 0 {
		return
	}
	var addresses []target.Address
	for _, p := range plans {
		for _, change := range slices.AppendSeq(slices.Collect(p.Changes()), p.Mutations()) {
			addresses = append(addresses, change.Address())
			if previous, moved := change.PreviousAddress(); moved {
				addresses = append(addresses, previous)
			}
		}
	}
	planned := target.NewSet(addresses...)
	for selector := range selectors.All() {
		if !planned.Overlaps(selector) {
			a.out.note(diag.Warningf(diag.TargetNotFound, "%s matches no resource in either plan", selector).About(selector))
		}
	}
}
