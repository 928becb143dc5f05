package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// FirstStage returns the managed resources that a block's count or for_each is
// computed from. When the engine cannot know the block's instances until
// apply, applying these first makes them known.
func FirstStage(config *graph.Graph, block target.Block) target.Set {
	pending := slices.DeleteFunc(slices.Collect(config.Dependencies(block)), func(e graph.Edge) bool {
		return e.Argument != "count" && e.Argument != "for_each" && e.Argument != "lifecycle.enabled"
	})
	var first []target.Address
	for seen := map[target.Block]bool{}; len(pending) > 0; pending = pending[1:] {
		switch at := pending[0].To; {
		case at.Kind() == target.Resource:
			first = append(first, addressOf(at))
		case !seen[at]:
			seen[at] = true
			pending = slices.AppendSeq(pending, config.Dependencies(at))
		}
	}
	return target.NewSet(first...)
}
