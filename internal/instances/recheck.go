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
type recheck struct {
	older, newer *eval.Scope
	edits        eval.Edits
}

func newRecheck(older, newer values.Source, st State) *recheck {
	recorded := newStored(st).attributesOf
	older.Inputs.Recorded, newer.Inputs.Recorded = recorded, recorded
	return &recheck{older: older.Root(), newer: newer.Root(), edits: newer.Inputs.Edits}
}

// doubtAbout returns what is left of a doubt about the argument at a position: "" if the
// argument is the same in both trees, and else the changed file if that can be told.
func (r *recheck) doubtAbout(block target.Block, p place, position int, doubt string) string {
	if r == nil {
		return doubt
	}
	before, _ := argumentAt(r.older, block, p, position)
	after, files := argumentAt(r.newer, block, p, position)
	isSame := func(before, after eval.Digest) bool { return before.Sum == after.Sum && after.Doubt == "" }
	if slices.EqualFunc(before, after, isSame) {
		return ""
	}
	for _, file := range files {
		if changed := r.edits.Named(file, false); changed != "" {
			return changed
		}
	}
	return doubt
}

// argumentAt returns an argument's digest in each instance that a place stands for, and the files that those read.
func argumentAt(root *eval.Scope, block target.Block, p place, position int) (digests []eval.Digest, files []string) {
	for _, at := range surveyOf(root, p.block.Scope().Address(), block, p.key).places {
		instance := at.block.Instance(at.key)
		if position < len(instance.Arguments) {
			digests = append(digests, root.Digest(instance.Arguments[position].Value))
		}
		files = append(files, instance.Files...)
	}
	return digests, files
}
