package instances

// An instance needs what its arguments read, and what those need in turn. With
//
//	resource "aws_route53_record" "db" {
//	  for_each = local.tenants
//	  records  = [aws_db_instance.db[each.key].address]
//	}
//
// the record ["a"] needs db["a"] alone. If the key came from another resource, it would need all of db.
// The read set also takes an instance that the engine only looks at, if the state lacks it and the plan would fail without it.

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Request says what [Model.Needs] starts from.
type Request struct {
	// Blocks is the closure in blocks, with the orphans in it. Nothing outside it is planned.
	Blocks   []target.Block
	Selected []target.Address
	// Outputs are the root outputs whose values must be those of the full plan.
	Outputs []string
	// Shown are other values that the engine evaluates. It must read their data sources, as the state may have old results.
	Shown []Subject
	// Barred is planned only if it is selected.
	Barred target.Set
}

// Need is a selector of a resource that the selected instances need.
type Need struct {
	Address target.Address
	// Detail says why, where the graph's edges do not.
	Detail string
}

// Needs returns what the selected instances need, some of which may be selected too.
func (m *Model) Needs(request Request) []Need {
	m.mu.Lock()
	defer m.mu.Unlock()
	g := &gatherer{Model: m, slice: newSliceBlocks(request.Blocks), planned: map[target.Address]bool{}, walked: map[step]bool{}}
	g.search = eval.NewSearch(g.follow)
	for _, selector := range request.Selected {
		g.take(selector, "")
	}
	selected := len(g.needs)
	g.barred = request.Barred
	for _, name := range request.Outputs {
		if result := m.root.Named(target.Output, name); result != nil {
			g.reader = "output." + name
			g.search.In(result.Value.Reads())
			g.takeUnrepeated(target.Address{}, target.NewBlock(target.Address{}, target.Output, name))
		}
	}
	g.takeDataOf(request.Shown)
	for grew := true; grew; {
		g.drain()
		before := len(g.needs)
		if !g.plansAllReadBy(request.Blocks) {
			g.takeForTheEngine()
		}
		grew = len(g.needs) > before
	}
	return slices.DeleteFunc(g.needs[selected:], func(n Need) bool { return !isStored(n.Address.Block()) })
}

type gatherer struct {
	*Model
	slice  sliceBlocks
	barred target.Set
	search *eval.Search

	needs   []Need
	next    int // the first of needs whose own reads are still to be planned
	planned map[target.Address]bool
	walked  map[step]bool
	reader  string // of what search is visiting
}

// take adds the resources of the slice that a selector overlaps.
func (g *gatherer) take(selector target.Address, detail string) {
	if g.planned[selector] {
		return
	}
	g.planned[selector] = true
	for _, address := range g.slice.resourcesIn(selector) {
		isNew := address == selector || !g.planned[address]
		if isNew && !g.barred.Overlaps(address) {
			g.planned[address] = true
			g.needs = append(g.needs, Need{Address: address, Detail: detail})
		}
	}
}

func (g *gatherer) follow(read eval.Read) bool {
	if read.Presence || g.planned[read.Address] {
		return false
	}
	detail := fmt.Sprintf("%s reads it (%s)", g.reader, where(read.At))
	if read.UnknownKey != nil {
		detail = fmt.Sprintf("%s may read any instance, since the expression at %s is not known before a plan", g.reader, where(*read.UnknownKey))
	}
	g.take(read.Address, detail)
	return false
}

func (g *gatherer) takeDataOf(values []Subject) {
	search := eval.NewSearch(func(read eval.Read) bool {
		for _, address := range g.slice.resourcesIn(read.Address) {
			if address.Kind() == target.Data && !read.Presence {
				g.take(address, g.reader+" reads it")
			}
		}
		return false
	})
	for _, value := range values {
		g.reader = value.Block.String()
		for _, at := range surveyOf(g.root, value.At, value.Block).sites {
			search.In(g.inputsAt(at).reads)
		}
	}
}

func where(at hcl.Range) string { return hclsafe.Range(at).String() }

func (g *gatherer) drain() {
	for ; g.next < len(g.needs); g.next++ {
		selector := g.needs[g.next].Address
		s := surveyAt(g.root, selector)
		g.reader = selector.String()
		g.search.In(eval.Union(s.deciding()...))
		block := selector.Block()
		for _, at := range s.sites {
			address := at.instance()
			g.reader = address.String()
			g.search.In(g.usesAt(at).Reads)
			g.takeUnrepeated(address.Parent(), block)
			for _, awaited := range g.awaited(block) {
				g.take(sameInstance(address, awaited), g.reader+" is read only once this is applied")
			}
		}
	}
}

// step is a block in some instances of its module.
type step struct {
	module target.Address
	block  target.Block
}

// takeUnrepeated follows the graph's edges to the resources that have one
// instance. There is no key to choose, so they count as they do for the engines.
func (g *gatherer) takeUnrepeated(module target.Address, start target.Block) {
	for pending := []step{{module, start}}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if g.walked[at] {
			continue
		}
		g.walked[at] = true
		for e := range g.tree.Graph.Dependencies(at.block) {
			there, reachable := g.moduleAfter(at.module, e)
			switch {
			case !reachable:
			case !e.To.Kind().IsResource():
				pending = append(pending, step{there, e.To})
			case g.repetitionOf(e.To) == graph.Single:
				g.take(addressIn(there, e.To), "")
			}
		}
	}
}

// moduleAfter returns the module instance that an edge leads to, unless that takes a key.
func (g *gatherer) moduleAfter(module target.Address, e graph.Edge) (target.Address, bool) {
	module = enclosing(module, e.To)
	for call := e.To.Module(); call != module.Unkeyed(); call = call.Parent() {
		if g.repetitionOf(call.Block()) != graph.Single {
			return module, false
		}
	}
	there, _ := e.To.Module().Intersect(module)
	return there, true
}

// plansAllReadBy reports whether every resource that the blocks have an edge to is planned whole.
func (g *gatherer) plansAllReadBy(blocks []target.Block) bool {
	for _, block := range blocks {
		for e := range g.tree.Graph.Dependencies(block) {
			if e.To.Kind().IsResource() && !g.plansWhole(addressOf(e.To)) {
				return false
			}
		}
	}
	return true
}

// plansWhole asks about barred too, since planned also notes what was asked for in vain.
func (g *gatherer) plansWhole(resource target.Address) bool {
	return g.planned[resource] && !g.barred.Overlaps(resource)
}

// takeForTheEngine takes in what the slice cannot be planned without, whatever the selected instances read.
func (g *gatherer) takeForTheEngine() {
	planned := make([]target.Address, len(g.needs))
	for i, need := range g.needs {
		planned[i] = need.Address
	}
	l := g.newLayer(g.slice, target.NewSet(planned...))
	l.settle()
	for _, service := range l.services {
		g.reader = service.name
		g.search.In(service.reads)
	}
	for _, read := range l.lacking() {
		g.take(read.Address, fmt.Sprintf("the state lacks it, and the engine evaluates the reference at %s for instances that are not selected too", where(read.At)))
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
		addresses = append(addresses, addressIn(selector, block))
	}
	return addresses
}

// BehindServices returns the managed resources that the providers and actions among some blocks depend on.
// Deleting an object takes no other values.
func BehindServices(g *graph.Graph, blocks []target.Block) target.Set {
	services := slices.DeleteFunc(slices.Clone(blocks), func(b target.Block) bool { return !isService(b) || b.Kind() == target.Import })
	var resources []target.Address
	for e := range g.Upstream(services...) {
		if e.To.Kind() == target.Resource {
			resources = append(resources, addressOf(e.To))
		}
	}
	return target.NewSet(resources...)
}
