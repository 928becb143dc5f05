// Package graph holds an immutable graph of blocks, with typed edges that know
// where they were written. An edge points from a block to what it depends on.
//
// Package tfconfig builds one from a configuration, and package state from the
// dependencies that a state records. No algorithm here recurses, so a graph
// may be arbitrarily deep.
package graph

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/target"
)

// Repetition says how a resource or a module call makes its instances.
type Repetition string

// The kinds of repetition.
const (
	Single  Repetition = ""
	Count   Repetition = "count"
	ForEach Repetition = "for_each"
)

// Node is a block and what its declaration says.
type Node struct {
	Block target.Block `json:"block"`
	// Range is zero for what is implied, such as a provider without a block.
	Range diag.Range `json:"range,omitzero"`

	Repetition Repetition `json:"repetition,omitempty"`
	// CreateBeforeDestroy is as declared; see [Graph.CreateBeforeDestroy].
	CreateBeforeDestroy bool `json:"create_before_destroy,omitempty"`
	PreventDestroy      bool `json:"prevent_destroy,omitempty"`
	// InCheck marks a data source that is scoped to a check block.
	InCheck bool `json:"in_check,omitempty"`
	// MovesWithCount says that adding or removing count moves the first instance,
	// without a moved block. That holds for resources and data sources, and in OpenTofu for module calls.
	MovesWithCount bool `json:"moves_with_count,omitempty"`

	// Opaque marks a block whose content is not known: a call of a module that is not
	// installed, or what Terragrunt would generate. See [Graph.Partial].
	Opaque bool `json:"opaque,omitempty"`

	// Source and Version are those of a module call, as written but without
	// credentials. They are empty where they are computed.
	Source  string `json:"source,omitempty"`
	Version string `json:"version,omitempty"`
	// Provider is a provider node's source without its host, as in hashicorp/aws.
	Provider string `json:"provider,omitempty"`
	// From and To are the ends of a moved block. A removed block has only From,
	// and an import block only To. They are relative to the block's module.
	From target.Address `json:"from,omitzero"`
	To   target.Address `json:"to,omitzero"`
}

// EdgeKind says why one block depends on another. Later releases may add kinds.
type EdgeKind string

// The kinds of edge.
const (
	Reference          EdgeKind = "reference"
	DependsOn          EdgeKind = "depends_on"
	ReplaceTriggeredBy EdgeKind = "replace_triggered_by"
	Provider           EdgeKind = "provider"
	State              EdgeKind = "state"
	// Module joins a block to the call of its module, and a module's contents to its blocks.
	Module EdgeKind = "module"
	// Trigger joins a resource to an action that it triggers. The action may
	// read the resource, so this kind sets no order and closes no cycle.
	Trigger EdgeKind = "trigger"
)

// Edge says that From depends on To.
type Edge struct {
	From  target.Block `json:"from"`
	To    target.Block `json:"to"`
	Kind  EdgeKind     `json:"kind"`
	Range diag.Range   `json:"range,omitzero"`
	// Argument is the top-level argument or nested block of From that holds the
	// reference, such as "subnet_id" or "lifecycle.precondition".
	Argument string `json:"argument,omitempty"`
	// Watches is, on a [ReplaceTriggeredBy] edge, the top-level attribute of To
	// that must change to fire the trigger. If it is empty, any change does.
	Watches string `json:"watches,omitempty"`
}

// String returns the edge with its kind and place.
func (e Edge) String() string {
	if e.Range.IsZero() {
		return fmt.Sprintf("%s -> %s (%s)", e.From, e.To, e.Kind)
	}
	return fmt.Sprintf("%s -> %s (%s, %s)", e.From, e.To, e.Kind, e.Range)
}

type id = int32

// link is an Edge in a quarter of the space.
type link struct {
	from, to                      id
	kind, file, argument, watches id // indexes into Graph.words
	line, column, endLine         int32
}

// Graph is safe for concurrent use. A nil Graph is empty.
type Graph struct {
	heldLocator

	nodes   []Node
	ids     map[target.Block]id
	byKind  [256][]id
	words   []string
	trigger id // the word for that kind of edge, if any
	links   []link
	out, in [][]id // for each node, the indexes of its links

	loops   []id // in a partial graph, the component of each node
	cycles  func() []Cycle
	spreads func() []id
}

// heldLocator finds where a block sets an argument. Only the graph of a whole configuration has one.
type heldLocator = opaque.Box[func(block target.Block, name string) diag.Range]

// size returns the number of nodes.
func (g *Graph) size() int {
	if g == nil {
		return 0
	}
	return len(g.nodes)
}

func (g *Graph) idOf(block target.Block) (id, bool) {
	if g.size() == 0 {
		return 0, false
	}
	node, ok := g.ids[block]
	return node, ok
}

// Node returns the node for block.
func (g *Graph) Node(block target.Block) (Node, bool) {
	node, ok := g.idOf(block)
	if !ok {
		return Node{}, false
	}
	return g.nodes[node], true
}

// Nodes yields the nodes of the given kinds, or all nodes, in a fixed order.
func (g *Graph) Nodes(kinds ...target.Kind) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if g.size() == 0 {
			return
		}
		if len(kinds) == 0 {
			slices.Values(g.nodes)(yield)
		}
		for _, kind := range kinds {
			for _, node := range g.byKind[kind] {
				if !yield(g.nodes[node]) {
					return
				}
			}
		}
	}
}

// Edges yields every edge in a fixed order.
func (g *Graph) Edges() iter.Seq[Edge] {
	if g.size() == 0 {
		return g.edges(nil)
	}
	return g.edges(slices.Concat(g.out...))
}

// Dependencies yields the edges from block to what it depends on directly.
func (g *Graph) Dependencies(block target.Block) iter.Seq[Edge] {
	if node, ok := g.idOf(block); ok {
		return g.edges(g.out[node])
	}
	return g.edges(nil)
}

// Dependents yields the edges to block from what depends on it directly.
func (g *Graph) Dependents(block target.Block) iter.Seq[Edge] {
	if node, ok := g.idOf(block); ok {
		return g.edges(g.in[node])
	}
	return g.edges(nil)
}

func (g *Graph) edges(links []id) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for _, l := range links {
			if !yield(g.edge(l)) {
				return
			}
		}
	}
}

func (g *Graph) edge(index id) Edge {
	l := g.links[index]
	return Edge{
		From: g.nodes[l.from].Block, To: g.nodes[l.to].Block, Kind: EdgeKind(g.words[l.kind]), Argument: g.words[l.argument],
		Watches: g.words[l.watches],
		Range:   diag.Range{File: g.words[l.file], Line: int(l.line), Column: int(l.column), EndLine: int(l.endLine)},
	}
}

// orders reports whether the link makes one end wait for the other.
func (g *Graph) orders(l link) bool { return l.kind != g.trigger && !g.isAssumedLoop(l) }
