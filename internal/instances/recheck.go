package instances

import (
	"slices"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// recheck settles a doubt about an argument, such as a path that comes from another
// resource, by evaluating both trees with the state's values. Those hold as long as
// their objects do not change, and if one does, what reads it is selected anyway.
type recheck struct{ older, newer *eval.Scope }

func newRecheck(older, newer values.Source, st State) *recheck {
	recorded := newStored(st).attributesOf
	older.Inputs.Recorded, newer.Inputs.Recorded = recorded, recorded
	return &recheck{older: older.Root(), newer: newer.Root()}
}

// clears reports whether the argument at that position is the same in both trees, beyond doubt.
func (r *recheck) clears(block target.Block, p place, position int) bool {
	if r == nil {
		return false
	}
	digests := func(root *eval.Scope) []eval.Digest {
		var all []eval.Digest
		for _, at := range surveyOf(root, p.block.Scope().Address(), block, p.key).places {
			if arguments := at.block.Instance(at.key).Arguments; position < len(arguments) {
				all = append(all, root.Digest(arguments[position].Value))
			}
		}
		return all
	}
	isSame := func(before, after eval.Digest) bool { return before.Sum == after.Sum && after.Doubt == "" }
	return slices.EqualFunc(digests(r.older), digests(r.newer), isSame)
}
