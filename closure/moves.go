package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/moves"
	"github.com/tfclosure/tfclosure/target"
)

// move is a moved block, with its ends as seen from the root.
type move struct {
	node     graph.Node
	from, to target.Address
	pending  bool // it has something to move
}

func (b *builder) findMoves() {
	var arrivals []target.Address
	for node := range b.graph.Nodes(target.Moved) {
		m := &move{node: node, from: node.From.In(node.Block.Module()), to: node.To.In(node.Block.Module())}
		for object := range b.request.State.Objects(m.from) {
			if _, isCarried := moves.Carry(node, object.ID().Address); isCarried {
				m.pending = true
				arrivals = append(arrivals, m.to)
				break
			}
		}
		b.moves = append(b.moves, m)
	}
	// One move may carry an object to where the next picks it up.
	for len(arrivals) > 0 {
		arrived := target.NewSet(arrivals...)
		arrivals = nil
		for _, m := range b.moves {
			if !m.pending && arrived.Overlaps(m.from) {
				m.pending, arrivals = true, append(arrivals, m.to)
			}
		}
	}
}

// touches compares whole blocks, because the state is sliced by whole resources.
func (m *move) touches(held target.Set) bool {
	return held.Overlaps(m.from.Unkeyed()) || held.Overlaps(m.to.Unkeyed())
}

// widenMoves takes in both ends of each pending move that touches the slice.
// All of a moved module comes along: once one object is at the new address,
// the engines no longer move the rest, and would destroy it instead.
func (b *builder) widenMoves() {
	implied := b.impliedMoves()
	if len(implied) == 0 && len(b.moves) == 0 {
		return
	}
	held, written := b.heldSet(), b.writeSet()
	widen := func(s seed) {
		switch {
		case written.Contains(s.address):
		case !b.request.Unsafe:
			b.addWrite(s)
		case !held.Contains(s.address):
			b.addRead(s)
		}
	}
	for _, m := range b.moves {
		if m.pending && m.touches(held) {
			b.addBlock(m.node.Block, Mentions, nil)
			widen(seed{address: m.from, cause: PendingMove, at: m.node.Range})
			widen(seed{address: m.to, cause: PendingMove, at: m.node.Range})
		}
	}
	for _, block := range implied {
		for _, address := range movingWhole(block, written) {
			widen(seed{address: address, cause: PendingMove})
		}
	}
}

// movingWhole returns what an implied move of a block adds to the selectors. For a data source that
// is only the rest of what they name in part: one that is merely read is read afresh, wherever it was.
func movingWhole(block target.Block, selectors target.Set) []target.Address {
	if block.Kind() != target.Data {
		return []target.Address{addressOf(block)}
	}
	var sources []target.Address
	for selector := range selectors.All() {
		if selector.Block() == block {
			sources = append(sources, selector.WithKey(target.Key{}))
		}
	}
	return slices.Compact(sources)
}

// impliedMoves returns the members that move without a moved block, and of which only a part may be held.
func (b *builder) impliedMoves() []target.Block {
	var implied []target.Block
	byInstance := b.picksInstances()
	for block := range b.members {
		// A resource that is held whole moves whole, but a module is seldom held whole.
		mayBePartial := b.narrowed[block] || block.Kind() == target.Module || byInstance
		switch {
		case !mayBePartial || b.unmoved[block]:
		case b.impliesMove(block):
			implied = append(implied, block)
		default:
			b.unmoved[block] = true
		}
	}
	slices.SortFunc(implied, target.Block.Compare)
	return implied
}

// impliesMove reports whether count was added to a block or taken from it.
func (s *Scope) impliesMove(block target.Block) bool {
	node, _ := s.graph.Node(block)
	return moves.IsImplied(node, s.request.State)
}

// arrives reports whether pending moves bring an object of the state to a selector.
func (s *Scope) arrives(selector target.Address, hops int) bool {
	return hops <= len(s.moves) && slices.ContainsFunc(s.moves, func(m *move) bool {
		both, overlaps := m.to.Intersect(selector)
		if !m.pending || !overlaps {
			return false
		}
		steps, from := slices.Collect(both.Steps()), slices.Collect(m.from.Steps())
		arrived := len(slices.Collect(m.to.Steps()))
		if last := &from[len(from)-1]; last.Key.IsZero() && m.to.Last().Key.IsZero() {
			last.Key = steps[arrived-1].Key
		}
		origin, err := target.Join(append(from, steps[arrived:]...)...)
		return err == nil && (s.inState(origin) || origin != selector && s.arrives(origin, hops+1))
	})
}

// addChainsOf adds the settled moves that share an end with those among the blocks, and so on, since the engines check them together.
func (b *builder) addChainsOf(blocks []target.Block) {
	isListed := map[target.Block]bool{}
	for _, block := range blocks {
		isListed[block] = true
	}
	byEnd := map[target.Block][]*move{}
	var chain []*move
	for _, m := range b.moves {
		if isListed[m.node.Block] {
			chain = append(chain, m)
		} else if !m.pending {
			byEnd[m.from.Block()], byEnd[m.to.Block()] = append(byEnd[m.from.Block()], m), append(byEnd[m.to.Block()], m)
		}
	}
	for ; len(chain) > 0; chain = chain[1:] {
		b.addBlock(chain[0].node.Block, Unchecked, nil)
		for _, end := range []target.Block{chain[0].from.Block(), chain[0].to.Block()} {
			chain = append(chain, byEnd[end]...)
			delete(byEnd, end)
		}
	}
}

// addMentions keeps the removed blocks that name something in the slice, and the
// settled moves of its blocks, which keep the engines from implying others.
func (b *builder) addMentions() {
	var held target.Set
	for node := range b.graph.Nodes(target.Removed) {
		if held.Len() == 0 {
			held = b.heldSet()
		}
		if held.Overlaps(node.From.In(node.Block.Module())) {
			b.addBlock(node.Block, Mentions, nil)
		}
	}
	for _, m := range b.moves {
		if !m.pending && (b.members[m.from.Block()] != nil || b.members[m.to.Block()] != nil) {
			b.addBlock(m.node.Block, Mentions, nil)
		}
	}
}
