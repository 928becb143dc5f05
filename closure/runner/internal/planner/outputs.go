package planner

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// withOutputs drops the root outputs that are not named, and the values that only they read.
func withOutputs(g *graph.Graph, blocks []target.Block, names []string) []target.Block {
	dropped := map[target.Block]bool{}
	for _, b := range blocks {
		if b.Kind() != target.Output || !b.Module().IsRoot() || slices.Contains(names, b.Name()) {
			continue
		}
		dropped[b] = true
		for e := range g.Upstream(b) {
			dropped[e.To] = e.To.Kind() == target.Local || e.To.Kind() == target.Output || e.To.Kind() == target.Variable
		}
	}
	needed := slices.DeleteFunc(slices.Clone(blocks), func(b target.Block) bool { return dropped[b] })
	for i := 0; i < len(needed); i++ {
		for e := range g.Dependencies(needed[i]) {
			if dropped[e.To] {
				dropped[e.To], needed = false, append(needed, e.To)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(blocks), func(b target.Block) bool { return dropped[b] })
}
