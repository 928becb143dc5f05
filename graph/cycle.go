package graph

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/target"
)

// Cycle is a loop of blocks that wait for each other.
type Cycle struct {
	Loop Path `json:"loop"` // ends where it starts
	Cut  Edge `json:"cut"`  // the edge that is likely the easiest to remove
}

// Diagnostic describes the cycle as an error, with a line for each edge.
func (c Cycle) Diagnostic() diag.Diagnostic {
	const maxLines = 50
	var lines []string
	for _, e := range c.Loop[:min(len(c.Loop), maxLines)] {
		lines = append(lines, e.String())
	}
	if len(c.Loop) > maxLines {
		lines = append(lines, "…")
	}
	return diag.Errorf(diag.Cycle, "%d blocks depend on each other in a cycle", len(c.Loop)).
		At(c.Cut.Range).About(c.Cut.From).WithDetail(strings.Join(lines, "\n")).
		WithFix("remove the edge %s", c.Cut)
}

// Cycles returns one short loop for each group of blocks that depend on each other.
func (g *Graph) Cycles() []Cycle {
	if g.size() == 0 {
		return nil
	}
	cycles := slices.Clone(g.cycles())
	for i := range cycles {
		cycles[i].Loop = slices.Clone(cycles[i].Loop)
	}
	return cycles
}

func (g *Graph) findCycles() []Cycle {
	component := g.components()
	inside := func(l link) bool { return g.orders(l) && component[l.from] == component[l.to] }
	var cycles []Cycle
	reported := map[id]bool{}
	for _, index := range slices.Concat(g.out...) {
		l := g.links[index]
		if !inside(l) || reported[component[l.from]] {
			continue
		}
		reported[component[l.from]] = true
		loop := append(Path{g.edge(index)}, g.path(l.to, l.from, inside)...)
		cut := slices.MinFunc(loop, func(a, b Edge) int { return cutCost(a) - cutCost(b) })
		cycles = append(cycles, Cycle{Loop: loop, Cut: cut})
	}
	return cycles
}

// cutCost prefers edges that carry no value, then those that a resource or a
// module argument makes. Nobody wrote a Module edge, so nobody can remove one.
func cutCost(e Edge) int {
	switch {
	case e.Kind == DependsOn:
		return 0
	case e.Kind == ReplaceTriggeredBy:
		return 1
	case e.Kind == Module:
		return 5
	case e.Kind == Reference && e.From.Kind() == target.Variable:
		return 2
	case e.Kind == Reference && e.From.Kind().IsResource():
		return 3
	}
	return 4
}

// components labels each node with its strongly connected component, by
// Kosaraju's method. gonum's TarjanSCC recurses, and so cannot take a deep graph.
func (g *Graph) components() []id {
	const unlabelled = -1
	component := slices.Repeat([]id{unlabelled}, len(g.nodes))
	isOpen := func(l link) bool { return component[l.from] == unlabelled && g.orders(l) }
	for _, root := range slices.Backward(g.postOrder()) {
		if component[root] != unlabelled {
			continue
		}
		component[root] = root
		for node := range g.search([]id{root}, true, isOpen) {
			component[node] = root
		}
	}
	return component
}

// postOrder lists the nodes so that, cycles aside, dependencies come first.
func (g *Graph) postOrder() []id {
	type frame struct{ node, next id }
	order := make([]id, 0, len(g.nodes))
	seen := make([]bool, len(g.nodes))
	var stack []frame
	for root := range id(len(g.nodes)) {
		if seen[root] {
			continue
		}
		seen[root] = true
		for stack = append(stack, frame{node: root}); len(stack) > 0; {
			top := &stack[len(stack)-1]
			links := g.out[top.node]
			if int(top.next) == len(links) {
				order = append(order, top.node)
				stack = stack[:len(stack)-1]
				continue
			}
			l := g.links[links[top.next]]
			if top.next++; !seen[l.to] && g.orders(l) {
				seen[l.to] = true
				stack = append(stack, frame{node: l.to})
			}
		}
	}
	return order
}
