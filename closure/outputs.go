package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// addOutputs takes each root output that reads some resource, and none outside the slice.
func (b *builder) addOutputs() {
	reach := map[target.Block]ancestry{}
	var outputs []target.Block
	for node := range b.graph.Nodes(target.Output) {
		if isRootOutput(node.Block) && b.ancestryOf(node.Block, reach) == inside {
			outputs = append(outputs, node.Block)
		}
	}
	if b.byInstance && len(outputs) > 0 {
		held := target.NewSet(slices.Concat(b.writes, b.neededSelectors())...)
		outputs = b.model.Showable(outputs, slices.Collect(b.Blocks()), held)
	}
	for _, output := range outputs {
		b.addBlock(output, Dependent, nil)
	}
	// Unlike followDependencies, this leaves the resources that an output reads as narrow as they are.
	for len(b.unfollowed) > 0 {
		for e := range b.graph.Dependencies(b.nextUnfollowed()) {
			if !isStored(e.To) {
				b.addDependency(e)
			}
		}
	}
}

// ancestry says where the resources that a block reads are.
type ancestry uint8

const (
	none ancestry = iota + 1
	inside
	outside
)

func (b *builder) ancestryOf(start target.Block, known map[target.Block]ancestry) ancestry {
	// A block stays on the stack until all its dependencies are known.
	expanded := map[target.Block]bool{}
	for stack := []target.Block{start}; len(stack) > 0; {
		block, result, height := stack[len(stack)-1], none, len(stack)
		for e := range b.graph.Dependencies(block) {
			if e.To.Kind().IsResource() && known[e.To] == 0 {
				known[e.To] = outside
				if b.members[e.To] != nil && !b.excluded.Overlaps(addressOf(e.To)) {
					known[e.To] = inside
				}
			}
			result = max(result, known[e.To])
			if result == outside {
				stack = stack[:height]
				break
			}
			if known[e.To] == 0 && !expanded[e.To] {
				stack = append(stack, e.To)
			}
		}
		expanded[block] = true
		if len(stack) == height {
			known[block], stack = result, stack[:height-1]
		}
	}
	return known[start]
}
