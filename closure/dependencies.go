package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// hold puts what a selector selects in the slice.
func (b *builder) hold(s seed) {
	selected := b.blocksIn(s.address)
	for _, block := range selected {
		if m := b.member(block); m.cause == "" {
			m.cause, m.trail = s.cause, s.trail
		}
		if s.address != s.address.Unkeyed() {
			b.narrowed[block] = true
		}
	}
	if instance := moduleInstanceOf(s.address); !instance.IsRoot() {
		b.visitWithin(instance, selected)
	} else {
		b.queue = append(b.queue, selected...)
	}
	b.holdOrphans(s.address)
}

func (b *builder) member(block target.Block) *member {
	m := b.members[block]
	if m == nil {
		m = &member{}
		b.members[block] = m
	}
	return m
}

// blocksIn returns the declared resources that a selector overlaps.
func (s *Scope) blocksIn(selector target.Address) []target.Block {
	block := selector.Block()
	if block.Kind() != target.Module {
		if node, ok := s.graph.Node(block); ok && !node.InCheck {
			return []target.Block{block}
		}
		return nil
	}
	var found []target.Block
	if s.request.Config == nil { // a state's graph has no modules
		for resource := range s.request.State.Resources(selector) {
			found = append(found, resource.Block())
		}
		return found
	}
	for pending := []target.Block{contentsOf(block)}; len(pending) > 0; pending = pending[1:] {
		for e := range s.graph.Dependencies(pending[0]) {
			if e.To.Kind() == target.ModuleContents && e.To.Module() != pending[0].Module() {
				pending = append(pending, e.To)
			} else if isStored(e.To) {
				found = append(found, e.To)
			}
		}
	}
	return found
}

func contentsOf(call target.Block) target.Block {
	return target.NewBlock(call.Module(), target.ModuleContents, call.Name())
}

// staysIn reports whether an edge joins two blocks of one instance of module.
func staysIn(module target.Address, e graph.Edge) bool {
	isArgument := e.From.Kind() == target.Variable && e.Argument != "validation" // written in the calling module
	return module.Contains(e.From.Module()) && module.Contains(e.To.Module()) &&
		(!isArgument || e.From.Module() != module || module.IsRoot())
}

// visitWithin follows dependencies from blocks in one module instance. A
// resource that they read there may turn out to be selected there too.
func (b *builder) visitWithin(instance target.Address, blocks []target.Block) {
	module, seen := instance.Unkeyed(), map[target.Block]bool{}
	for pending := slices.Clone(blocks); len(pending) > 0; pending = pending[1:] {
		for e := range b.dependencies(pending[0]) {
			switch {
			case !staysIn(module, e):
				b.need(e)
			case seen[e.To]:
			case isStored(e.To):
				whole, _ := e.To.Address()
				there, _ := whole.Intersect(instance)
				b.wanted = append(b.wanted, want{e, there})
			default:
				pending = append(pending, e.To)
				if m := b.member(e.To); m.via == (graph.Edge{}) {
					m.via = e
				}
			}
			seen[e.To] = seen[e.To] || staysIn(module, e)
		}
	}
}

// want is a dependency on the instances of a resource in one module instance.
type want struct {
	edge    graph.Edge
	address target.Address
}

// need takes in every instance of what an edge leads to, as the engines do.
func (b *builder) need(e graph.Edge) {
	if m := b.member(e.To); !m.whole {
		m.whole, b.queue = true, append(b.queue, e.To)
		if m.via == (graph.Edge{}) {
			m.via = e
		}
	}
}

// keep takes in a block that no member depends on.
func (b *builder) keep(block target.Block, cause Cause, t *trail) {
	if m := b.member(block); !m.whole {
		m.whole, b.queue = true, append(b.queue, block)
		if m.cause == "" && m.via == (graph.Edge{}) {
			m.cause, m.trail = cause, t
		}
	}
}

func (b *builder) drain() {
	if len(b.wanted) > 0 {
		written := target.NewSet(b.writes...)
		for _, w := range b.wanted {
			if !written.Contains(w.address) {
				b.need(w.edge)
			}
		}
		b.wanted = nil
	}
	for ; len(b.queue) > 0; b.queue = b.queue[1:] {
		if m := b.members[b.queue[0]]; !m.visited {
			m.visited = true
			for e := range b.dependencies(b.queue[0]) {
				b.need(e)
			}
			if b.isOrphan(b.queue[0]) {
				address, _ := b.queue[0].Address()
				b.holdOrphans(address)
			}
		}
	}
}

func (b *builder) providerBlock(p state.Provider) (target.Block, bool) {
	if b.providers == nil {
		b.providers = map[state.Provider]target.Block{}
		for node := range b.graph.Nodes(target.Provider) {
			key := state.Provider{Module: node.Block.Module(), Source: node.Provider, Alias: aliasOf(node.Block)}
			if _, taken := b.providers[key]; !taken || !node.Range.IsZero() { // a block comes before what is implied
				b.providers[key] = node.Block
			}
		}
	}
	p.Source = config.ProviderSource(p.Source)
	block, ok := b.providers[p]
	return block, ok
}
