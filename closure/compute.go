package closure

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// Compute returns the closure of a request. Its cost follows the size of the
// closure. The error holds diagnostics; see diag.From.
func Compute(ctx context.Context, request Request) (*Scope, error) {
	request.Blocks = slices.Clone(request.Blocks)
	if request.Changed != nil {
		request.Changed = &Changes{slices.Clone(request.Changed.Blocks)}
	}
	return compute(ctx, request.withEvidence(), learned{})
}

// compute starts afresh each time, so a scope depends only on its request and on what plans have shown.
func compute(ctx context.Context, request Request, known learned) (*Scope, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	b := newBuilder(ctx, request, known)
	b.checkGraph()
	b.findMoves()
	b.checkSelectors()
	if err := b.diagnostics.Err(); err != nil {
		return nil, err
	}
	switch {
	case request.Targets.Contains(target.Address{}):
		b.selectEverything()
	case b.edits().IsPiece:
		b.selectPiece()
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
	if b.graph.Partial() {
		b.report(diag.Warningf(diag.Unproven, "the configuration was loaded without init, so the closure lacks what is inside its remote modules").
			WithFix("run init, and load it again"))
	}
	if b.request.Changed != nil && b.request.State == nil {
		b.report(diag.Notef(diag.UnseenChanges, "there is no state, so every resource counts as missing, and is selected"))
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

// selectEverything follows no dependency, since nothing is left out.
func (b *builder) selectEverything() {
	everything := target.Address{}
	b.seeds[everything] = seed{cause: Targeted}
	b.writes = []target.Address{everything}
	for node := range b.graph.Nodes() {
		b.members[node.Block] = &member{cause: Targeted}
	}
	b.outputs = slices.Collect(b.request.State.Outputs())
}

func (b *builder) selectForPlan() {
	b.selectTargets()
	for _, block := range b.request.Blocks {
		b.selectDeclaration(block)
	}
	if b.request.Excludes.Len() > 0 {
		b.selectUnexcluded()
	}
	if b.request.Changed != nil {
		b.selectChanged()
	}
	if b.request.WithDependents {
		b.selectDependents()
	}
	// What was asked for is followed first, so that reasons lead back to it.
	b.followDependencies()
	b.addWrite(b.learned.seeds...)
	for _, learned := range b.learned.reads {
		b.addRead(learned)
	}
	b.widenUntilStable()
	b.findNeeds()
	b.addOutputs()
}

func (b *builder) selectTargets() {
	for address := range b.request.Targets.All() {
		if !b.unmatched[address] {
			b.addWrite(seed{address: address, cause: Targeted})
		}
	}
}

// selectDeclaration selects the objects that a block is about, and the block itself if the engine can load it alone.
func (b *builder) selectDeclaration(block target.Block) {
	node, _ := b.graph.Node(block)
	b.addWritesFor(Targeted, selectorsOf(node))
	switch block.Kind() {
	case target.Resource, target.Data, target.Import, target.Moved:
	case target.Check:
		if b.model != nil && b.model.TakesChecks {
			b.addCheck(block, Targeted)
		}
	default:
		b.addBlock(block, Targeted, nil)
	}
}

// addCheck adds a check block with its own data sources, which its assertions need not read.
func (b *builder) addCheck(check target.Block, cause Cause) {
	for _, block := range append(b.model.DataIn(check), check) {
		b.addBlock(block, cause, nil)
	}
}

// selectorsOf returns the objects that a declaration is about.
func selectorsOf(node graph.Node) []target.Address {
	var selectors []target.Address
	address, hasAddress := node.Block.Address()
	hasObjects := isStored(node.Block) || address.Kind() == target.Module
	if hasAddress && hasObjects && !node.InCheck {
		selectors = append(selectors, address)
	}
	for _, end := range []target.Address{node.From, node.To} {
		if !end.IsRoot() {
			selectors = append(selectors, end.In(node.Block.Module()))
		}
	}
	return selectors
}

// widenUntilStable applies the rules that need no plan. What one adds may give another more to do.
func (b *builder) widenUntilStable() {
	for b.ctx.Err() == nil {
		b.followDependencies()
		before := b.growth()
		b.widenNarrowed()
		b.widenReplaced()
		b.widenMoves()
		b.widenRebound()
		if b.request.WithDependents {
			b.selectDependents()
		}
		b.addMentions()
		if b.growth() == before && b.isClosed() {
			return
		}
	}
}

// widenNarrowed selects all of a resource that is both selected in part and
// needed whole. Under -target the engines would plan only the part.
func (b *builder) widenNarrowed() {
	if len(b.narrowed) == 0 || b.request.Unsafe || b.picksInstances() {
		return
	}
	written := b.writeSet()
	for _, block := range slices.SortedFunc(maps.Keys(b.narrowed), target.Block.Compare) {
		neededWhole := b.members[block] != nil && b.members[block].whole
		if address := addressOf(block); neededWhole && !written.Contains(address) {
			b.addWrite(seed{address: address, cause: NarrowedDependency})
		}
	}
}

// widenReplaced adds the dependencies that --replace names: they are sure to change.
func (b *builder) widenReplaced() {
	if b.request.Replace.Len() == 0 || b.request.Unsafe {
		return
	}
	written := b.writeSet()
	b.findNeeds()
	read := target.NewSet(b.neededSelectors()...)
	for address := range b.request.Replace.All() {
		if !read.Contains(address) || written.Contains(address) {
			continue
		}
		if !b.byInstance {
			address = address.Unkeyed()
		}
		b.addWrite(seed{address: address, cause: PendingChange})
	}
}

// finish turns what the builder has gathered into the scope's sets and diagnostics.
func (b *builder) finish() {
	b.stale, b.size = sync.OnceValues(b.findStale), sync.OnceValue(b.findSize)
	slice := opaque.Unwrap[instances.Slice](b.Scope)
	slice.Evaluated, slice.IsPiece = b.evaluated, b.edits().IsPiece
	b.write = b.writeSet()
	b.read = target.NewSet(slices.DeleteFunc(b.neededSelectors(), b.write.Contains)...)
	slice.Set(b.model, slices.Collect(b.Blocks()), b.write.Union(b.read))
	for block := range b.members {
		if isRootOutput(block) {
			b.outputs = append(b.outputs, block.Name())
		}
	}
	slices.Sort(b.outputs)
	b.outputs = slices.Compact(b.outputs)
	for address := range b.request.Replace.All() {
		if !b.plans(address) {
			b.report(diag.Warningf(diag.ReplaceIgnored, "%s is outside the scope, so it is not replaced", address).About(address).
				WithFix("add %s", remedy.Target(address)))
		}
	}
	b.reportWidenings()
}
