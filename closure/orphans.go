package closure

import (
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// isOrphan reports whether a resource or a data source has lost its block.
func (s *Scope) isOrphan(block target.Block) bool { return isStored(block) && !s.declares(block) }

// containment returns the edge from an orphan's module to it. To the engines, a module that
// still exists contains its orphans, so what depends on all of it waits for their deletion.
func (s *Scope) containment(block target.Block) (e graph.Edge, ok bool) {
	if block.Kind() != target.Resource || block.Module().IsRoot() || s.declares(block) {
		return e, false
	}
	e = graph.Edge{From: contentsOf(block.Module().Block()), To: block, Kind: graph.State}
	return e, s.declares(e.From)
}

// dependencies yields a block's edges, and for a module's contents those to its orphans too.
func (b *builder) dependencies(block target.Block) iter.Seq[graph.Edge] {
	if block.Kind() != target.ModuleContents || b.request.Destroy {
		return b.graph.Dependencies(block)
	}
	edges := slices.Collect(b.graph.Dependencies(block))
	for resource := range b.request.State.Resources(addressOf(block)) {
		movesAway := func(m *move) bool { return m.pending && m.from.Contains(resource) }
		if e, ok := b.containment(resource.Block()); ok && e.From == block && !slices.ContainsFunc(b.moves, movesAway) {
			edges = append(edges, e)
		}
	}
	return slices.Values(edges)
}

// dependents yields the edges to a block. Only the state knows what uses an orphan.
func (s *Scope) dependents(block target.Block) iter.Seq[graph.Edge] {
	if s.declares(block) {
		return s.graph.Dependents(block)
	}
	edges := slices.Collect(s.request.State.Graph().Dependents(block))
	if e, ok := s.containment(block); ok {
		edges = append(edges, e)
	}
	return slices.Values(edges)
}

// addOrphanDependencies adds what the engine needs to delete objects that have no
// block: their provider, and the calls of the modules that still exist.
func (b *builder) addOrphanDependencies(selector target.Address) {
	for resource := range b.request.State.Resources(selector) {
		block := resource.Block()
		if b.declares(block) {
			continue
		}
		if isKeyed(selector) {
			b.narrowed[block] = true
		}
		for module := block.Module(); !module.IsRoot(); module = module.Parent() {
			if b.declares(module.Block()) {
				b.addDependency(graph.Edge{From: block, To: module.Block(), Kind: graph.State})
				break
			}
		}
		for object := range b.request.State.Objects(resource) {
			recorded := object.Provider()
			recorded.Source = config.ProviderSource(recorded.Source)
			if provider, ok := b.providers()[recorded]; ok {
				b.addDependency(graph.Edge{From: block, To: provider, Kind: graph.State})
			}
		}
	}
}

func providersByAddress(g *graph.Graph) map[state.Provider]target.Block {
	providers := map[state.Provider]target.Block{}
	for node := range g.Nodes(target.Provider) {
		_, alias, _ := strings.Cut(node.Block.Name(), ".")
		address := state.Provider{Module: node.Block.Module(), Source: node.Provider, Alias: alias}
		_, taken := providers[address]
		isWritten := !node.Range.IsZero()
		if isWritten || !taken {
			providers[address] = node.Block
		}
	}
	return providers
}
