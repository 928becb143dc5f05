package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// selectUnexcluded selects every resource that does not wait for an excluded one.
func (b *builder) selectUnexcluded() {
	b.barred = b.request.Excludes
	for {
		wider := b.barred.Union(b.barredWith(b.barred))
		if wider.Equal(b.barred) {
			break
		}
		b.barred = wider
	}
	var partial []target.Address
	for selector := range b.barred.All() {
		if isKeyed(selector) {
			partial = append(partial, selector)
		}
	}
	b.excluded = target.NewSet(partial...)

	selectUnlessBarred := func(address target.Address) {
		for _, selector := range b.unbarredIn(address) {
			b.addWrite(seed{address: selector, cause: NotExcluded})
		}
	}
	for node := range b.graph.Nodes(target.Resource, target.Data) {
		if address, ok := node.Block.Address(); ok && !node.InCheck {
			selectUnlessBarred(address)
		}
	}
	for resource := range b.request.State.Resources(target.Address{}) {
		if !b.declares(resource.Block()) {
			selectUnlessBarred(resource.Unkeyed())
		}
	}
}

// unbarredIn returns the selectors for what is not barred of a resource. Without keys to go by, they contain barred instances too.
func (b *builder) unbarredIn(resource target.Address) []target.Address {
	switch {
	case b.barred.Contains(resource):
		return nil
	case b.model == nil || !b.barred.Overlaps(resource) && !b.model.Repeats(resource.Block()):
		return []target.Address{resource}
	}
	instances := slices.DeleteFunc(b.model.Instances(resource), b.barred.Contains)
	if len(instances) > 0 && !b.barred.Overlaps(resource) {
		return []target.Address{resource}
	}
	return b.model.Merge(instances)
}

// barredWith returns what cannot be applied without the barred objects.
func (b *builder) barredWith(barred target.Set) target.Set {
	var more []target.Address
	for _, found := range b.dependentsOf(barred) {
		if isStored(found.block) && found.trail.edge.Kind != graph.State {
			more = append(more, found.address)
		}
	}
	// A move happens at both ends or not at all.
	for _, m := range b.moves {
		if m.pending && m.touches(barred) {
			more = append(more, m.from.Unkeyed(), m.to.Unkeyed())
		}
	}
	for selector := range barred.All() {
		blocks := b.blocksIn(selector)
		for at := selector; !at.IsRoot(); at = at.Parent() {
			blocks = append(blocks, at.Block())
		}
		for _, block := range blocks {
			if b.impliesMove(block) {
				more = append(more, movingWhole(block, barred)...)
			}
		}
	}
	return target.NewSet(more...)
}

func excludedButNeeded(address target.Address, why string) diag.Diagnostic {
	return diag.Errorf(diag.Unproven, "%s is excluded, but %s", address, why).About(address).
		WithFix("drop the exclusion").WithFix("exclude what needs it too").WithFix("run a full plan")
}
