package graph

import (
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// CreateOrder returns every block, each after all that it depends on.
// A cycle is an error with the code diag.Cycle.
func (g *Graph) CreateOrder() ([]target.Block, error) {
	if g.size() == 0 {
		return nil, nil
	}
	if cycles := g.cycles(); len(cycles) > 0 {
		return nil, cycles[0].Diagnostic()
	}
	order := make([]target.Block, len(g.nodes))
	for i, node := range g.postOrder() {
		order[i] = g.nodes[node].Block
	}
	return order, nil
}

// DestroyOrder returns every block, each before all that it depends on.
func (g *Graph) DestroyOrder() ([]target.Block, error) {
	order, err := g.CreateOrder()
	slices.Reverse(order)
	return order, err
}

// Operation is one half of a replacement.
type Operation struct {
	Block   target.Block
	Destroy bool // or else create
}

// ReplaceOrder returns an order in which the engine may replace the given
// resources. Old objects go first, dependents before their dependencies,
// except under create_before_destroy, where they go after all the new ones.
func (g *Graph) ReplaceOrder(replaced ...target.Block) ([]Operation, error) {
	order, err := g.CreateOrder()
	wanted := map[target.Block]bool{}
	for _, block := range replaced {
		wanted[block] = true
	}
	var early, creates, late []Operation
	for _, block := range order {
		if !wanted[block] {
			continue
		}
		creates = append(creates, Operation{Block: block})
		if _, reversed := g.CreateBeforeDestroy(block); reversed {
			late = append(late, Operation{Block: block, Destroy: true})
		} else {
			early = append(early, Operation{Block: block, Destroy: true})
		}
	}
	slices.Reverse(early)
	slices.Reverse(late)
	return slices.Concat(early, creates, late), err
}

// CreateBeforeDestroy reports whether block is replaced new object first, and
// which block declares that: itself, or a dependent from which it spreads.
func (g *Graph) CreateBeforeDestroy(block target.Block) (declaredBy target.Block, ok bool) {
	node, ok := g.idOf(block)
	if !ok || g.spreads()[node] == noSource {
		return target.Block{}, false
	}
	return g.nodes[g.spreads()[node]].Block, true
}

const noSource id = -1

func (g *Graph) spreadCreateBeforeDestroy() []id {
	source := make([]id, len(g.nodes))
	var declared []id
	for i := range g.nodes {
		if source[i] = noSource; g.nodes[i].CreateBeforeDestroy {
			source[i] = id(i)
			declared = append(declared, id(i))
		}
	}
	for node, via := range g.search(declared, false, g.orders) {
		source[node] = source[g.links[via].from]
	}
	return source
}
