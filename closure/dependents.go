package closure

import (
	"iter"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// dependent is a block that depends on a selector, directly or not.
type dependent struct {
	block target.Block
	// address is, for a resource, the instances that can be affected.
	address target.Address
	trail   *trail
}

// dependentsOf yields what depends on the selectors. While a chain stays inside
// one module instance, so do the dependents. What the state alone knows to
// depend on a resource that is no longer declared is yielded too.
func (s *Scope) dependentsOf(selectors target.Set) iter.Seq[dependent] {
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
		seen := map[place]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			at := queue[0]
			for e := range s.dependents(at.block) {
				next := place{e.From, at.module}
				for !staysIn(next.module.Unkeyed(), e) {
					next.module = moduleInstanceOf(next.module.Parent())
				}
				if node, _ := s.graph.Node(e.From); seen[next] || node.InCheck || e.From.Kind() == target.Check {
					continue
				}
				seen[next] = true
				found := dependent{block: e.From, trail: &trail{e, at.trail}}
				if whole, ok := e.From.Address(); ok {
					found.address, _ = whole.Intersect(next.module)
				}
				if queue = append(queue, visit{next, found.trail}); !yield(found) {
					return
				}
			}
		}
	}
}

// moduleInstanceOf returns the innermost module to one of whose instances a selector is narrowed, or the root.
func moduleInstanceOf(selector target.Address) target.Address {
	for !selector.IsRoot() && (selector.Kind() != target.Module || selector.Last().Key.IsZero()) {
		selector = selector.Parent()
	}
	return selector
}

func (s *Scope) declares(block target.Block) bool {
	_, ok := s.graph.Node(block)
	return ok
}

func (b *builder) addDependents(of target.Set) {
	for found := range b.dependentsOf(of) {
		switch {
		case isRootOutput(found.block) && b.request.Excludes.Len() == 0:
			b.keep(found.block, Dependent, found.trail)
		case isStored(found.block) && !of.Contains(found.address) && !b.barred.Overlaps(found.address):
			b.add(seed{address: found.address, cause: Dependent, trail: found.trail})
		}
	}
}

// selectUnexcluded selects every resource that does not wait for an excluded one.
func (b *builder) selectUnexcluded() {
	b.barred = b.request.Excludes
	for before := (target.Set{}); !before.Equal(b.barred); {
		before = b.barred
		var more []target.Address
		for found := range b.dependentsOf(b.barred) {
			if isStored(found.block) && found.trail.edge.Kind != graph.State {
				more = append(more, found.address)
			}
		}
		// A move happens at both ends or not at all.
		for _, m := range b.moves {
			if m.pending && m.touches(b.barred) {
				more = append(more, m.from.Unkeyed(), m.to.Unkeyed())
			}
		}
		for selector := range b.barred.All() {
			blocks := b.blocksIn(selector)
			for at := selector; !at.IsRoot(); at = at.Parent() {
				blocks = append(blocks, at.Block())
			}
			for _, block := range blocks {
				if address, _ := block.Address(); b.impliesMove(block) {
					more = append(more, address)
				}
			}
		}
		b.barred = b.barred.Union(target.NewSet(more...))
	}
	var partial []target.Address
	for selector := range b.barred.All() {
		if selector != selector.Unkeyed() {
			partial = append(partial, selector)
		}
	}
	b.excluded = target.NewSet(partial...)
	consider := func(address target.Address) {
		if !b.barred.Contains(address) {
			b.add(seed{address: address, cause: NotExcluded})
		}
	}
	for node := range b.graph.Nodes(target.Resource, target.Data) {
		if address, ok := node.Block.Address(); ok && !node.InCheck {
			consider(address)
		}
	}
	for resource := range b.request.State.Resources(target.Address{}) {
		if !b.declares(resource.Block()) {
			consider(resource.Unkeyed())
		}
	}
}

func aliasOf(provider target.Block) string {
	_, alias, _ := strings.Cut(provider.Name(), ".")
	return alias
}
