package planner

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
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
	selection := closure.Request{Config: in.Tree.Graph, State: in.State, Targets: q.Targets, Excludes: q.Excludes, Options: q.Options}

	blocks, missing, err := p.blocksOfFiles(in.Tree)
	outcome.Diagnostics = append(outcome.Diagnostics, missing...)
	if err != nil {
		return outcome, err
	}
	selection.Blocks = blocks

	selection.Changed = q.Changed
	everything := q.All
	if q.ChangedSince != "" {
		difference, values, err := p.changesSince(ctx, in, q.ChangedSince)
		if err != nil {
			return outcome, err
		}
		outcome.Diagnostics = append(outcome.Diagnostics, difference.Notes...)
		selection.Changed = cmp.Or(q.Changed, &closure.Changes{})
		selection.Values = values
		everything = difference.Unbounded != ""
	} else if !everything {
		selection.Values = valuesOf(instances.Of(in.Tree, p.Setup.Given()))
	}
	if everything {
		selection.Targets = target.NewSet(target.Address{})
	}
	outcome.Scope, err = closure.Compute(ctx, selection)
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

func (p Planner) changesSince(ctx context.Context, in workspace.Inputs, revision string) (compare.Difference, *tfconfig.Values, error) {
	before, err := openRevision(ctx, p.Setup.Root, revision)
	if err != nil {
		return compare.Difference{}, nil, err
	}
	difference, values, err := p.compareWith(ctx, in, before, before.dir)
	err = cmp.Or(before.Close(), err) // a file that git could not give has been taken as missing
	difference.Notes = append(difference.Notes, before.warnings...)
	if difference.Unbounded != "" {
		difference.Notes = append(difference.Notes, diag.Warningf(diag.FullPlanNeeded, "everything is selected, because %s", difference.Unbounded))
	} else {
		difference.Notes = append(difference.Notes, diag.Notef(diag.UnseenChanges,
			"the scope assumes that %s was applied; it cannot see drift, new results of data sources, or values from Request.Vars and the environment", revision))
	}
	return difference, values, err
}
