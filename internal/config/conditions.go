package config

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// IsCondition reports whether a nested block of that type stops a plan when its condition is false.
func IsCondition(blockType string) bool {
	return blockType == "validation" || blockType == "precondition" || blockType == "postcondition"
}

// WithConditions returns, in order, the blocks that have a validation, a precondition or a postcondition.
// What is in a check block only ever warns, and is left out.
func (t *Tree) WithConditions() []target.Block {
	var blocks []target.Block
	byModule := map[*Module][]*Block{}
	for _, call := range t.Calls {
		found, searched := byModule[call.Module]
		if !searched {
			found = slices.DeleteFunc(slices.Clone(call.Module.blocks), func(b *Block) bool { return !slices.ContainsFunc(b.Parts, b.isCondition) })
			byModule[call.Module] = found
		}
		for _, b := range found {
			blocks = append(blocks, b.in(call.Address))
		}
	}
	slices.SortFunc(blocks, target.Block.Compare)
	return blocks
}

func (b *Block) isCondition(p summary.Part) bool {
	name, inLifecycle := strings.CutPrefix(p.Name, "lifecycle.")
	isPlace := inLifecycle && b.Kind.IsResource() && !b.InCheck || b.Kind == target.Variable || b.Kind == target.Output
	return isPlace && IsCondition(name)
}

// ConditionsDigest stands for the text of a block's conditions.
func (b *Block) ConditionsDigest() summary.Digest {
	d := summary.EmptyDigest
	for _, p := range b.Parts {
		if b.isCondition(p) {
			d = d.Mix(p.Digest)
		}
	}
	return d
}
