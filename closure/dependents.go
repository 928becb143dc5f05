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
	// module is the instance that its chain has not left.
	module target.Address
	// unproven says that the instance counts only because a key is not known.
	unproven bool
}

// dependentBlocksOf returns what depends on the selectors. While a chain stays inside
// one module instance, so do the dependents. What the state alone knows to
// depend on a resource that is no longer declared is among them.
func (s *Scope) dependentBlocksOf(selectors target.Set) []dependent {
	var queue []dependent
	for selector := range selectors.All() {
		blocks, module := s.blocksIn(selector), moduleInstanceOf(selector)
		for resource := range s.request.State.Resources(selector) {
			if !s.declares(resource.Block()) {
				blocks = append(blocks, resource.Block())
			}
		}
		for _, block := range blocks {
			queue = append(queue, dependent{block: block, module: module})
		}
	}
	starts := len(queue)
	seen := map[arrival]bool{}
	for i := 0; i < len(queue); i++ {
		for e := range s.dependents(queue[i].block) {
			next := arrival{e.From, queue[i].module, e.Kind == graph.State}
			for !staysIn(next.module.Unkeyed(), e) {
				next.module = moduleInstanceOf(next.module.Parent())
			}
			if node, _ := s.graph.Node(e.From); seen[next] || node.InCheck || e.From.Kind() == target.Check {
				continue
			}
			seen[next] = true
			found := dependent{block: e.From, trail: &trail{e, queue[i].trail}, module: next.module}
			if whole, ok := e.From.Address(); ok {
				found.address, _ = whole.Intersect(next.module)
			}
			queue = append(queue, found)
		}
	}
	return queue[starts:]
}

// arrival keeps a recorded dependency and a declared one apart. They mean different things, so neither hides the other.
type arrival struct {
	block      target.Block
	module     target.Address
	isRecorded bool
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
