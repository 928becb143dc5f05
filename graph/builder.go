package graph

import (
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/target"
)

// Builder makes a [Graph]. The zero Builder is ready to use.
type Builder struct {
	g       Graph
	wordIDs map[string]id
}

// Grow makes room for that many more nodes and edges. It exists only for speed.
func (b *Builder) Grow(nodes, edges int) {
	b.g.nodes = slices.Grow(b.g.nodes, max(nodes, 0))
	b.g.links = slices.Grow(b.g.links, max(edges, 0))
	if b.g.ids == nil {
		b.g.ids, b.wordIDs = make(map[target.Block]id, max(nodes, 0)), map[string]id{}
	}
}

// Add adds a node, or replaces the one for the same block.
func (b *Builder) Add(node Node) {
	at := b.ensure(node.Block)
	b.g.nodes[at] = node
}

// Connect adds an edge, and a bare node for an end that has none.
// An edge from a block to itself is ignored.
func (b *Builder) Connect(e Edge) {
	from, to := b.ensure(e.From), b.ensure(e.To)
	if from == to {
		return
	}
	b.g.links = append(b.g.links, link{
		from, to, b.word(string(e.Kind)), b.word(e.Range.File), b.word(e.Argument), b.word(e.Watches),
		int32(e.Range.Line), int32(e.Range.Column), int32(e.Range.EndLine),
	})
}

func (b *Builder) ensure(block target.Block) id {
	if b.g.ids == nil {
		b.Grow(1, 0)
	}
	node, known := b.g.ids[block]
	if !known {
		node = id(len(b.g.nodes))
		b.g.ids[block] = node
		b.g.nodes = append(b.g.nodes, Node{Block: block})
	}
	return node
}

func (b *Builder) word(text string) id {
	word, ok := b.wordIDs[text]
	if !ok {
		word = id(len(b.g.words))
		b.wordIDs[text] = word
		b.g.words = append(b.g.words, text)
	}
	return word
}

// Graph returns the graph and leaves the builder empty.
func (b *Builder) Graph() *Graph {
	g := new(b.g)
	*b = Builder{}
	for i := range g.nodes {
		kind := g.nodes[i].Block.Kind()
		g.byKind[kind] = append(g.byKind[kind], id(i))
	}
	g.out, g.in = make([][]id, len(g.nodes)), make([][]id, len(g.nodes))
	for i, l := range g.links {
		g.out[l.from] = append(g.out[l.from], id(i))
		g.in[l.to] = append(g.in[l.to], id(i))
	}
	g.trigger = id(slices.Index(g.words, string(Trigger)))
	g.markLoops()
	g.cycles = sync.OnceValue(g.findCycles)
	g.spreads = sync.OnceValue(g.spreadCreateBeforeDestroy)
	return g
}
