package closure

import (
	"context"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// builder grows a scope. Nothing ever leaves it, and there are two ways in:
//
//   - By selector, which may name some instances only: addWrite and addRead.
//   - By block, which is all its instances in all module instances: addBlock and addDependency.
//
// The invariant: whatever the instances in the slice depend on is in the slice
// too, or is reached from unfollowed or undecided. followDependencies empties
// both lists, and so leaves the slice closed.
type builder struct {
	*Scope
	ctx context.Context

	writes []target.Address // the keys of seeds, in the order of their arrival
	reads  []target.Address // what addRead was given; blocks that are needed whole are read too

	unfollowed []target.Block       // members whose dependencies are still to be added
	undecided  []instanceDependency // dependencies that the write set may turn out to satisfy

	evaluated []instances.Subject // values that the engine must evaluate, as they may fail

	byInstance bool // needs is the read set, in place of the blocks that are needed whole

	narrowed        map[target.Block]bool   // resources that some selector names with a key
	unmoved         map[target.Block]bool   // blocks that are known to imply no move
	unmatched       map[target.Address]bool // selectors that match nothing
	providerChecked map[target.Address]bool // resources whose recorded provider has been looked at
	providers       func() map[state.Provider]target.Block
	routes          func() []moves.Route
}

func newBuilder(ctx context.Context, request Request, known learned) *builder {
	scope := opaque.Wrap[Scope](new(instances.Slice))
	scope.request, scope.graph, scope.learned = request, request.Config, known
	scope.members, scope.seeds, scope.readSeeds = map[target.Block]*member{}, map[target.Address]seed{}, map[target.Address]seed{}
	if values := request.values(); values != nil {
		scope.model = values.With(request.State)
	}
	return &builder{
		Scope: scope, ctx: ctx,
		narrowed: map[target.Block]bool{}, unmoved: map[target.Block]bool{},
		unmatched: map[target.Address]bool{}, providerChecked: map[target.Address]bool{},
		providers: sync.OnceValue(func() map[state.Provider]target.Block { return providersByAddress(scope.graph) }),
		routes:    sync.OnceValue(func() []moves.Route { return moves.Routes(scope.graph, request.State) }),
	}
}

func (b *builder) report(d diag.Diagnostic) { b.diagnostics = append(b.diagnostics, d) }

// addWrite puts selectors in the write set. The first reason for each stands.
func (b *builder) addWrite(seeds ...seed) {
	for _, s := range seeds {
		if _, known := b.seeds[s.address]; !known {
			b.seeds[s.address] = s
			b.writes = append(b.writes, s.address)
			b.addSelected(s)
		}
	}
}

// addWritesFor is addWrite for selectors that have one cause.
func (b *builder) addWritesFor(cause Cause, selectors []target.Address) {
	for _, address := range selectors {
		b.addWrite(seed{address: address, cause: cause})
	}
}

// addRead puts a selector in the read set, although no member depends on it.
func (b *builder) addRead(s seed) {
	b.readSeeds[s.address] = s
	b.reads = append(b.reads, s.address)
	b.addSelected(s)
}

// addSelected makes members of the blocks that a selector overlaps.
func (b *builder) addSelected(s seed) {
	blocks := b.blocksIn(s.address)
	for _, block := range blocks {
		m := b.member(block)
		if m.cause == "" {
			m.cause, m.trail = s.cause, s.trail
		}
		if isKeyed(s.address) {
			b.narrowed[block] = true
		}
	}
	instance := moduleInstanceOf(s.address)
	if instance.IsRoot() {
		b.unfollowed = append(b.unfollowed, blocks...)
	} else {
		b.followWithin(instance, blocks)
	}
	b.addOrphanDependencies(s.address)
}

// addBlock adds all of a block for a reason of its own.
func (b *builder) addBlock(block target.Block, cause Cause, t *trail) {
	m := b.member(block)
	if m.whole {
		return
	}
	if m.cause == "" && !m.isDependency() {
		m.cause, m.trail = cause, t
	}
	m.whole = true
	b.unfollowed = append(b.unfollowed, block)
}

// addDependency adds all of the block that an edge leads to, as the engines do.
func (b *builder) addDependency(e graph.Edge) {
	if m := b.member(e.To); !m.whole {
		m.reachedBy(e)
		m.whole = true
		b.unfollowed = append(b.unfollowed, e.To)
	}
}

// member returns the slice's entry for a block, and makes one if there is none.
func (b *builder) member(block target.Block) *member {
	m := b.members[block]
	if m == nil {
		m = &member{}
		b.members[block] = m
	}
	return m
}

// growth rises with each new selector and block.
func (b *builder) growth() int { return len(b.seeds) + len(b.members) }

func (b *builder) isClosed() bool { return len(b.unfollowed) == 0 && len(b.undecided) == 0 }

// writeSet returns the write set so far.
func (b *builder) writeSet() target.Set { return target.NewSet(b.writes...) }

// heldSet returns the write and the read set so far.
func (b *builder) heldSet() target.Set {
	return target.NewSet(slices.Concat(b.writes, b.readSelectors())...)
}

// readSelectors returns the read set so far, with what is written too still in it.
func (b *builder) readSelectors() []target.Address {
	reads := slices.Clone(b.reads)
	for block, m := range b.members {
		staysNarrow := b.request.Unsafe && b.narrowed[block]
		if m.whole && isStored(block) && !staysNarrow {
			reads = append(reads, addressOf(block))
		}
	}
	return reads
}
