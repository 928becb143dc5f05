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
		address := addressOf(node.Block)
		if !b.inState(address) || b.mayImport(node.Block) {
			pending.Missing = append(pending.Missing, address)
		}
		for object := range b.request.State.Objects(address) {
			if id := object.ID(); object.Tainted() || id.Deposed != "" || !fits(id.Address.Last().Key, node.Repetition) {
				pending.Unsettled = append(pending.Unsettled, instances.Edit{Address: address})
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

// leftBehind returns what the state has under a name that has moved, or that is no longer declared.
func (b *builder) leftBehind() (seeds []seed) {
	for _, m := range b.moves {
		for _, end := range []target.Address{m.from, m.to} {
			if m.pending {
				seeds = append(seeds, seed{address: end, cause: Pending, detail: "it has a pending move"})
			}
		}
	}
	for resource := range b.request.State.Resources(target.Address{}) {
		if !b.declares(resource.Block()) && resource.Kind() == target.Resource {
			seeds = append(seeds, seed{address: resource.Unkeyed(), cause: Pending, detail: instances.Undeclared})
		}
	}
	return seeds
}

// fits reports whether a block that repeats in that way can have the key.
func fits(key target.Key, repetition graph.Repetition) bool {
	_, isIndex := key.AsInt()
	_, isName := key.AsString()
	return isIndex == (repetition == graph.Count) && isName == (repetition == graph.ForEach)
}
