package planner

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// Select computes the closure of the request, and runs no plan.
func (p Planner) Select(ctx context.Context, in workspace.Inputs) (Outcome, error) {
	q := p.Request
	if q.All && selectsPart(q) {
		return Outcome{}, diag.Errorf(diag.Usage, "a request for everything takes no other selection")
	}
	q, matched, err := p.withPatternsExpanded(in)
	outcome := Outcome{Diagnostics: slices.Concat(p.Setup.Warnings, in.Tree.Warnings, matched)}
	if err != nil {
		return outcome, err
	}
	blocks, missing, err := p.blocksOfFiles(in.Tree)
	outcome.Diagnostics = append(outcome.Diagnostics, missing...)
	if err != nil {
		return outcome, err
	}

	selection := closure.Request{Config: in.Tree.Graph, State: in.State, Targets: q.Targets, Blocks: blocks, Changed: q.Changed, Excludes: q.Excludes, Options: q.Options}
	values := instances.Of(in.Tree, p.Setup.Given())
	if IsByEvidence(q) {
		found, err := p.weighEvidence(ctx, in, values)
		outcome.Diagnostics, outcome.IsOthers = append(outcome.Diagnostics, found.notes...), found.isOthers
		if err != nil {
			return outcome, err
		}
		values, selection.Changed = found.values, cmp.Or(q.Changed, &closure.Changes{})
	}
	if selection.Values = valuesOf(values); q.All {
		selection.Targets = target.NewSet(target.Address{})
	}
	defer timing.Measure(ctx, "finding the scope")()
	outcome.Scope, err = closure.Compute(ctx, selection)
	switch {
	case err != nil || !IsByEvidence(q):
	case values.With(in.State).Edits().IsPartial:
		p.Records.Merge(ctx)
	default:
		p.Records.Tidy(ctx)
	}
	return outcome, err
}

// blocksOfFiles returns what the request's files declare, and warnings about those that declare nothing.
func (p Planner) blocksOfFiles(tree *config.Tree) ([]target.Block, diag.List, error) {
	var blocks []target.Block
	var missing diag.List
	for _, name := range p.Request.Files {
		declared := p.declaredIn(tree, name)
		if len(declared) > 0 {
			blocks = append(blocks, declared...)
			continue
		}
		d := diag.Errorf(diag.TargetNotFound, "%s declares nothing in this configuration", name).
			WithFix("name a .tf file of the root module or of a module that it calls")
		if !p.Request.AllowMissing {
			return nil, missing, d.WithFix("for a generated list, pass %s", remedy.AllowMissing)
		}
		d.Severity = diag.Warning
		missing = append(missing, d)
	}
	return blocks, missing, nil
}

// declaredIn also finds a file that modules have a link to.
func (p Planner) declaredIn(tree *config.Tree, name string) []target.Block {
	wanted, err := os.Stat(p.Setup.Path(name))
	if err != nil {
		return nil
	}
	var blocks []target.Block
	for _, source := range tree.Files() {
		if info, err := os.Stat(p.Setup.Path(source)); err == nil && os.SameFile(wanted, info) {
			blocks = append(blocks, tree.DeclaredIn(source)...)
		}
	}
	return blocks
}
