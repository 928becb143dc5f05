package instances

import (
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// sameInstance returns the selector for a resource's instances, within the
// module instances that it has in common with reader.
func sameInstance(reader target.Address, resource target.Block) target.Address {
	return addressIn(enclosing(reader.Parent(), resource), resource)
}

// enclosing returns a module instance, or the nearest one above it, whose module holds a block or a call that leads to it.
func enclosing(module target.Address, block target.Block) target.Address {
	for !module.Unkeyed().Contains(block.Module()) {
		module = module.Parent()
	}
	return module
}

// awaited returns the managed resources for which the engines put off reading a
// data source. Any instance counts, whatever keys the references have.
func (v *Values) awaited(data target.Block) []target.Block {
	if data.Kind() != target.Data || v.tree.Declared(data) == nil {
		return nil
	}
	return v.waits.Get(data, func() []target.Block { return v.findAwaited(data) })
}

func (v *Values) findAwaited(data target.Block) []target.Block {
	g, declared := v.tree.Graph, v.tree.Declared(data)
	var direct, through []target.Block
	if declared.Part("lifecycle.precondition") != nil || declared.Part("lifecycle.postcondition") != nil {
		through = append(through, data)
	}
	for at := data; ; at = at.Module().Block() {
		for e := range g.Dependencies(at) {
			isWait := e.Kind == graph.DependsOn
			isResource := e.To.Kind() == target.Resource
			if isResource && (isWait || at == data) {
				direct = append(direct, e.To)
			}
			// The depends_on of a module call also waits for all that a named resource depends on.
			if isWait && (!isResource || at != data) {
				through = append(through, e.To)
			}
		}
		if at.Module().IsRoot() {
			break
		}
	}
	for e := range g.Upstream(through...) {
		if e.To.Kind() == target.Resource {
			direct = append(direct, e.To)
		}
	}
	return direct
}
