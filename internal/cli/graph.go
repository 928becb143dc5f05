package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tfclosure/tfclosure/closure/lint"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

type graphDocument struct {
	Nodes []graphNode    `json:"nodes"`
	Edges []graph.Edge   `json:"edges"`
	Order []target.Block `json:"order,omitempty"`
}

type graphNode struct {
	Block target.Block `json:"block"`
	Kind  string       `json:"kind"`
	Range diag.Range   `json:"range,omitzero"`

	PreventDestroy      bool `json:"prevent_destroy,omitempty"`
	CreateBeforeDestroy bool `json:"create_before_destroy,omitempty"`
}

func (a *app) graphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "graph [SELECT]", Short: "Print the graph of blocks, of everything or of a closure", Args: noArguments,
		Example: `  tfclosure graph | dot -Tsvg > graph.svg
  tfclosure graph --target module.app --format mermaid
  tfclosure graph --blast-radius aws_vpc.main`,
	}
	s := a.selectionFlags(cmd)
	format := cmd.Flags().String("format", "dot", "dot, mermaid, create-order or destroy-order")
	blast := cmd.Flags().String("blast-radius", "", "list what replacing `ADDRESS` may change")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		g, err := a.selectedGraph(ctx, s)
		if err != nil {
			return err
		}
		if *blast != "" {
			return a.blastRadius(g, *blast)
		}
		a.out.Graph = &graphDocument{Nodes: []graphNode{}, Edges: slices.AppendSeq([]graph.Edge{}, g.Edges())}
		for node := range g.Nodes() {
			a.out.Graph.Nodes = append(a.out.Graph.Nodes, graphNode{node.Block, node.Block.Kind().String(), node.Range, node.PreventDestroy, node.CreateBeforeDestroy})
		}
		switch *format {
		case "dot":
			a.out.raw = g.WriteDOT
		case "mermaid":
			a.out.raw = g.WriteMermaid
		case "create-order":
			a.out.Graph.Order, err = g.CreateOrder()
		case "destroy-order":
			a.out.Graph.Order, err = g.DestroyOrder()
		default:
			return diag.Errorf(diag.Usage, "--format is dot, mermaid, create-order or destroy-order")
		}
		for _, block := range a.out.Graph.Order {
			if block.Kind().IsResource() {
				a.out.say("%s", block)
			}
		}
		for _, cycle := range g.Cycles() {
			if d := cycle.Diagnostic(); err == nil { // a picture is how people find a cycle
				d.Severity = diag.Warning
				a.out.note(d)
			}
		}
		return err
	})
	return cmd
}

func (a *app) selectedGraph(ctx context.Context, s *selection) (*graph.Graph, error) {
	request, err := a.request(ctx, s)
	if err != nil {
		return nil, err
	}
	r, err := a.runner(ctx, ledgerFor(request))
	if err != nil {
		return nil, err
	}
	cfg, err := r.Config(ctx)
	if err != nil {
		return nil, err
	} else if request.All {
		return cfg.Graph(), nil
	}
	result, err := r.Scope(ctx, request)
	if err != nil {
		return nil, err
	}
	a.out.noteMatches(result)
	kept := map[target.Block]bool{}
	for block := range result.Scope.Blocks() {
		kept[block] = true
	}
	return cfg.Graph().Subgraph(func(b target.Block) bool { return kept[b] }), nil
}

func (a *app) blastRadius(g *graph.Graph, text string) error {
	address, err := target.Parse(text)
	if err != nil {
		return err
	}
	impacts, err := plan.BlastRadius(g, address)
	if err != nil {
		return err
	}
	a.out.BlastRadius = slices.AppendSeq([]plan.Impact{}, impacts)
	for _, impact := range a.out.BlastRadius {
		a.out.say("%-13s %s, through %s (%s)", impact.Risk, impact.Block, impact.Through, impact.Edge.Range)
	}
	if len(a.out.BlastRadius) == 0 {
		a.out.say("Nothing else reads %s.", address)
	}
	return nil
}

func (a *app) lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "lint [SELECT]", Short: "Find cycles, hidden dependencies, and needless or risky ones", Args: noArguments,
		Long: `Find cycles, hidden dependencies, and needless or risky ones.

To check what a replacement would do to protected resources, name it with
--replace, give a plan with --plan, or give a selection, which is planned.`,
		Example: "  tfclosure lint --strict\n  tfclosure lint --replace aws_kms_key.data",
	}
	s := a.selectionFlags(cmd)
	planFile := cmd.Flags().String("plan", "", "check the replacements in this plan `FILE`")
	strict := cmd.Flags().Bool("strict", false, "exit with 3 on a warning; a cycle always exits with 1")
	a.sarifFlag(cmd)
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		request, err := a.request(ctx, s)
		if err != nil {
			return err
		}
		input, err := a.lintInput(ctx, request, *planFile)
		a.out.places.Config = input.Config
		if err != nil {
			return err
		}
		findings, err := lint.Check(input)
		if err != nil {
			return err
		}
		a.out.note(slices.DeleteFunc(slices.Concat(input.Config.Warnings(), findings), func(d diag.Diagnostic) bool { return d.Severity == diag.Error })...)
		if len(findings) == 0 {
			a.out.say("No findings.")
		} else if *strict {
			a.status = exitDenied
		}
		return findings.Err()
	})
	return cmd
}

func (a *app) lintInput(ctx context.Context, request runner.Request, planFile string) (input lint.Input, err error) {
	r, err := a.runner(ctx, noLedger)
	if err != nil {
		return input, err
	}
	if input.Config, err = r.Config(ctx); err != nil {
		return input, err
	}
	if input.State, err = r.State(ctx); err != nil {
		a.out.note(diag.Warningf(diag.StateUnavailable, "hidden dependencies are not checked: %s", diag.From(err)[0].Summary))
	}
	input.Replace, err = request.Replace, nil
	if planFile != "" {
		input.Plan, err = a.readPlan(ctx, planFile)
	} else if !request.All {
		var result *runner.Result
		result, err = r.Plan(ctx, request)
		input.Plan = result.Plan
		a.out.noteMatches(result)
	}
	return input, err
}
