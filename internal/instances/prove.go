package instances

import (
	"cmp"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// Showing is what one plan has shown.
type Showing struct {
	Facts
	// Unchanged holds the managed instances and the root outputs that it lists without a change.
	// It also has the instances of check blocks that it has evaluated, and is true for those that have passed.
	Unchanged map[Subject]bool
	// Changing selects what it changes, moves or defers, and Drifted what it has found to differ from the state.
	Changing, Drifted target.Set
	// Planned selects what it has planned in full, where keys are not known too.
	Planned target.Set
	// Blocks are those of its slice, or nil for the whole configuration.
	Blocks []target.Block
	// Refutes says that it only refreshes, and so proves nothing.
	Refutes bool
	// SeeksDrift makes drift a refutation, and its absence a verdict of its own.
	SeeksDrift bool
	// SkipsRefresh says that it may not have looked at the real objects.
	SkipsRefresh bool
}

// Prove returns the verdicts of a plan that has succeeded.
func (m *Model) Prove(shown Showing) map[Key]Verdict {
	edits := m.Edits()
	m.mu.Lock()
	defer m.mu.Unlock()
	n := notary{keyer: m.newKeyer(shown.Facts, shown.Changing), shown: shown, verdicts: map[Key]Verdict{}}
	if shown.Blocks == nil {
		n.proveAll()
	} else {
		n.proveSlice(cmp.Or(edits, &Edits{}))
	}
	n.proveChecks()
	if key, ok := n.keyOf(Subject{IsText: true}, m.inputsOfRoot(), eval.Sum{}); ok && !shown.Refutes {
		n.verdicts[key] = Unchanged
	}
	return n.verdicts
}

type notary struct {
	*keyer
	shown    Showing
	verdicts map[Key]Verdict
}

func (n notary) proveAll() {
	for _, block := range n.inOrder() {
		sites := n.subjectsOf(block)
		if n.isSubject(block) {
			n.proveText(block)
		}
		for _, at := range sites {
			n.prove(at)
		}
	}
}

// proveSlice takes only those values and declarations that the slice was made to check, since it may have the others only in part.
func (n notary) proveSlice(edits *Edits) {
	resources := newSliceBlocks(n.shown.Blocks)
	for selector := range n.shown.Planned.All() {
		for _, address := range resources.resourcesIn(selector) {
			for _, at := range surveyAt(n.root, address).sites {
				n.prove(at)
			}
		}
	}
	for _, block := range n.shown.Blocks {
		if isRootOutput(block) {
			n.prove(site{block: block, scope: n.root})
		}
		if edits.IsPiece && (isStored(block) || isNamedValue(block) || block.Kind() == target.Module || block.Kind() == target.Provider) {
			n.proveText(block)
		}
	}
	for _, value := range edits.Values {
		for _, at := range surveyOf(n.root, value.At, value.Block).sites {
			n.prove(at)
		}
	}
	for _, block := range edits.Texts {
		n.proveText(block)
	}
}

func (n notary) proveText(block target.Block) {
	n.inOrder()
	hasInstances := n.digests.hasInstances.Get(block, func() bool { return len(n.subjectsOf(block)) > 0 })
	if key, ok := n.keyOf(Subject{Block: block, IsText: true}, n.inputsOfText(block, hasInstances), eval.Sum{}); ok && !n.shown.Refutes {
		n.verdicts[key] = Unchanged
	}
}

func (n notary) prove(at site) {
	if verdict := n.verdictOn(at); verdict == Refuted || verdict != 0 && !n.shown.Refutes {
		if key, ok := n.keyAt(at); ok {
			n.verdicts[key] = verdict
		}
		if verdict == Refuted && !at.scope.Address().IsRoot() {
			n.verdicts[n.markOf(at.address())] = Refuted
		}
	}
}

func (n notary) verdictOn(at site) Verdict {
	subject, shown := at.subject(), n.shown
	switch kind := at.block.Kind(); {
	case isRootOutput(at.block):
		if shown.Unchanged[subject] {
			return Unchanged
		}
	case isEvaluated(at.block):
		if !n.inputsAt(at).isEvident {
			return Unchanged
		}
	case kind == target.Data:
		if n.hasRead(at) && !shown.Changing.Overlaps(subject.At) {
			return Unchanged
		}
	case shown.Changing.Overlaps(subject.At), shown.SeeksDrift && shown.Drifted.Overlaps(subject.At):
		return Refuted
	case !shown.Unchanged[subject] && (!at.isOpen() || !shown.Planned.Contains(subject.At)):
	case n.evidence == nil && shown.Blocks != nil && shown.Drifted.Overlaps(subject.At): // its readers have not been looked at
	case shown.SeeksDrift:
		return Undrifted
	case shown.SkipsRefresh:
		return Unrefreshed
	default:
		return Unchanged
	}
	return 0
}
