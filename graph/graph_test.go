package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

func block(name string) target.Block {
	return target.NewBlock(target.Address{}, target.Resource, "r."+name)
}

func edge(from, to string, kind graph.EdgeKind, line int) graph.Edge {
	return graph.Edge{From: block(from), To: block(to), Kind: kind, Range: diag.Range{File: "main.tf", Line: line}}
}

func build(edges ...graph.Edge) *graph.Graph {
	var b graph.Builder
	for _, e := range edges {
		b.Connect(e)
	}
	return b.Graph()
}

func TestCycleIsAnOrderedLoopWithACut(t *testing.T) {
	g := build(edge("a", "b", graph.Reference, 1), edge("b", "c", graph.DependsOn, 2), edge("c", "a", graph.Reference, 3),
		edge("x", "y", graph.Trigger, 4), edge("y", "x", graph.Reference, 5))
	cycles := g.Cycles()
	require.Len(t, cycles, 1, "a trigger closes no cycle")
	assert.Equal(t, "r.a (main.tf:1) -> r.b (main.tf:2) -> r.c (main.tf:3) -> r.a", cycles[0].Loop.String())
	assert.Equal(t, 2, cycles[0].Cut.Range.Line)
	_, err := g.CreateOrder()
	assert.ErrorIs(t, err, diag.Cycle)
}

func TestCreateBeforeDestroySpreadsAndReverses(t *testing.T) {
	var b graph.Builder
	b.Add(graph.Node{Block: block("server"), CreateBeforeDestroy: true})
	b.Connect(edge("server", "image", graph.Reference, 1))
	b.Connect(edge("dns", "server", graph.Reference, 2))
	g := b.Graph()
	source, _ := g.CreateBeforeDestroy(block("image"))
	assert.Equal(t, block("server"), source)
	order, err := g.ReplaceOrder(block("image"), block("server"), block("dns"))
	require.NoError(t, err)
	assert.Equal(t, "[{r.dns true} {r.image false} {r.server false} {r.dns false} {r.server true} {r.image true}]", fmt.Sprint(order))
	destroy, err := g.DestroyOrder()
	require.NoError(t, err)
	assert.Equal(t, "[r.dns r.server r.image]", fmt.Sprint(destroy))
}

func TestAgreesWithGonumOnItsView(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		name := func() string { return fmt.Sprint("n", random.IntN(9)) }
		var edges []graph.Edge
		for range 12 {
			edges = append(edges, edge(name(), name(), graph.Reference, 1))
		}
		g := build(edges...)
		view, blocks := g.Directed()
		idOf := func(b target.Block) int64 { return int64(slices.Index(blocks, b)) }
		loops := 0
		for _, component := range topo.TarjanSCC(view) {
			loops += min(len(component)-1, 1)
		}
		require.Len(t, g.Cycles(), loops)

		from, to := edges[0].From, edges[1].To
		want, _ := path.DijkstraFrom(view.Node(idOf(from)), view).To(idOf(to))
		got, found := g.ShortestPath(from, to)
		require.Equal(t, len(want) > 0, found)
		require.Len(t, got, max(len(want)-1, 0))

		if order, err := g.CreateOrder(); err == nil {
			for e := range g.Edges() {
				require.Less(t, slices.Index(order, e.To), slices.Index(order, e.From))
			}
		}
	}
}

func TestRenderingKeepsNamesAsText(t *testing.T) {
	g := build(edge("a\"]\n<b>", "c", graph.DependsOn, 1))
	var dot, mermaid strings.Builder
	require.NoError(t, g.WriteDOT(&dot))
	require.NoError(t, g.WriteMermaid(&mermaid))
	assert.Contains(t, dot.String(), `n0 [label="r.a\"]\\n<b>"]`)
	assert.Contains(t, dot.String(), `n0 -> n1 [label="depends_on"]`)
	assert.Equal(t, "flowchart RL\n  n0[\"r.a#34;#93;#92;n#60;b#62;\"]\n  n1[\"r.c\"]\n  n0 -->|\"depends_on\"| n1\n", mermaid.String())
}

func TestNilGraphIsEmpty(t *testing.T) {
	var g *graph.Graph
	assert.Empty(t, slices.Collect(g.Upstream(block("a"))))
	assert.Empty(t, slices.Collect(g.Nodes()))
	assert.Empty(t, g.Cycles())
	view, _ := g.Directed()
	assert.Zero(t, view.Nodes().Len())
}

func ExampleGraph_ShortestPath() {
	g := build(edge("app", "subnet", graph.Reference, 9), edge("subnet", "vpc", graph.Reference, 4))
	chain, _ := g.ShortestPath(block("app"), block("vpc"))
	fmt.Println(chain)
	// Output: r.app (main.tf:9) -> r.subnet (main.tf:4) -> r.vpc
}
