package closure

import (
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// FirstStage returns the managed resources that a block's count or for_each is
// computed from. When the engine cannot know the block's instances until
// apply, applying these first makes them known.
func FirstStage(config *graph.Graph, block target.Block) target.Set {
	var pending []target.Block
	for e := range config.Dependencies(block) {
		if e.Argument == "count" || e.Argument == "for_each" || e.Argument == "lifecycle.enabled" {
			pending = append(pending, e.To)
		}
	}
	var first []target.Address
	for seen := map[target.Block]bool{}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		if at.Kind() == target.Resource {
			first = append(first, addressOf(at))
			continue
		}
		for e := range config.Dependencies(at) {
			pending = append(pending, e.To)
		}
	}
	return target.NewSet(first...)
}
