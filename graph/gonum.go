package graph

import (
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/tfclosure/tfclosure/target"
)

// Directed returns a view on which gonum's algorithms run, and the block for each of its node IDs.
// Parallel edges appear as one.
func (g *Graph) Directed() (view gonum.Directed, blocks []target.Block) {
	for node := range g.Nodes() {
		blocks = append(blocks, node.Block)
	}
	return directed{g}, blocks
}

type directed struct{ g *Graph }

func (d directed) has(node int64) bool { return node >= 0 && node < int64(d.g.size()) }

// Node returns the node with that ID, or nil.
func (d directed) Node(node int64) gonum.Node {
	if !d.has(node) {
		return nil
	}
	return simple.Node(node)
}

// Nodes returns all nodes.
func (d directed) Nodes() gonum.Nodes {
	if d.g.size() == 0 {
		return gonum.Empty
	}
	return iterator.NewImplicitNodes(0, d.g.size(), func(node int) gonum.Node { return simple.Node(node) })
}

// From returns the direct dependencies of a node.
func (d directed) From(node int64) gonum.Nodes {
	if !d.has(node) {
		return gonum.Empty
	}
	return d.ends(d.g.out.of(id(node)), func(l link) id { return l.to })
}

// To returns the direct dependents of a node.
func (d directed) To(node int64) gonum.Nodes {
	if !d.has(node) {
		return gonum.Empty
	}
	return d.ends(d.g.in.of(id(node)), func(l link) id { return l.from })
}

func (d directed) ends(links []id, end func(link) id) gonum.Nodes {
	if len(links) == 0 {
		return gonum.Empty
	}
	ids := make([]id, len(links))
	for i, l := range links {
		ids[i] = end(d.g.links[l])
	}
	slices.Sort(ids)
	var nodes []gonum.Node
	for _, node := range slices.Compact(ids) {
		nodes = append(nodes, simple.Node(node))
	}
	return iterator.NewOrderedNodes(nodes)
}

// HasEdgeFromTo reports whether from depends directly on to.
func (d directed) HasEdgeFromTo(from, to int64) bool {
	return d.has(from) && slices.ContainsFunc(d.g.out.of(id(from)), func(l id) bool { return int64(d.g.links[l].to) == to })
}

// HasEdgeBetween reports whether either node depends directly on the other.
func (d directed) HasEdgeBetween(a, b int64) bool {
	return d.HasEdgeFromTo(a, b) || d.HasEdgeFromTo(b, a)
}

// Edge returns the edge between two nodes, or nil.
func (d directed) Edge(from, to int64) gonum.Edge {
	if !d.HasEdgeFromTo(from, to) {
		return nil
	}
	return simple.Edge{F: simple.Node(from), T: simple.Node(to)}
}
