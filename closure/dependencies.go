package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// instanceDependency is a dependency on a resource in one module instance. If
// the write set has those instances, that is enough. Otherwise the engines plan the whole block.
type instanceDependency struct {
	edge      graph.Edge
	instances target.Address
}

// followDependencies closes the slice; see [builder].
func (b *builder) followDependencies() {
	b.decideInstanceDependencies()
	for len(b.unfollowed) > 0 {
		block := b.nextUnfollowed()
		m := b.members[block]
		if m.followed {
			continue
		}
		m.followed = true
		for e := range b.dependencies(block) {
			b.addDependency(e)
		}
		if b.isOrphan(block) {
			b.addOrphanDependencies(addressOf(block))
		}
	}
}

// nextUnfollowed takes the oldest, so that the paths in reasons are the shortest.
func (b *builder) nextUnfollowed() target.Block {
	block := b.unfollowed[0]
	b.unfollowed = b.unfollowed[1:]
	return block
}

func (b *builder) decideInstanceDependencies() {
	if len(b.undecided) == 0 {
		return
	}
	written := b.writeSet()
	for _, d := range b.undecided {
		if !written.Contains(d.instances) {
			b.addDependency(d.edge)
		}
	}
	b.undecided = nil
}

// followWithin follows dependencies from blocks in one module instance. It stops
// at the resources that they read there, which a later selector may yet select.
func (b *builder) followWithin(instance target.Address, blocks []target.Block) {
	module := instance.Unkeyed()
	seen := map[target.Block]bool{}
	for pending := slices.Clone(blocks); len(pending) > 0; pending = pending[1:] {
		for e := range b.dependencies(pending[0]) {
			if !staysIn(module, e) {
				b.addDependency(e)
				continue
			}
			if seen[e.To] {
				continue
			}
			seen[e.To] = true
			if isStored(e.To) {
				b.undecided = append(b.undecided, instanceDependency{e, instancesIn(instance, e.To)})
				continue
			}
			b.member(e.To).reachedBy(e)
			pending = append(pending, e.To)
		}
	}
}

// staysIn reports whether an edge joins two blocks of one instance of module.
func staysIn(module target.Address, e graph.Edge) bool {
	isArgument := e.From.Kind() == target.Variable && e.Argument != "validation"
	writtenInCaller := isArgument && e.From.Module() == module && !module.IsRoot()
	return module.Contains(e.From.Module()) && module.Contains(e.To.Module()) && !writtenInCaller
}
