// Package moves works out where the next plan puts the objects of a state.
//
// A moved block says so outright. The engines also imply a move where count was added or removed: with
//
//	resource "aws_instance" "web" { count = 2 }
//
// an object that the state has at aws_instance.web goes to aws_instance.web[0].
package moves

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Route lists the addresses that an instance has on its way, from the one in the state to the one in a plan.
type Route []target.Address

// End returns the address that a plan shows.
func (r Route) End() target.Address { return r[len(r)-1] }

// Routes returns the way of each instance that moves. It looks at every block, so ask once.
func Routes(g *graph.Graph, st *state.State) []Route {
	var sources []target.Address
	statements := slices.Collect(g.Nodes(target.Moved))
	for _, moved := range statements {
		sources = append(sources, moved.From.In(moved.Block.Module()))
	}
	implied := map[target.Block]bool{}
	for node := range g.Nodes(target.Resource, target.Data, target.Module) {
		if IsImplied(node, st) {
			address, _ := node.Block.Address()
			implied[node.Block], sources = true, append(sources, address)
		}
	}
	var routes []Route
	leaves := map[target.Address]bool{} // for each instance that has been looked at
	for _, source := range sources {
		for object := range st.Objects(source) {
			start := object.ID().Address
			if _, seen := leaves[start]; seen {
				continue
			}
			route := follow(slices.Compact(Route{start, recount(g, implied, start)}), statements)
			leaves[start] = len(route) > 1
			if leaves[start] {
				routes = append(routes, route)
			}
		}
	}
	// Nothing moves to a place that stays taken.
	stays := map[target.Address]bool{}
	decoded := map[target.Block]bool{}
	for _, route := range routes {
		if end := route.End(); !decoded[end.Block()] {
			decoded[end.Block()] = true
			for object := range st.Objects(end.Unkeyed()) {
				stays[object.ID().Address] = !leaves[object.ID().Address]
			}
		}
	}
	return slices.DeleteFunc(routes, func(route Route) bool { return stays[route.End()] })
}

// follow extends a route for as long as a moved block picks the instance up. The engines refuse a cycle of them.
func follow(route Route, statements []graph.Node) Route {
	for range statements {
		before := len(route)
		for _, moved := range statements {
			if next, isCarried := Carry(moved, route.End()); isCarried && !slices.Contains(route, next) {
				route = append(route, next)
			}
		}
		if len(route) == before {
			break
		}
	}
	return route
}

// Carry returns where a moved block takes an instance. In such a block a step without a key means
// the instance without one, except that two ends that both finish without a key move every instance.
func Carry(moved graph.Node, instance target.Address) (target.Address, bool) {
	if !moved.From.In(moved.Block.Module()).Contains(instance) {
		return instance, false
	}
	steps, from, to := slices.Collect(instance.Steps()), slices.Collect(moved.From.Steps()), slices.Collect(moved.To.Steps())
	start := len(slices.Collect(moved.Block.Module().Steps()))
	end := start + len(from)
	if moved.From.Last().Key.IsZero() && moved.To.Last().Key.IsZero() {
		from[len(from)-1].Key, to[len(to)-1].Key = steps[end-1].Key, steps[end-1].Key
	}
	if !slices.Equal(steps[start:end], from) {
		return instance, false
	}
	destination, err := target.Join(slices.Concat(steps[:start], to, steps[end:])...)
	return destination, err == nil
}

// recount returns an instance's address after the implied moves of its resource and of the modules above it.
func recount(g *graph.Graph, implied map[target.Block]bool, instance target.Address) target.Address {
	steps := slices.Collect(instance.Steps())
	for i, at := len(steps)-1, instance; i >= 0; i, at = i-1, at.Parent() {
		node, _ := g.Node(at.Block())
		if from, to := impliedKeys(node); implied[at.Block()] && steps[i].Key == from {
			steps[i].Key = to
		}
	}
	moved, _ := target.Join(steps...) // only keys have changed
	return moved
}

func impliedKeys(node graph.Node) (from, to target.Key) {
	if node.Repetition == graph.Single {
		return target.IntKey(0), target.Key{}
	}
	return target.Key{}, target.IntKey(0)
}

// IsImplied reports whether count was added to a block or taken from it,
// which moves its first instance without a moved block.
func IsImplied(node graph.Node, st *state.State) bool {
	if !node.MovesWithCount || node.Repetition == graph.ForEach {
		return false
	}
	leaving, _ := impliedKeys(node)
	address, _ := node.Block.Address()
	resources := slices.Collect(st.Resources(address))
	if node.Block.Kind() == target.Module {
		depth := len(slices.Collect(address.Steps())) - 1
		return slices.ContainsFunc(resources, func(at target.Address) bool { return slices.Collect(at.Steps())[depth].Key == leaving })
	}
	for object := range st.Objects(address) {
		switch key := object.ID().Address.Last().Key; {
		case key == leaving:
			return true
		case key == target.IntKey(0) && len(resources) == 1: // nothing moves to a place that is taken
			return false
		}
	}
	return false
}
