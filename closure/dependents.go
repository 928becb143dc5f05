package closure

import (
	"iter"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// dependent is a block that depends on a selector, directly or not.
type dependent struct {
	block target.Block
	// address is, for a resource, the instances that can be affected.
	address target.Address
	trail   *trail
	// unproven says that the instance counts only because a key is not known.
	unproven bool
}

// dependentBlocksOf yields what depends on the selectors. While a chain stays inside
// one module instance, so do the dependents. What the state alone knows to
// depend on a resource that is no longer declared is yielded too.
func (s *Scope) dependentBlocksOf(selectors target.Set) iter.Seq[dependent] {
	type place struct {
		block  target.Block
		module target.Address // the instance that the chain has not left
	}
	type visit struct {
		place
		trail *trail
	}
	return func(yield func(dependent) bool) {
		var queue []visit
		for selector := range selectors.All() {
			module := moduleInstanceOf(selector)
			for _, block := range s.blocksIn(selector) {
				queue = append(queue, visit{place: place{block, module}})
			}
			for resource := range s.request.State.Resources(selector) {
				if !s.declares(resource.Block()) {
					queue = append(queue, visit{place: place{resource.Block(), module}})
				}
			}
		}
		// A recorded dependency and a declared one mean different things, so neither hides the other.
		type arrival struct {
			place
			isRecorded bool
		}
		seen := map[arrival]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			at := queue[0]
			for e := range s.dependents(at.block) {
				next := place{e.From, at.module}
				for !staysIn(next.module.Unkeyed(), e) {
					next.module = moduleInstanceOf(next.module.Parent())
				}
				arrived := arrival{next, e.Kind == graph.State}
				if node, _ := s.graph.Node(e.From); seen[arrived] || node.InCheck || e.From.Kind() == target.Check {
					continue
				}
				seen[arrived] = true
				found := dependent{block: e.From, trail: &trail{e, at.trail}}
				if whole, ok := e.From.Address(); ok {
					found.address, _ = whole.Intersect(next.module)
				}
				queue = append(queue, visit{next, found.trail})
				if !yield(found) {
					return
				}
			}
		}
	}
}

// selectDependents selects what depends on the write set.
func (b *builder) selectDependents() {
	of := b.writeSet()
	var dependents []seed
	for found := range b.dependentsOf(of) {
		switch {
		case isRootOutput(found.block) && b.request.Excludes.Len() == 0:
			b.addBlock(found.block, Dependent, found.trail)
		case isStored(found.block) && !of.Contains(found.address) && !b.barred.Overlaps(found.address):
			dependents = append(dependents, seed{address: found.address, cause: Dependent, trail: found.trail})
		}
	}
	for _, found := range b.merged(dependents) {
		b.addWrite(found)
	}
}
