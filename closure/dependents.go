package closure

import (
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

// dependentBlocksOf returns what depends on the selectors. While a chain stays inside
// one module instance, so do the dependents. What the state alone knows to
// depend on a resource that is no longer declared is among them.
func (s *Scope) dependentBlocksOf(selectors target.Set) []dependent {
	walk := &downstreamWalk{Scope: s, seen: map[arrival]bool{}}
	for selector := range selectors.All() {
		module := moduleInstanceOf(selector)
		for _, block := range s.blocksIn(selector) {
			walk.leave(dependent{block: block}, module)
		}
		for resource := range s.request.State.Resources(selector) {
			if !s.declares(resource.Block()) {
				walk.leave(dependent{block: resource.Block()}, module)
			}
		}
	}
	for i := 0; i < len(walk.found); i++ {
		walk.leave(walk.found[i], walk.modules[i])
	}
	return walk.found
}

// downstreamWalk is a breadth-first search, whose queue is its result.
type downstreamWalk struct {
	*Scope
	found   []dependent
	modules []target.Address // for each that is found, the instance that its chain has not left
	seen    map[arrival]bool
}

// arrival keeps a recorded dependency and a declared one apart. They mean different things, so neither hides the other.
type arrival struct {
	block      target.Block
	module     target.Address
	isRecorded bool
}

// leave follows the edges to the direct dependents of a block in one module instance.
func (w *downstreamWalk) leave(from dependent, module target.Address) {
	for e := range w.dependents(from.block) {
		next := arrival{e.From, module, e.Kind == graph.State}
		for !staysIn(next.module.Unkeyed(), e) {
			next.module = moduleInstanceOf(next.module.Parent())
		}
		if node, _ := w.graph.Node(e.From); w.seen[next] || node.InCheck || e.From.Kind() == target.Check {
			continue
		}
		w.seen[next] = true
		found := dependent{block: e.From, trail: &trail{e, from.trail}}
		if whole, ok := e.From.Address(); ok {
			found.address, _ = whole.Intersect(next.module)
		}
		w.found, w.modules = append(w.found, found), append(w.modules, next.module)
	}
}

// selectDependents selects what depends on the write set.
func (b *builder) selectDependents() {
	of := b.writeSet()
	var dependents []seed
	for _, found := range b.dependentsOf(of) {
		switch {
		case isRootOutput(found.block) && b.request.Excludes.Len() == 0:
			b.addBlock(found.block, Dependent, found.trail)
		case isStored(found.block) && !of.Contains(found.address) && !b.barred.Overlaps(found.address):
			dependents = append(dependents, seed{address: found.address, cause: Dependent, trail: found.trail})
		}
	}
	b.addWrite(b.merged(dependents)...)
}
