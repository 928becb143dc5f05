package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/target"
)

// pending returns where the state is out of step with the declared resources. Without values no
// keys are known, so it names whole blocks, and takes one without objects as missing.
func (b *builder) pending() instances.Pending {
	if b.model != nil {
		return b.model.Pending()
	}
	var pending instances.Pending
	for node := range b.graph.Nodes(target.Resource) {
		address, _ := node.Block.Address()
		if !b.inState(address) || b.mayImport(node.Block) {
			pending.Missing = append(pending.Missing, address)
		}
		for object := range b.request.State.Objects(address) {
			if id := object.ID(); object.Tainted() || id.Deposed != "" || !fits(id.Address.Last().Key, node.Repetition) {
				pending.Unsettled = append(pending.Unsettled, address)
				break
			}
		}
	}
	stored := slices.Sorted(b.request.State.Outputs())
	for node := range b.graph.Nodes(target.Output) {
		if _, found := slices.BinarySearch(stored, node.Block.Name()); !found && isRootOutput(node.Block) {
			pending.Outputs = append(pending.Outputs, node.Block.Name())
		}
	}
	return pending
}

func (b *builder) mayImport(resource target.Block) bool {
	for e := range b.graph.Dependencies(resource) {
		node, _ := b.graph.Node(e.To)
		if e.To.Kind() == target.Import && (node.Repetition == graph.ForEach || !b.inState(node.To.In(e.To.Module()))) {
			return true
		}
	}
	return false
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

// fits reports whether a block that repeats in that way can have the key.
func fits(key target.Key, repetition graph.Repetition) bool {
	_, isIndex := key.AsInt()
	_, isName := key.AsString()
	return isIndex == (repetition == graph.Count) && isName == (repetition == graph.ForEach)
}
