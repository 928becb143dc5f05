package stack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// ID makes a root a node of gonum's graphs.
func (r *root) ID() int64 { return r.id }

// components numbers the groups of roots that read each other, directly or not. A group has a higher number than those that it reads.
func components(links []*link) map[*root]int {
	g := simple.NewDirectedGraph()
	for _, l := range links {
		g.SetEdge(simple.Edge{F: l.reader, T: l.source})
	}
	groupOf := map[*root]int{}
	for i, component := range topo.TarjanSCC(g) {
		for _, node := range component {
			groupOf[node.(*root)] = i
		}
	}
	return groupOf
}

// splitLoops separates the links that are part of a cycle from the others.
func splitLoops(links []*link) (loops [][]*link, others []*link) {
	groupOf := components(links)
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
	var members, lines []string
	for _, l := range loop {
		members = append(members, l.Reader)
		lines = append(lines, l.Reader+" reads "+l.Source)
	}
	lines = slices.Compact(lines)
	d := diag.Warningf(diag.RootCycle, "these roots %s in a cycle: %s", verb, quote.List(distinct(members), maxNamed))
	return d.At(loop[0].Range).WithDetail(strings.Join(lines[:min(len(lines), maxNamed)], "\n")).
		WithFix("apply those that are affected again until their plans are empty").WithFix("leave out one of the links")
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
	for _, r := range a.roots {
		for _, read := range r.formerReads {
			sources, isCertain := a.owners.of(read)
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
func (a *analysis) place() (warnings diag.List) {
	links := keep(a.orderings(), func(l *link) bool { return l.orders() && l.reader.hasWork && l.source.hasWork })
	loops, links := splitLoops(links)
	loops, ordering := splitLoops(keep(slices.Concat(loops...), func(l *link) bool { return !l.Uncertain || l.carried }))
	links = append(links, ordering...)
	for _, loop := range loops {
		certain := keep(loop, func(l *link) bool { return !l.Uncertain })
		if len(certain) < len(loop) {
			warnings = append(warnings, describeLoop(loop, "may read each other"))
		}
		links = append(links, certain...)
	}

	groupOf, stages := components(links), map[int]int{}
	slices.SortFunc(links, func(x, y *link) int { return cmp.Compare(groupOf[x.reader], groupOf[y.reader]) })
	for _, l := range links {
		if later, earlier := groupOf[l.reader], groupOf[l.source]; later != earlier {
			stages[later] = max(stages[later], stages[earlier]+1)
			l.reader.after = append(l.reader.after, l.Source)
		}
	}
	for r, group := range groupOf {
		r.stage = stages[group]
	}
	return warnings
}
