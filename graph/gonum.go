package graph

import (
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/tfclosure/tfclosure/target"
)

// Directed is a view of a graph on which gonum's algorithms run.
// Parallel edges appear as one.
type Directed struct{ g *Graph }

var _ gonum.Directed = Directed{}

// Directed returns the view. It copies nothing.
func (g *Graph) Directed() Directed { return Directed{g} }

// NodeFor returns the node of block, or nil.
func (d Directed) NodeFor(block target.Block) gonum.Node {
	if node, ok := d.g.idOf(block); ok {
		return simple.Node(node)
	}
	return nil
}

// Block returns the block of the node with that ID, or the zero Block.
func (d Directed) Block(node int64) target.Block {
	if !d.has(node) {
		return target.Block{}
	}
	return d.g.nodes[node].Block
}

func (d Directed) has(node int64) bool { return node >= 0 && node < int64(d.g.Len()) }

// Node returns the node with that ID, or nil.
func (d Directed) Node(node int64) gonum.Node {
	if !d.has(node) {
		return nil
	}
	return simple.Node(node)
}

// Nodes returns all nodes.
func (d Directed) Nodes() gonum.Nodes {
	if d.g.Len() == 0 {
		return gonum.Empty
	}
	return iterator.NewImplicitNodes(0, d.g.Len(), func(node int) gonum.Node { return simple.Node(node) })
}

// From returns the direct dependencies of a node.
func (d Directed) From(node int64) gonum.Nodes {
	if !d.has(node) {
		return gonum.Empty
	}
	return d.ends(d.g.out.of(id(node)), func(l link) id { return l.to })
}

// To returns the direct dependents of a node.
func (d Directed) To(node int64) gonum.Nodes {
	if !d.has(node) {
		return gonum.Empty
	}
	return d.ends(d.g.in.of(id(node)), func(l link) id { return l.from })
}

func (d Directed) ends(links []id, end func(link) id) gonum.Nodes {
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
func (d Directed) HasEdgeFromTo(from, to int64) bool {
	return d.has(from) && slices.ContainsFunc(d.g.out.of(id(from)), func(l id) bool { return int64(d.g.links[l].to) == to })
}

// HasEdgeBetween reports whether either node depends directly on the other.
func (d Directed) HasEdgeBetween(a, b int64) bool {
	return d.HasEdgeFromTo(a, b) || d.HasEdgeFromTo(b, a)
}

// Edge returns the edge between two nodes, or nil.
func (d Directed) Edge(from, to int64) gonum.Edge {
	if !d.HasEdgeFromTo(from, to) {
		return nil
	}
	return simple.Edge{F: simple.Node(from), T: simple.Node(to)}
}
