package stack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// components groups the roots that read each other, directly or not. A group comes after those that it reads.
func components(links []*link) (groups [][]*root, groupOf map[*root]int) {
	g := simple.NewDirectedGraph()
	var roots []*root
	nodes := map[*root]simple.Node{}
	for _, l := range links {
		for _, r := range []*root{l.reader, l.source} {
			if _, known := nodes[r]; !known {
				nodes[r] = simple.Node(len(roots))
				roots = append(roots, r)
			}
		}
		g.SetEdge(simple.Edge{F: nodes[l.reader], T: nodes[l.source]})
	}
	groupOf = map[*root]int{}
	for i, component := range topo.TarjanSCC(g) {
		groups = append(groups, nil)
		for _, node := range component {
			groups[i] = append(groups[i], roots[node.ID()])
			groupOf[roots[node.ID()]] = i
		}
	}
	return groups, groupOf
}

// splitLoops separates the links that are part of a cycle from the others.
func splitLoops(links []*link) (loops [][]*link, others []*link) {
	_, groupOf := components(links)
	index := map[int]int{}
	for _, l := range links {
		group := groupOf[l.reader]
		if group != groupOf[l.source] {
			others = append(others, l)
			continue
		}
		if _, known := index[group]; !known {
			index[group] = len(loops)
			loops = append(loops, nil)
		}
		loops[index[group]] = append(loops[index[group]], l)
	}
	return loops, others
}

// orders leaves out a root that reads itself, as from another workspace.
func (l *link) orders() bool { return l.reader != l.source }

// cycles names the roots that are certain to read each other.
func (a *analysis) cycles() (found diag.List) {
	loops, _ := splitLoops(keep(a.links, func(l *link) bool { return l.orders() && !l.Uncertain && !l.reader.deleted }))
	for _, loop := range loops {
		found = append(found, describeLoop(loop, "read each other"))
	}
	return found
}

func describeLoop(loop []*link, verb string) diag.Diagnostic {
	const maxNamed = 50
	members := map[string]bool{}
	var lines []string
	for _, l := range loop {
		members[l.Reader] = true
		lines = append(lines, l.Reader+" reads "+l.Source)
	}
	lines = slices.Compact(lines)
	d := diag.Warningf(diag.RootCycle, "these roots %s in a cycle: %s", verb, quote.List(slices.Sorted(maps.Keys(members)), maxNamed))
	return d.At(loop[0].Range).WithDetail(strings.Join(lines[:min(len(lines), maxNamed)], "\n")).
		WithFix("apply those that are affected again until their plans are empty").WithFix("leave out one of the links")
}

// placement is where an affected root comes among the others.
type placement struct {
	stage int
	after []string
}

// orderings returns a link from each root to those that must come before it.
func (a *analysis) orderings() (links []*link) {
	order := func(later, earlier *root, isUncertain bool) {
		links = append(links, &link{Link: Link{Reader: a.shown(later.dir), Source: a.shown(earlier.dir), Uncertain: isUncertain}, reader: later, source: earlier})
	}
	for _, l := range a.links {
		if l.reader.deleted { // it is destroyed while what it reads still stands
			order(l.source, l.reader, l.Uncertain || !l.source.deleted)
		} else {
			links = append(links, l)
		}
	}
	owners := newOwners(a.roots)
	for _, r := range a.roots {
		for _, read := range r.formerReads {
			sources, isCertain := owners.of(read)
			for _, source := range sources {
				stillReads := slices.ContainsFunc(source.readBy, func(l *link) bool { return l.reader == r && !l.Uncertain })
				if source.deleted && !stillReads && !a.skipsLink(r, source) {
					order(source, r, !isCertain)
				}
			}
		}
		if r.problem != nil { // it may read any
			for _, other := range keep(a.roots, func(other *root) bool { return !other.deleted && !a.skipsLink(r, other) }) {
				order(r, other, true)
			}
		}
	}
	return links
}

// findFormerReads lets a root that has stopped reading a deleted one be applied before that is destroyed.
func (a *analysis) findFormerReads(ctx context.Context) error {
	if !slices.ContainsFunc(a.roots, func(r *root) bool { return r.deleted }) {
		return nil
	}
	edited := keep(a.roots, func(r *root) bool { return r.hasWork && !r.deleted && a.before.dirs[r.dir] != nil })
	return inParallel(ctx, edited, func(r *root) { r.formerReads = a.earlier(r.dir).reads })
}

// place orders the affected roots. Links that are only guesses often close a cycle, so those
// give way there: first the ones along which no change has passed. Roots in a real cycle share a stage.
func (a *analysis) place() (map[*root]placement, diag.List) {
	links := keep(a.orderings(), func(l *link) bool { return l.orders() && l.reader.hasWork && l.source.hasWork })
	loops, links := splitLoops(links)
	loops, ordering := splitLoops(keep(slices.Concat(loops...), func(l *link) bool { return !l.Uncertain || l.carried }))
	links = append(links, ordering...)
	var warnings diag.List
	for _, loop := range loops {
		certain := keep(loop, func(l *link) bool { return !l.Uncertain })
		if len(certain) < len(loop) {
			warnings = append(warnings, describeLoop(loop, "may read each other"))
		}
		links = append(links, certain...)
	}

	reads := map[*root][]*link{}
	for _, l := range links {
		reads[l.reader] = append(reads[l.reader], l)
	}
	placements := map[*root]placement{}
	groups, groupOf := components(links)
	for i, group := range groups {
		stage := 0
		after := map[*root][]string{}
		for _, r := range group {
			for _, l := range reads[r] {
				if groupOf[l.source] != i {
					stage = max(stage, placements[l.source].stage+1)
					after[r] = append(after[r], l.Source)
				}
			}
		}
		for _, r := range group {
			slices.Sort(after[r])
			placements[r] = placement{stage, slices.Compact(after[r])}
		}
	}
	return placements, warnings
}
