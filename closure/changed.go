package closure

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// selectChanged selects all that could have a change in the full plan, drift aside.
func (b *builder) selectChanged() {
	sources := map[target.Block]*trail{}
	certain := func(address target.Address, cause Cause) {
		b.addWrite(seed{address: address, cause: cause})
		for _, block := range b.blocksIn(address) {
			sources[block] = nil
		}
		if e, ok := b.containment(address.Block()); ok {
			sources[e.From] = &trail{e, nil}
		}
	}
	for _, block := range b.request.Changed.Blocks {
		node, declared := b.graph.Node(block)
		switch address, _ := block.Address(); {
		case !declared || node.InCheck:
		case isStored(block):
			certain(address, Changed)
		default:
			sources[block] = nil
			b.selectIfChanging(node, Changed, nil)
		}
	}
	b.selectPending(certain)
	spread := func() {
		for e := range b.graph.Downstream(slices.SortedFunc(maps.Keys(sources), target.Block.Compare)...) {
			sources[e.From] = &trail{e, sources[e.To]}
			node, _ := b.graph.Node(e.From)
			b.selectIfChanging(node, Dependent, sources[e.From])
		}
	}
	spread()
	// A plan can show changes that no edit explains, in what is missing or has drifted.
	for address := range b.learned.mutated.All() {
		if _, known := sources[address.Block()]; !known {
			sources[address.Block()] = nil
		}
	}
	spread()
	b.selectMissing()
}

// selectIfChanging plans a block that may turn out not to change. Once a plan has
// shown that it does not, it is only read.
func (b *builder) selectIfChanging(node graph.Node, cause Cause, t *trail) {
	switch address, _ := node.Block.Address(); {
	case node.InCheck:
	case isRootOutput(node.Block):
		b.addBlock(node.Block, cause, t)
	case !isStored(node.Block):
	case b.learned.planned && !b.learned.mutated.Overlaps(address) && b.model != nil:
		b.addRead(seed{address: address, cause: cause, trail: t})
	case b.learned.planned && !b.learned.mutated.Overlaps(address):
		b.addBlock(node.Block, cause, t)
	default:
		b.addWrite(seed{address: address, cause: cause, trail: t})
	}
}

// selectPending selects what the state shows to be out of step with the configuration.
func (b *builder) selectPending(certain func(target.Address, Cause)) {
	b.selectLeftBehind(certain)
	for resource := range b.request.State.Resources(target.Address{}) {
		node, declared := b.graph.Node(resource.Block())
		if !declared || resource.Kind() != target.Resource {
			continue
		}
		for object := range b.request.State.Objects(resource) {
			if id := object.ID(); object.Tainted() || id.Deposed != "" || !fits(id.Address.Last().Key, node.Repetition) {
				certain(resource.Unkeyed(), Pending)
				break
			}
		}
	}
}

// selectLeftBehind selects what the state has under a name that has moved, or that is no longer declared.
func (b *builder) selectLeftBehind(certain func(target.Address, Cause)) {
	for _, m := range b.moves {
		if m.pending {
			certain(m.from.Unkeyed(), Pending)
			certain(m.to.Unkeyed(), Pending)
		}
	}
	for resource := range b.request.State.Resources(target.Address{}) {
		if !b.declares(resource.Block()) {
			certain(resource.Unkeyed(), Pending)
		}
	}
	for name := range b.request.State.Outputs() {
		if !b.declares(target.NewBlock(target.Address{}, target.Output, name)) {
			b.outputs = append(b.outputs, name)
		}
	}
}

// selectMissing plans what the state lacks. Much of that has a count of zero,
// so its dependents wait until a plan shows that it changes.
func (b *builder) selectMissing() {
	for node := range b.graph.Nodes(target.Resource) {
		if address, _ := node.Block.Address(); !b.inState(address) {
			b.selectIfChanging(node, Pending, nil)
		}
	}
	for node := range b.graph.Nodes(target.Import) {
		to := node.To.In(node.Block.Module())
		if resource, declared := b.graph.Node(to.Block()); declared && (node.Repetition == graph.ForEach || !b.inState(to)) {
			b.selectIfChanging(resource, Pending, nil)
		}
	}
	stored := slices.Sorted(b.request.State.Outputs())
	for node := range b.graph.Nodes(target.Output) {
		if _, found := slices.BinarySearch(stored, node.Block.Name()); !found {
			b.selectIfChanging(node, Pending, nil)
		}
	}
}

// fits reports whether a block that repeats in that way can have the key.
func fits(key target.Key, repetition graph.Repetition) bool {
	_, isIndex := key.AsInt()
	_, isName := key.AsString()
	return isIndex == (repetition == graph.Count) && isName == (repetition == graph.ForEach)
}
