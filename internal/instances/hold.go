package instances

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Request says what [Model.Hold] starts from.
type Request struct {
	// Blocks is the closure in blocks, with the orphans in it. Nothing outside it is held.
	Blocks   []target.Block
	Selected []target.Address
	// Outputs are the root outputs whose values must be those of the full plan.
	Outputs []string
	// Barred is held only if it is selected.
	Barred target.Set
}

// Need is a selector of a resource that the selected instances need.
type Need struct {
	Address target.Address
	// Detail says why, where the graph's edges do not.
	Detail string
}

// Hold returns what the selected instances need, some of which may be selected too.
func (m *Model) Hold(request Request) []Need {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := &holder{
		Model: m, slice: newSliceBlocks(request.Blocks), waits: m.newWaits(),
		held: map[target.Address]bool{}, walked: map[step]bool{},
	}
	h.search = eval.NewSearch(h.follow)
	for _, selector := range request.Selected {
		h.hold(selector, "")
	}
	selected := len(h.needs)
	h.barred = request.Barred
	for _, name := range request.Outputs {
		if result := m.root.Named(target.Output, name); result != nil {
			h.reader = "output." + name
			h.search.In(result.Value.Reads())
			h.holdUnrepeated(target.Address{}, target.NewBlock(target.Address{}, target.Output, name))
		}
	}
	for grew := true; grew; {
		h.drain()
		before := len(h.needs)
		if !h.holdsAllReadBy(request.Blocks) {
			h.holdForTheEngine()
		}
		grew = len(h.needs) > before
	}
	return slices.DeleteFunc(h.needs[selected:], func(n Need) bool { return !isStored(n.Address.Block()) })
}

type holder struct {
	*Model
	slice  sliceBlocks
	barred target.Set
	waits  waits
	search *eval.Search

	needs  []Need
	next   int // the first of needs whose own reads are still to be held
	held   map[target.Address]bool
	walked map[step]bool
	reader string // of what search is visiting
}

// hold takes in the resources of the slice that a selector overlaps.
func (h *holder) hold(selector target.Address, detail string) {
	if h.held[selector] {
		return
	}
	h.held[selector] = true
	for _, address := range h.slice.resourcesIn(selector) {
		isNew := address == selector || !h.held[address]
		if isNew && !h.barred.Overlaps(address) {
			h.held[address] = true
			h.needs = append(h.needs, Need{Address: address, Detail: detail})
		}
	}
}

func (h *holder) follow(read eval.Read) bool {
	if read.Presence || h.held[read.Address] {
		return false
	}
	detail := fmt.Sprintf("%s reads it (%s)", h.reader, where(read.At))
	if read.UnknownKey != nil {
		detail = fmt.Sprintf("%s may read any instance, since the expression at %s is not known before a plan", h.reader, where(*read.UnknownKey))
	}
	h.hold(read.Address, detail)
	return false
}

func where(at hcl.Range) string { return hclsafe.Range(at).String() }

func (h *holder) drain() {
	for ; h.next < len(h.needs); h.next++ {
		selector := h.needs[h.next].Address
		s := surveyAt(h.root, selector)
		h.reader = selector.String()
		h.search.In(eval.Union(s.deciding...))
		block := selector.Block()
		for _, p := range s.places {
			address := p.address()
			h.reader = address.String()
			h.search.In(h.heldUsesAt(p).Reads)
			h.holdUnrepeated(address.Parent(), block)
			for _, awaited := range h.waits.of(block) {
				h.hold(sameInstance(address, awaited), h.reader+" is read only once this is applied")
			}
		}
	}
}

// step is a block in some instances of its module.
type step struct {
	module target.Address
	block  target.Block
}

// holdUnrepeated follows the graph's edges to the resources that have one
// instance. There is no key to choose, so they count as they do for the engines.
func (h *holder) holdUnrepeated(module target.Address, start target.Block) {
	for pending := []step{{module, start}}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if h.walked[at] {
			continue
		}
		h.walked[at] = true
		for e := range h.tree.Graph.Dependencies(at.block) {
			there, reachable := h.moduleAfter(at.module, e)
			node, _ := h.tree.Graph.Node(e.To)
			switch {
			case !reachable:
			case !e.To.Kind().IsResource():
				pending = append(pending, step{there, e.To})
			case node.Repetition == graph.Single:
				address, _ := addressOf(e.To).Intersect(there)
				h.hold(address, "")
			}
		}
	}
}

// moduleAfter returns the module instance that an edge leads to, unless that takes a key.
func (h *holder) moduleAfter(module target.Address, e graph.Edge) (target.Address, bool) {
	for !module.Unkeyed().Contains(e.To.Module()) {
		module = module.Parent()
	}
	for call := e.To.Module(); call != module.Unkeyed(); call = call.Parent() {
		if node, _ := h.tree.Graph.Node(call.Block()); node.Repetition != graph.Single {
			return module, false
		}
	}
	there, _ := e.To.Module().Intersect(module)
	return there, true
}

// holdsAllReadBy reports whether every resource that the blocks have an edge to is held whole.
func (h *holder) holdsAllReadBy(blocks []target.Block) bool {
	for _, block := range blocks {
		for e := range h.tree.Graph.Dependencies(block) {
			if e.To.Kind().IsResource() && !h.holdsWhole(addressOf(e.To)) {
				return false
			}
		}
	}
	return true
}

// holdsWhole asks about barred too, since held also notes what was asked for in vain.
func (h *holder) holdsWhole(resource target.Address) bool {
	return h.held[resource] && !h.barred.Overlaps(resource)
}

// holdForTheEngine takes in what the slice cannot be planned without, whatever the selected instances read.
func (h *holder) holdForTheEngine() {
	held := make([]target.Address, len(h.needs))
	for i, need := range h.needs {
		held[i] = need.Address
	}
	l := h.newLayer(h.slice, target.NewSet(held...))
	l.settle()
	for _, service := range l.services {
		h.reader = service.name
		h.search.In(service.reads)
	}
	for _, read := range l.lacking() {
		h.hold(read.Address, fmt.Sprintf("the state lacks it, and the engine evaluates the reference at %s for instances that are not selected too", where(read.At)))
	}
}

// sliceBlocks indexes the blocks of a slice.
type sliceBlocks struct {
	byModule map[target.Address][]target.Block
	below    map[target.Address][]target.Block // the resources in a module and in all that it calls
}

func newSliceBlocks(blocks []target.Block) sliceBlocks {
	s := sliceBlocks{byModule: map[target.Address][]target.Block{}, below: map[target.Address][]target.Block{}}
	for _, block := range blocks {
		s.byModule[block.Module()] = append(s.byModule[block.Module()], block)
		if !block.Kind().IsResource() {
			continue
		}
		for module := block.Module(); ; module = module.Parent() {
			s.below[module] = append(s.below[module], block)
			if module.IsRoot() {
				break
			}
		}
	}
	return s
}

// resourcesIn splits a selector into one for each resource of the slice that it overlaps.
func (s sliceBlocks) resourcesIn(selector target.Address) []target.Address {
	if selector.Kind() != target.Module {
		return []target.Address{selector}
	}
	var addresses []target.Address
	for _, block := range s.below[selector.Unkeyed()] {
		address, _ := addressOf(block).Intersect(selector)
		addresses = append(addresses, address)
	}
	return addresses
}
