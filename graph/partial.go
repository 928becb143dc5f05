package graph

import "slices"

// Partial reports whether the graph has an opaque node. It then shows all that
// may depend on a block, but not every block, so a closure of it may lack some, and cannot be sliced.
func (g *Graph) Partial() bool { return g.size() > 0 && g.loops != nil }

// markLoops finds the loops of a partial graph.
func (g *Graph) markLoops() {
	if slices.ContainsFunc(g.nodes, func(node Node) bool { return node.Opaque }) {
		g.loops = g.components()
	}
}

// isAssumedLoop reports whether a link leads from an opaque node back to itself. Such a node
// is taken to need all its arguments for each output, which the real module seldom does.
func (g *Graph) isAssumedLoop(l link) bool {
	return g.loops != nil && g.nodes[l.from].Opaque && g.loops[l.from] == g.loops[l.to]
}
