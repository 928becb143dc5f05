package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/report"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// readPlan reads plan JSON, or has the engine convert a binary plan.
func (a *app) readPlan(ctx context.Context, name string) (*plan.Plan, error) {
	file, err := a.open(name)
	if err != nil {
		return nil, err
	}
	p, err := plan.Read(file)
	if errors.Is(err, diag.BinaryPlan) && name != "-" {
		r, _, convertErr := a.runner(ctx, noLedger)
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

// explainedPlanFlag adds --config, and returns a reader of plans that heeds it.
func (a *app) explainedPlanFlag(cmd *cobra.Command) func(context.Context, string) (*plan.Plan, error) {
	dir := cmd.Flags().String("config", "", "prove cascades with the root module in `DIR`, from which the plan was made")
	return func(ctx context.Context, name string) (*plan.Plan, error) {
		p, err := a.readPlan(ctx, name)
		if err != nil || *dir == "" {
			return p, err
		}
		there := app{globalFlags: a.globalFlags, stderr: a.stderr}
		there.chdir, there.noCache = a.path(*dir), true
		r, _, err := there.runner(ctx, noLedger)
		if err != nil {
			return nil, err
		}
		cfg, err := r.Config(ctx)
		if err != nil {
			return nil, err
		}
		return p.WithGraph(cfg.Graph()), nil
	}
}

func (a *app) analyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "analyze PLAN.json", Short: "Say what a plan does and why: changes, cascades and drift, redacted", Args: cobra.ExactArgs(1),
		Example: `  terraform show -json saved.tfplan | tfclosure analyze -
  tfclosure analyze plan.json --config . --markdown
  tfclosure analyze next.json --applied applied.json`,
	}
	read, ignored, changes := a.explainedPlanFlag(cmd), ignoreFlag(cmd), a.detailedExitFlag(cmd, "are changes")
	applied := cmd.Flags().String("applied", "", "name the changes that came back since the plan in `FILE` was applied")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, args []string) (err error) {
		var options report.Options
		if options.IgnoreDrift, err = ignored(); err == nil && *applied != "" {
			options.Applied, err = a.readPlan(ctx, *applied)
		}
		if err != nil {
			return err
		}
		p, err := read(ctx, args[0])
		if err != nil {
			return err
		}
		a.out.Document = report.FromPlan(p, options)
		a.out.note(a.out.Diagnostics...)
		a.out.Diagnostics = nil
		changes(!p.IsNoOp())
		return nil
	})
	return cmd
}

func (a *app) redactCommand() *cobra.Command {
	return &cobra.Command{
		Use: "redact PLAN.json", Short: "Print a plan without its secrets, still valid plan JSON", Args: cobra.ExactArgs(1),
		Example: "  terraform show -json saved.tfplan | tfclosure redact - > shareable.json",
		RunE: a.action(func(ctx context.Context, args []string) error {
			p, err := a.readPlan(ctx, args[0])
			if err == nil {
				p, err = p.Redact()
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

func (a *app) readPolicy(name string) (*policy.Policy, error) {
	file, err := a.open(name)
	if err != nil {
		return nil, err
	}
	return policy.Read(file, name)
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check PLAN.json --policy FILE", Short: "Judge a plan by a policy; exits with 3 unless it may be applied", Args: cobra.ExactArgs(1),
		Example: "  tfclosure check plan.json --policy policy.hcl --approved 1",
	}
	read := a.explainedPlanFlag(cmd)
	name := cmd.Flags().String("policy", "", "the policy `FILE`; without one, only errored, deferred and unknown changes are denied")
	approved := cmd.Flags().Int("approved", 0, "the `number` of approvals that the plan has")
	a.out.markdownFlags(cmd.Flags())
	cmd.RunE = a.action(func(ctx context.Context, args []string) (err error) {
		var rules *policy.Policy
		if cmd.Flags().Changed("policy") {
			if rules, err = a.readPolicy(*name); err != nil {
				return err
			}
		}
		p, err := read(ctx, args[0])
		if err != nil {
			return err
		}
		a.out.Policy = new(rules.Evaluate(p))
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
		if *noOp {
			if err = parity.NoOp(full); err == nil {
				a.out.say("The plan does nothing.")
			}
			return err
		}
		scoped, err := a.readPlan(ctx, args[1])
		if err != nil {
			return err
		}
		var options parity.Options
		if scope.Len() > 0 {
			options.Covers = scope.Contains
		}
		a.out.Parity = new(options.Compare(full, scoped))
		return a.out.Parity.Err()
	})
	return cmd
}
