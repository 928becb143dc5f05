package stack

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/target"
)

// effect is what a difference does to one root.
type effect struct {
	// everything is set if no block can be ruled out.
	everything *Reason
	// seeds holds the changed blocks whose dependents have not been followed yet.
	seeds    []target.Block
	reasons  map[target.Block]Reason
	removed  []target.Block
	volatile []target.Block
	// outside holds the seeds whose cause is not in the root's own files.
	outside []target.Block
	// changedOutputs holds the outputs that may change, and those that are gone.
	changedOutputs map[string]bool
	// validated holds the variables whose new value may fail the plan.
	validated []target.Block
	// usedFiles holds the changed files that are a reason for something.
	usedFiles []string
	// hasWork says that a plan of the root may show something.
	hasWork bool
	// stage and after are as in an [AffectedRoot].
	stage int
	after []string
}

func (r *root) affectAll(reason Reason) (isNews bool) {
	if r.everything != nil {
		return false
	}
	r.everything, r.hasWork = &reason, true
	return true
}

func (r *root) seed(block target.Block, reason Reason) (isNews bool) {
	if reason.Cause == tfconfig.Volatile {
		r.volatile = append(r.volatile, block)
		return false
	}
	if _, known := r.reasons[block]; known {
		return false
	}
	reason.Origin = block
	r.reach(block, reason)
	r.seeds = append(r.seeds, block)
	return true
}

// reach records that a block may change.
func (r *root) reach(block target.Block, reason Reason) {
	r.reasons[block] = reason
	if isRootOutput(block) {
		r.changeOutput(block.Name())
	}
}

func (r *root) changeOutput(name string) { r.changedOutputs[name], r.hasWork = true, true }

func isRootOutput(b target.Block) bool { return b.Kind() == target.Output && b.Module().IsRoot() }

// remove records the blocks that are gone. A call counts only if nothing in it is listed, as when it was not installed.
func (r *root) remove(blocks []target.Block) {
	hadBlocks := map[string]bool{}
	for _, b := range blocks {
		hadBlocks[b.Module().String()] = true
	}
	for _, b := range blocks {
		switch {
		case isRootOutput(b):
			r.outputs[b.Name()] = true
			r.changeOutput(b.Name())
			r.removed = append(r.removed, b)
		case b.Kind() == target.Resource, b.Kind() == target.Data, b.Kind() == target.Module && !hadBlocks[b.String()]:
			r.removed, r.hasWork = append(r.removed, b), true
		}
	}
	slices.SortFunc(r.removed, target.Block.Compare)
}

// spreadWithin follows the seeds to all that depends on them in their root.
func (a *analysis) spreadWithin(r *root) {
	seeds := r.seeds
	r.seeds = nil
	for _, block := range seeds {
		node, _ := r.graph.Node(block)
		reason := r.reasons[block]
		reason.Range = a.shownRange(r.view.locate(node.Range))
		r.reasons[block] = reason
		r.hasWork = r.hasWork || r.showsInPlan(node)
	}
	for edge := range r.graph.Downstream(seeds...) {
		if _, known := r.reasons[edge.From]; !known {
			node, _ := r.graph.Node(edge.From)
			r.reach(edge.From, r.reasons[edge.To])
			r.hasWork = r.hasWork || r.showsInPlan(node)
		}
	}
}

// spread follows changes within roots and along links until nothing is new. A change only ever adds, so a cycle ends too.
func (a *analysis) spread() {
	queued := map[*root]bool{}
	for pending := slices.Clone(a.roots); len(pending) > 0; pending = pending[1:] {
		source := pending[0]
		queued[source] = false
		a.spreadWithin(source)
		for _, l := range source.readBy {
			if l.carry() && !queued[l.reader] {
				queued[l.reader] = true
				pending = append(pending, l.reader)
			}
		}
	}
}

// carry passes a change of the source on to the reader, and reports whether that has learned anything.
func (l *link) carry() (isNews bool) {
	output, isChanged := l.changedOutput()
	if l.carried || !isChanged || !l.passesChanges() {
		return false
	}
	l.carried = true
	reason := Reason{Cause: Upstream, Root: l.Source, Output: output, Uncertain: l.Uncertain}
	if l.Everything || l.reader.graph == nil {
		reason.Range = l.Range
		return l.reader.affectAll(reason)
	}
	if l.reader.isOpaque() { // the module that we cannot see may use these blocks
		isNews = l.reader.affectAll(reason)
	}
	l.reader.outside = append(l.reader.outside, l.Blocks...)
	for _, block := range l.Blocks {
		isNews = l.reader.seed(block, reason) || isNews
	}
	return isNews
}

func (l *link) passesChanges() bool { return !l.reader.deleted && (l.Everything || len(l.Blocks) > 0) }

// changedOutput reports whether what the link reads may change, and names the output if it can.
func (l *link) changedOutput() (string, bool) {
	source := l.source
	switch {
	case source.everything != nil, l.Output != "":
		return l.Output, source.everything != nil || source.changedOutputs[l.Output]
	case len(source.changedOutputs) > 0:
		return slices.Min(slices.Collect(maps.Keys(source.changedOutputs))), true
	}
	return "", l.Kind == Declared && source.hasWork
}
