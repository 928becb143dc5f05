package graph

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/target"
)

// Subgraph returns the blocks that keep accepts, and the edges among them.
func (g *Graph) Subgraph(keep func(target.Block) bool) *Graph {
	var b Builder
	for node := range g.Nodes() {
		if keep(node.Block) {
			b.Add(node)
		}
	}
	for e := range g.Edges() {
		if keep(e.From) && keep(e.To) {
			b.Connect(e)
		}
	}
	return b.Graph()
}

// WriteDOT writes the graph for Graphviz.
func (g *Graph) WriteDOT(w io.Writer) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	return g.render(w, notation{
		header: "digraph {\n  rankdir=RL\n  node [shape=box]\n", footer: "}\n",
		node: "  n%d [label=\"%s\"]\n", edge: "  n%d -> n%d\n", labelled: "  n%d -> n%d [label=\"%s\"]\n",
		escape: func(text string) string { return escape.Replace(quote.Line(text)) },
	})
}

// WriteMermaid writes the graph as a Mermaid flowchart.
func (g *Graph) WriteMermaid(w io.Writer) error {
	return g.render(w, notation{
		header: "flowchart RL\n",
		node:   "  n%d[\"%s\"]\n", edge: "  n%d --> n%d\n", labelled: "  n%[1]d -->|\"%[3]s\"| n%[2]d\n",
		escape: quote.Mermaid,
	})
}

type notation struct {
	header, footer, node, edge, labelled string
	escape                               func(string) string
}

func (g *Graph) render(w io.Writer, n notation) error {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, n.header)
	for i := range g.size() {
		fmt.Fprintf(out, n.node, i, n.escape(g.nodes[i].Block.String()))
	}
	for node := range id(g.size()) {
		drawn := map[[2]id]bool{}
		for _, index := range g.out[node] {
			l := g.links[index]
			switch kind := g.words[l.kind]; {
			case drawn[[2]id{l.to, l.kind}]:
			case kind == string(Reference):
				fmt.Fprintf(out, n.edge, l.from, l.to)
			default:
				fmt.Fprintf(out, n.labelled, l.from, l.to, n.escape(kind))
			}
			drawn[[2]id{l.to, l.kind}] = true
		}
	}
	fmt.Fprint(out, n.footer)
	return out.Flush()
}
