// Package state reads, slices, compares, merges and writes version 4 state.
//
// A State keeps the text that it was read from, and decodes only what is asked
// for. Whatever an operation does not change is written back as it was read,
// unknown fields and exact numbers included. A nil *State is an empty state.
package state

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// State is immutable and safe for concurrent use.
type State struct {
	text      []byte  // the whole document, unless this state was derived
	fields    members // top level; the value of "resources" is left out
	outputs   members
	resources []resource

	lineage string
	serial  uint64

	indexOnce sync.Once
	within    map[target.Address][]int // a block or an unkeyed module, to its resources
	graphOnce sync.Once
	graph     *graph.Graph
}

// resource is all instances of a resource in one module instance.
type resource struct {
	address target.Address
	text    []byte
	count   int // of its objects
}

var empty = &State{}

func (s *State) orEmpty() *State {
	if s == nil {
		return empty
	}
	return s
}

// Lineage returns the identity that every version of one state shares.
func (s *State) Lineage() string { return s.orEmpty().lineage }

// Serial returns the number that rises with each write.
func (s *State) Serial() uint64 { return s.orEmpty().serial }

// Len returns the number of managed objects.
func (s *State) Len() (objects int) {
	for _, r := range s.orEmpty().resources {
		if r.address.Kind() == target.Resource {
			objects += r.count
		}
	}
	return objects
}

// Output returns the JSON of a root output as the state has it, with its type and its secrets, or nil. The caller must not change it.
func (s *State) Output(name string) []byte { return s.orEmpty().outputs.get(name) }

// Outputs yields the names of the root module's outputs.
func (s *State) Outputs() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, output := range s.orEmpty().outputs {
			if !yield(output.name) {
				return
			}
		}
	}
}

func (s *State) index() map[target.Address][]int {
	s.indexOnce.Do(func() {
		s.within = make(map[target.Address][]int, len(s.resources))
		for i, r := range s.resources {
			for at := r.address.Unkeyed(); !at.IsRoot(); at = at.Parent() {
				s.within[at] = append(s.within[at], i)
			}
		}
	})
	return s.within
}

// overlapping yields the resources that the selector overlaps, with their positions.
func (s *State) overlapping(selector target.Address) iter.Seq2[int, resource] {
	s = s.orEmpty()
	if selector.IsRoot() {
		return slices.All(s.resources)
	}
	return func(yield func(int, resource) bool) {
		for _, i := range s.index()[selector.Unkeyed()] {
			if selector.Overlaps(s.resources[i].address) && !yield(i, s.resources[i]) {
				return
			}
		}
	}
}

// Resources yields the resources that the selector overlaps, one for each
// module instance, in the order of the file. The root selects all.
func (s *State) Resources(selector target.Address) iter.Seq[target.Address] {
	return func(yield func(target.Address) bool) {
		for _, r := range s.overlapping(selector) {
			if !yield(r.address) {
				return
			}
		}
	}
}

// Objects yields the objects that the selector contains, deposed ones and
// data sources too, in the order of the file. The root selects all.
func (s *State) Objects(selector target.Address) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for _, r := range s.overlapping(selector) {
			for object := range r.objects() {
				if selector.Contains(object.id.Address) && !yield(object) {
					return
				}
			}
		}
	}
}

// Inventory returns the addresses of the managed instances in natural order.
func (s *State) Inventory() []target.Address {
	var addresses []target.Address
	byAddress := func(a, b resource) int { return a.address.Compare(b.address) }
	for _, r := range slices.SortedFunc(slices.Values(s.orEmpty().resources), byAddress) {
		if r.address.Kind() != target.Resource {
			continue
		}
		first := len(addresses)
		for object := range r.objects() {
			addresses = append(addresses, object.id.Address)
		}
		slices.SortFunc(addresses[first:], target.Address.Compare)
	}
	return slices.Compact(addresses)
}

// Graph returns the recorded dependencies between resource blocks. The engines
// record indirect ones too, and keep some to resources that no longer exist.
func (s *State) Graph() *graph.Graph {
	s = s.orEmpty()
	s.graphOnce.Do(func() {
		var b graph.Builder
		b.Grow(len(s.resources), 0)
		type pair struct{ from, to target.Block }
		connected := map[pair]bool{}
		nodes := map[target.Block]graph.Node{}
		for _, r := range s.resources {
			from := r.address.Block()
			node := graph.Node{Block: from, CreateBeforeDestroy: nodes[from].CreateBeforeDestroy}
			var previous Object
			for object := range r.objects() {
				node.CreateBeforeDestroy = node.CreateBeforeDestroy || object.createBeforeDestroy
				if slices.Equal(object.dependencies, previous.dependencies) && object.legacyDependencies == nil {
					continue
				}
				previous = object
				for _, to := range object.Dependencies() {
					if !connected[pair{from, to}] {
						connected[pair{from, to}] = true
						b.Connect(graph.Edge{From: from, To: to, Kind: graph.State})
					}
				}
			}
			nodes[from] = node
			b.Add(node)
		}
		s.graph = b.Graph()
	})
	return s.graph
}

// Slice returns a state with only the named outputs, and the resources that
// the selectors overlap, each with all its instances. It has no check results.
func (s *State) Slice(selectors target.Set, outputs ...string) *State {
	if s == nil {
		return nil
	}
	var kept []int
	for selector := range selectors.All() {
		for i := range s.overlapping(selector) {
			kept = append(kept, i)
		}
	}
	slices.Sort(kept)
	slice := s.derive()
	slice.resources = nil
	for _, i := range slices.Compact(kept) {
		slice.resources = append(slice.resources, s.resources[i])
	}
	wanted := slices.Sorted(slices.Values(outputs))
	slice.outputs = slices.DeleteFunc(slices.Clone(s.outputs), func(output member) bool {
		_, isWanted := slices.BinarySearch(wanted, output.name)
		return !isWanted
	})
	slice.fields = slice.fields.with("check_results", nil)
	return slice
}

// Filter returns a state with only the instances for which keep is true.
func (s *State) Filter(keep func(instance target.Address) bool) *State {
	if s == nil || keep == nil {
		return s
	}
	return s.edited(func(d *draft) {
		all := len(d.objects)
		maps.DeleteFunc(d.objects, func(id target.Object, _ Object) bool { return !keep(id.Address) })
		d.dirty = len(d.objects) < all || all == 0
	})
}

// Detach returns a state in which the chosen instances have no recorded dependencies.
// A targeted destroy that starts from it does not follow the state's edges to them.
// It is for a slice that is planned: never store the result as the real state.
func (s *State) Detach(chosen func(instance target.Address) bool) *State {
	if s == nil || chosen == nil {
		return s
	}
	return s.edited(func(d *draft) {
		for id, object := range d.objects {
			if chosen(id.Address) {
				object.text = parseMembers(object.text).with("dependencies", nil).with("depends_on", nil).encode(4)
				d.objects[id], d.dirty = object, true
			}
		}
	})
}

// edited returns a copy with the resources that edit has made dirty written anew, and without those of them that have no objects.
func (s *State) edited(edit func(*draft)) *State {
	result := s.derive()
	result.resources = nil
	for _, r := range s.resources {
		d := newDraft(r)
		if edit(d); !d.dirty {
			result.resources = append(result.resources, r)
		} else if len(d.objects) > 0 {
			result.resources = append(result.resources, d.encode(r.address))
		}
	}
	return result
}

// derive returns a copy that shares its lists, and is written from its parts.
func (s *State) derive() *State {
	return &State{
		fields: s.fields, outputs: s.outputs, resources: s.resources,
		lineage: s.lineage, serial: s.serial,
	}
}
