package closure

import (
	"github.com/tfclosure/tfclosure/target"
)

func isKeyed(selector target.Address) bool { return selector != selector.Unkeyed() }

// addressOf selects all instances of a block. It is the root address for a block that has none.
func addressOf(block target.Block) target.Address {
	address, _ := block.Address()
	return address
}

// instancesIn returns the selector for a resource's instances within a module instance.
func instancesIn(module target.Address, resource target.Block) target.Address {
	instances, _ := addressOf(resource).Intersect(module)
	return instances
}

// moduleInstanceOf returns the innermost module to one of whose instances a selector is narrowed, or the root.
func moduleInstanceOf(selector target.Address) target.Address {
	for at := selector; !at.IsRoot(); at = at.Parent() {
		if at.Kind() == target.Module && !at.Last().Key.IsZero() {
			return at
		}
	}
	return target.Address{}
}

func contentsOf(call target.Block) target.Block {
	return target.NewBlock(call.Module(), target.ModuleContents, call.Name())
}

func (s *Scope) declares(block target.Block) bool {
	_, ok := s.graph.Node(block)
	return ok
}

func (s *Scope) inState(selector target.Address) bool {
	for range s.request.State.Objects(selector) {
		return true
	}
	return false
}

// storedIn returns the address of each object that the state has in a selector.
func (s *Scope) storedIn(selector target.Address) (instances []target.Address) {
	for object := range s.request.State.Objects(selector) {
		instances = append(instances, object.ID().Address)
	}
	return instances
}

// blocksIn returns the declared resources that a selector overlaps.
func (s *Scope) blocksIn(selector target.Address) []target.Block {
	block := selector.Block()
	if block.Kind() != target.Module {
		node, declared := s.graph.Node(block)
		if !declared || node.InCheck {
			return nil
		}
		return []target.Block{block}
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
			isNestedModule := e.To.Kind() == target.ModuleContents && e.To.Module() != pending[0].Module()
			if isNestedModule {
				pending = append(pending, e.To)
			} else if isStored(e.To) {
				found = append(found, e.To)
			}
		}
	}
	return found
}
