package instances

import (
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// sameInstance returns the selector for a resource's instances, within the
// module instances that it has in common with reader.
func sameInstance(reader target.Address, resource target.Block) target.Address {
	shared := reader.Parent()
	for !shared.Unkeyed().Contains(resource.Module()) {
		shared = shared.Parent()
	}
	address, _ := addressOf(resource).Intersect(shared)
	return address
}

// awaited returns the managed resources for which the engines put off reading a
// data source. Any instance counts, whatever keys the references have.
func (v *Values) awaited(data target.Block) []target.Block {
	declared := v.tree.Declared(data)
	if data.Kind() != target.Data || declared == nil {
		return nil
	}
	g := v.tree.Graph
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

// waits remembers what data sources wait for.
type waits struct {
	*Values
	known map[target.Block][]target.Block
}

func (w waits) of(data target.Block) []target.Block {
	if data.Kind() != target.Data {
		return nil
	}
	blocks, found := w.known[data]
	if !found {
		blocks = w.awaited(data)
		w.known[data] = blocks
	}
	return blocks
}

func (v *Values) newWaits() waits { return waits{v, map[target.Block][]target.Block{}} }
