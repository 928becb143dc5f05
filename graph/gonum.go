package graph

import (
	"cmp"
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/iterator"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/tfclosure/tfclosure/target"
)

// Directed returns a copy on which gonum's algorithms run, and the block for each of its node IDs.
// Parallel edges appear as one.
func (g *Graph) Directed() (view gonum.Directed, blocks []target.Block) {
	copied := simple.NewDirectedGraph()
	for node := range g.Nodes() {
		copied.AddNode(simple.Node(len(blocks)))
		blocks = append(blocks, node.Block)
	}
	for e := range g.Edges() {
		copied.SetEdge(simple.Edge{F: simple.Node(g.ids[e.From]), T: simple.Node(g.ids[e.To])})
	}
	return ordered{copied}, blocks
}

// ordered lists nodes by their IDs, so that an algorithm gives the same answer each time.
type ordered struct{ gonum.Directed }

func (o ordered) Nodes() gonum.Nodes          { return byID(o.Directed.Nodes()) }
func (o ordered) From(node int64) gonum.Nodes { return byID(o.Directed.From(node)) }
func (o ordered) To(node int64) gonum.Nodes   { return byID(o.Directed.To(node)) }

func byID(nodes gonum.Nodes) gonum.Nodes {
	all := gonum.NodesOf(nodes)
	slices.SortFunc(all, func(a, b gonum.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	return iterator.NewOrderedNodes(all)
}
