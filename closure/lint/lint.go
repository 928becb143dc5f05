// Package lint finds what makes a configuration's dependencies wrong, wide or
// surprising. Each finding has a place and a suggested fix.
package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Input is what is examined. Only Config is needed; the rest allow more checks.
type Input struct {
	Config *tfconfig.Config
	// State shows hidden dependencies, and the tainted objects that will be replaced.
	State *state.State
	// Plan and Replace name replacements, whose reach is checked for prevent_destroy.
	Plan    *plan.Plan
	Replace target.Set
}

// Check returns the findings in the order of files and lines. A cycle is an
// error, and the rest are warnings. No finding quotes a value.
//
// A warning is left out if it is about the style of an installed module, or if its line or the
// line above has a comment that names its code, as in "# tfclosure:ignore redundant-depends-on".
func Check(input Input) (diag.List, error) {
	tree := opaque.Unwrap[config.Tree](input.Config).OrEmpty()
	l := linter{Input: input, graph: tree.Graph}
	for _, cycle := range l.graph.Cycles() {
		l.report(cycle.Diagnostic())
	}
	for e := range l.graph.Edges() {
		if e.Kind == graph.DependsOn {
			l.dependsOn(e)
		}
	}
	l.recordedCycles()
	l.spreads()
	l.protected()
	if err := l.hiddenDependencies(tree); err != nil {
		return nil, err
	}
	l.findings = slices.DeleteFunc(l.findings, newSilencer(tree).silences)
	place := func(a, b diag.Diagnostic) int {
		return cmp.Or(strings.Compare(a.Range.File, b.Range.File), a.Range.Line-b.Range.Line, a.Range.Column-b.Range.Column, cmp.Compare(a.Code, b.Code))
	}
	slices.SortStableFunc(l.findings, place)
	// A module that is called many times has each fault once.
	return slices.CompactFunc(l.findings, func(a, b diag.Diagnostic) bool { return place(a, b) == 0 && !a.Range.IsZero() }), nil
}

type linter struct {
	Input
	graph    *graph.Graph
	findings diag.List
}

func (l *linter) report(d diag.Diagnostic) { l.findings = append(l.findings, d) }

// recordedCycles finds what makes the engines fail once the objects are to be destroyed.
func (l *linter) recordedCycles() {
	for _, cycle := range l.State.Graph().Cycles() {
		node, _ := l.graph.Node(cycle.Loop[0].From)
		l.report(diag.Warningf(diag.RecordedCycle, "the dependencies that the state records form a cycle, so the engine cannot destroy these objects together").
			WithDetail(cycle.Loop.String()).At(node.Range).About(cycle.Loop[0].From).
			WithFix("apply a configuration that declares them without the cycle, which records their dependencies anew"))
	}
}

// routeBetween says how one block depends on another.
func (l *linter) routeBetween(from, to target.Block) string {
	path, _ := l.graph.ShortestPath(from, to)
	return path.String()
}

func (l *linter) dependsOn(e graph.Edge) {
	waiting, awaited := l.resourcesOf(e.From), l.resourcesOf(e.To)
	isData := func(b target.Block) bool { return b.Kind() == target.Data }
	isManaged := func(b target.Block) bool { return b.Kind() == target.Resource }
	deferred := slices.DeleteFunc(slices.Clone(waiting), func(b target.Block) bool { return !isData(b) })
	var finding diag.Diagnostic
	switch {
	case len(deferred) > 0 && slices.ContainsFunc(awaited, isManaged):
		finding = diag.Warningf(diag.DeferredDataSource, "depends_on defers %s until apply whenever %s changes", names(deferred), plain(e.To)).
			WithDetail("Whatever reads a deferred data source becomes unknown, and may be replaced.").
			WithFix("pass the attribute that is needed as an argument, and remove depends_on")
	case e.To.Kind() == target.ModuleContents && len(awaited) > 1:
		finding = diag.Warningf(diag.WholeModuleDependsOn, "%s waits for all %d resources of %s", e.From, len(awaited), plain(e.To)).
			WithFix("refer to the output that it needs")
	case e.From.Kind() == target.Module && len(waiting) > 1:
		finding = diag.Warningf(diag.WholeModuleDependsOn, "all %d resources of %s wait for %s", len(waiting), e.From, plain(e.To)).
			WithFix("pass a value to the module, and use it in the resource that must wait")
	case isManaged(e.From):
		via := l.impliedBy(e)
		if via == nil {
			return
		}
		finding = diag.Warningf(diag.RedundantDependsOn, "%s already depends on %s through the reference at %s", e.From, plain(e.To), via[0].Range).
			WithDetail(via.String()).
			WithFix("remove %s from depends_on", plain(e.To))
	default:
		return
	}
	l.report(finding.At(e.Range).About(e.From))
}

func plain(b target.Block) string { return strings.TrimSuffix(b.String(), ".*") }

func names(blocks []target.Block) string { return quote.List(blocks, 5) }

func contents(call target.Block) target.Block {
	return target.NewBlock(call.Module(), target.ModuleContents, call.Name())
}

// resourcesOf returns a resource itself, or all that are in a module.
func (l *linter) resourcesOf(b target.Block) []target.Block {
	if node, _ := l.graph.Node(b); b.Kind().IsResource() && !node.InCheck {
		return []target.Block{b}
	}
	var inside []target.Block
	if b.Kind() == target.Module || b.Kind() == target.ModuleContents {
		for e := range l.graph.Dependencies(contents(b)) {
			if e.To.Kind() != target.Module {
				inside = append(inside, l.resourcesOf(e.To)...)
			}
		}
	}
	return inside
}

// impliedBy returns the chain of references that makes a depends_on needless, if there is one.
func (l *linter) impliedBy(explicit graph.Edge) graph.Path {
	via := map[target.Block]graph.Edge{}
	for queue := []target.Block{explicit.From}; len(queue) > 0; queue = queue[1:] {
		if _, isReached := via[explicit.To]; isReached {
			break
		}
		for e := range l.graph.Dependencies(queue[0]) {
			_, seen := via[e.To]
			// Another depends_on may go one day. Inside a module, a path through a variable holds for this call only.
			isLasting := e.Kind == graph.Reference || e.From != explicit.From && e.Kind != graph.DependsOn
			if seen || e.To == explicit.From || !isLasting || !explicit.From.Module().Contains(e.To.Module()) {
				continue
			}
			via[e.To] = e
			queue = append(queue, e.To)
		}
	}
	var path graph.Path
	for e, found := via[explicit.To]; found; e, found = via[e.From] {
		path = append(path, e)
	}
	slices.Reverse(path)
	return path
}

func (l *linter) spreads() {
	reached := map[target.Block][]target.Block{}
	for node := range l.graph.Nodes(target.Resource) {
		if source, ok := l.graph.CreateBeforeDestroy(node.Block); ok && source != node.Block {
			reached[source] = append(reached[source], node.Block)
		}
	}
	for node := range l.graph.Nodes(target.Resource) {
		if to := reached[node.Block]; len(to) > 0 {
			l.report(diag.Warningf(diag.CreateBeforeDestroySpread, "create_before_destroy on %s spreads to %s", node.Block, names(to)).
				WithDetail("They are replaced new object first too, which fails where a name must be unique. For example: " + l.routeBetween(node.Block, to[len(to)-1])).
				At(node.Range).About(node.Block).WithFix("check that each can exist twice, and declare create_before_destroy on it"))
		}
	}
}

func (l *linter) protected() {
	replaced := slices.Collect(l.Replace.All())
	for _, address := range replaced {
		_, err := plan.BlastRadius(l.graph, address)
		l.findings = append(l.findings, diag.From(err)...)
	}
	for object := range l.State.Objects(target.Address{}) {
		if object.Tainted() && object.ID().Deposed == "" {
			replaced = append(replaced, object.ID().Address)
		}
	}
	if l.Plan != nil {
		for change := range l.Plan.Mutations() {
			if change.Action().Replaces() {
				replaced = append(replaced, change.Address())
			}
		}
	}
	done := map[target.Block]bool{}
	for _, address := range replaced {
		impacts, err := plan.BlastRadius(l.graph, address)
		if err != nil || done[address.Block()] { // an orphan has no dependents here
			continue
		}
		done[address.Block()] = true
		l.reportProtected(address.Block(), address)
		for impact := range impacts {
			l.reportProtected(impact.Block, address)
		}
	}
}

func (l *linter) reportProtected(b target.Block, replaced target.Address) {
	if node, _ := l.graph.Node(b); node.PreventDestroy && b == replaced.Block() {
		l.report(diag.Warningf(diag.ProtectedInBlastRadius, "%s has prevent_destroy, so the engine refuses to replace it", b).
			At(node.Range).About(b).WithFix("avoid the replacement, or lift prevent_destroy for it"))
	} else if node.PreventDestroy {
		l.report(diag.Warningf(diag.ProtectedInBlastRadius, "%s has prevent_destroy, and replacing %s may replace it", b, replaced).
			WithDetail(l.routeBetween(b, replaced.Block())).At(node.Range).About(b).WithFix("plan both before you apply, with %s", remedy.WithDependents).WithFix("list the argument in ignore_changes"))
	}
}
