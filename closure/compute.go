package closure

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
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
	wanted    []want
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
	if b.request.WithDependents {
		b.addDependents(target.NewSet(b.writes...))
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
		grew = len(b.seeds)+len(b.members) > before || len(b.queue)+len(b.wanted) > 0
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
		if address, _ := block.Address(); b.members[block] != nil && b.members[block].whole && !written.Contains(address) {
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
