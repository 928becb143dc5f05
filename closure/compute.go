package closure

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Compute returns the closure of a request. Its cost follows the size of the
// closure. The error holds diagnostics; see diag.From.
func Compute(ctx context.Context, request Request) (*Scope, error) {
	request.Blocks = slices.Clone(request.Blocks)
	if request.Changed != nil {
		request.Changed = &Changes{slices.Clone(request.Changed.Blocks)}
	}
	return compute(ctx, request, learned{})
}

// builder grows a scope until nothing more is needed.
type builder struct {
	*Scope
	ctx       context.Context
	writes    []target.Address
	reads     []target.Address // state that is held without a block that needs it
	queue     []target.Block   // members whose dependencies are still to be visited
	narrowed  map[target.Block]bool
	barred    target.Set // all that an exclusion leaves out
	moves     []*move
	providers map[state.Provider]target.Block
}

func compute(ctx context.Context, request Request, known learned) (*Scope, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	b := builder{ctx: ctx, narrowed: map[target.Block]bool{}, Scope: &Scope{
		request: request, graph: request.Config, learned: known,
		members: map[target.Block]*member{}, seeds: map[target.Address]seed{},
	}}
	b.checkGraph()
	b.findMoves()
	b.checkSelectors()
	if err := b.diagnostics.Err(); err != nil {
		return nil, err
	}
	switch {
	case request.Targets.Contains(target.Address{}):
		b.selectEverything()
	case request.Destroy:
		b.selectForDestroy()
	default:
		b.selectForPlan()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b.finish()
	if err := b.diagnostics.Err(); err != nil {
		return nil, err
	}
	return b.Scope, nil
}

func (b *builder) report(d diag.Diagnostic) { b.diagnostics = append(b.diagnostics, d) }

func (b *builder) checkGraph() {
	if b.request.Unsafe {
		b.report(diag.Warningf(diag.UnsafeTarget, "the widening checks are off, so this plan may differ from the full plan"))
	}
	if b.graph == nil {
		b.graph = b.request.State.Graph()
		b.report(diag.Warningf(diag.Unproven, "the closure comes from the state alone").
			WithDetail("A state does not show new resources and references, moves, imports, lifecycle changes, providers' dependencies, outputs or the validation set.").
			WithFix("give the configuration too"))
		return
	}
	// A cycle anywhere fails the full plan, so there is nothing for a scoped plan to agree with.
	for _, cycle := range b.graph.Cycles() {
		d := cycle.Diagnostic()
		if b.request.Unsafe {
			d.Severity = diag.Warning
		}
		b.report(d)
	}
}

func (b *builder) selectEverything() {
	b.record(seed{cause: Targeted})
	for node := range b.graph.Nodes() {
		b.members[node.Block] = &member{cause: Targeted}
	}
	b.outputs = slices.Collect(b.request.State.Outputs())
}

func (b *builder) selectForPlan() {
	for address := range b.request.Targets.All() {
		b.add(seed{address: address, cause: Targeted})
	}
	for _, block := range b.request.Blocks {
		b.addBlock(block)
	}
	if b.request.Excludes.Len() > 0 {
		b.selectUnexcluded()
	}
	if b.request.Changed != nil {
		b.selectChanged()
	}
	b.drain()
	for _, learned := range b.learned.seeds {
		b.add(learned)
	}
	for grew := true; grew && b.ctx.Err() == nil; {
		b.drain()
		before := len(b.seeds) + len(b.members)
		b.widenNarrowed()
		b.widenReplaced()
		b.widenMoves()
		if b.request.WithDependents {
			b.addDependents(target.NewSet(b.writes...))
		}
		b.addMentions()
		grew = len(b.seeds)+len(b.members) > before || len(b.queue) > 0
	}
	b.addOutputs()
}

// record puts a selector in the write set.
func (b *builder) record(s seed) {
	if _, known := b.seeds[s.address]; !known {
		b.seeds[s.address] = s
		b.writes = append(b.writes, s.address)
	}
}

// add puts a selector in the write set, and what it selects in the slice.
func (b *builder) add(s seed) {
	if _, known := b.seeds[s.address]; known {
		return
	}
	b.record(s)
	b.hold(s)
}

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
	if s.address.Kind() == target.Module {
		b.visitWithin(s.address.Unkeyed(), selected)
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

// visitWithin follows dependencies from the blocks of a selected module.
// Those inside it are needed only in the selected instances.
func (b *builder) visitWithin(module target.Address, blocks []target.Block) {
	seen := map[target.Block]bool{}
	for _, block := range blocks {
		seen[block] = true
	}
	for pending := slices.Clone(blocks); len(pending) > 0; pending = pending[1:] {
		for e := range b.graph.Dependencies(pending[0]) {
			if !staysIn(module, e) {
				b.need(e)
			} else if !seen[e.To] {
				seen[e.To], pending = true, append(pending, e.To)
				if m := b.member(e.To); m.via == (graph.Edge{}) {
					m.via = e
				}
			}
		}
	}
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
	for ; len(b.queue) > 0; b.queue = b.queue[1:] {
		if m := b.members[b.queue[0]]; !m.visited {
			m.visited = true
			for e := range b.graph.Dependencies(b.queue[0]) {
				b.need(e)
			}
		}
	}
}

// holdOrphans takes in what the engine needs to delete objects that have no
// block: their provider, and the calls of the modules that still exist.
func (b *builder) holdOrphans(selector target.Address) {
	for resource := range b.request.State.Resources(selector) {
		block := resource.Block()
		if _, declared := b.graph.Node(block); declared {
			continue
		}
		for module := block.Module(); !module.IsRoot(); module = module.Parent() {
			if _, declared := b.graph.Node(module.Block()); declared {
				b.need(graph.Edge{From: block, To: module.Block(), Kind: graph.State})
				break
			}
		}
		for object := range b.request.State.Objects(resource) {
			if provider, ok := b.providerBlock(object.Provider()); ok {
				b.need(graph.Edge{From: block, To: provider, Kind: graph.State})
			}
		}
	}
}

func (b *builder) providerBlock(p state.Provider) (target.Block, bool) {
	if b.providers == nil {
		b.providers = map[state.Provider]target.Block{}
		for node := range b.graph.Nodes(target.Provider) {
			b.providers[state.Provider{Module: node.Block.Module(), Source: node.Provider, Alias: aliasOf(node.Block)}] = node.Block
		}
	}
	p.Source = config.ProviderSource(p.Source)
	block, ok := b.providers[p]
	return block, ok
}

// addBlock selects a declaration.
func (b *builder) addBlock(block target.Block) {
	node, _ := b.graph.Node(block)
	for _, address := range selectorsOf(node) {
		b.add(seed{address: address, cause: Targeted})
	}
	if kind := block.Kind(); !isStored(block) && kind != target.Check && kind != target.Import && kind != target.Moved {
		b.keep(block, Targeted, nil)
	}
}

// selectorsOf returns the objects that a declaration is about.
func selectorsOf(node graph.Node) []target.Address {
	var selectors []target.Address
	if address, ok := node.Block.Address(); ok && !node.InCheck && (isStored(node.Block) || address.Kind() == target.Module) {
		selectors = append(selectors, address)
	}
	for _, end := range []target.Address{node.From, node.To} {
		if !end.IsRoot() {
			selectors = append(selectors, end.In(node.Block.Module()))
		}
	}
	return selectors
}

// held returns every selector that the slice has so far.
func (b *builder) held() target.Set { return target.NewSet(slices.Concat(b.writes, b.wholeReads())...) }

func (b *builder) wholeReads() []target.Address {
	reads := slices.Clone(b.reads)
	for block, m := range b.members {
		if address, ok := block.Address(); ok && m.whole && isStored(block) && (!b.request.Unsafe || !b.narrowed[block]) {
			reads = append(reads, address)
		}
	}
	return reads
}

func (b *builder) widenNarrowed() {
	if len(b.narrowed) == 0 || b.request.Unsafe {
		return
	}
	written := target.NewSet(b.writes...)
	for _, block := range slices.SortedFunc(maps.Keys(b.narrowed), target.Block.Compare) {
		if address, _ := block.Address(); b.members[block].whole && !written.Contains(address) {
			b.add(seed{address: address, cause: NarrowedDependency})
		}
	}
}

// widenReplaced adds the dependencies that --replace names: they are sure to change.
func (b *builder) widenReplaced() {
	if b.request.Replace.Len() == 0 || b.request.Unsafe {
		return
	}
	written, read := target.NewSet(b.writes...), target.NewSet(b.wholeReads()...)
	for address := range b.request.Replace.All() {
		if read.Contains(address) && !written.Contains(address) {
			b.add(seed{address: address.Unkeyed(), cause: PendingChange})
		}
	}
}

// addOutputs takes each root output that reads some resource, and none outside the slice.
func (b *builder) addOutputs() {
	reach := map[target.Block]ancestry{}
	for node := range b.graph.Nodes(target.Output) {
		if isRootOutput(node.Block) && b.ancestryOf(node.Block, reach) == inside {
			b.keep(node.Block, Dependent, nil)
		}
	}
	// Resources that an output reads stay as narrow as they are.
	for ; len(b.queue) > 0; b.queue = b.queue[1:] {
		for e := range b.graph.Dependencies(b.queue[0]) {
			if !isStored(e.To) {
				b.need(e)
			}
		}
	}
}

// ancestry says where the resources that a block reads are.
type ancestry uint8

const (
	none ancestry = iota + 1
	inside
	outside
)

func (b *builder) ancestryOf(start target.Block, known map[target.Block]ancestry) ancestry {
	// A block stays on the stack until all its dependencies are known.
	expanded := map[target.Block]bool{}
	for stack := []target.Block{start}; len(stack) > 0; {
		block, result, height := stack[len(stack)-1], none, len(stack)
		for e := range b.graph.Dependencies(block) {
			if e.To.Kind().IsResource() && known[e.To] == 0 {
				address, _ := e.To.Address()
				if known[e.To] = outside; b.members[e.To] != nil && !b.excluded.Overlaps(address) {
					known[e.To] = inside
				}
			}
			if result = max(result, known[e.To]); result == outside {
				stack = stack[:height]
				break
			}
			if known[e.To] == 0 && !expanded[e.To] {
				stack = append(stack, e.To)
			}
		}
		if expanded[block] = true; len(stack) == height {
			known[block], stack = result, stack[:height-1]
		}
	}
	return known[start]
}

func (b *builder) finish() {
	b.stale = sync.OnceValues(b.findStale)
	b.write = target.NewSet(b.writes...)
	b.read = target.NewSet(slices.DeleteFunc(b.wholeReads(), b.write.Contains)...)
	for block := range b.members {
		if isRootOutput(block) {
			b.outputs = append(b.outputs, block.Name())
		}
	}
	slices.Sort(b.outputs)
	b.outputs = slices.Compact(b.outputs)
	for address := range b.request.Replace.All() {
		if !b.Covers(address) && !b.read.Contains(address) {
			b.report(diag.Warningf(diag.ReplaceIgnored, "%s is outside the scope, so it is not replaced", address).About(address).
				WithFix("add %s", targetFlag(address)))
		}
	}
	b.reportWidenings()
}
