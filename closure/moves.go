package closure

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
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
			if m.pending = m.takes(object.ID().Address); m.pending {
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

// takes reports whether the move applies to an instance that m.from contains.
// In a moved block a step without a key means the instance without one, except
// that two ends that both finish without a key move every instance.
func (m *move) takes(instance target.Address) bool {
	steps, wanted := slices.Collect(instance.Steps()), slices.Collect(m.from.Steps())
	declaredAt := len(wanted) - len(slices.Collect(m.node.From.Steps()))
	end := len(wanted)
	if m.from.Last().Key.IsZero() && m.to.Last().Key.IsZero() {
		end--
	}
	return slices.Equal(steps[declaredAt:end], wanted[declaredAt:end])
}

// touches compares whole blocks, because the state is sliced by whole resources.
func (m *move) touches(held target.Set) bool {
	return held.Overlaps(m.from.Unkeyed()) || held.Overlaps(m.to.Unkeyed())
}

// widenMoves takes in both ends of each pending move that touches the slice.
// All of a moved module comes along: once one object is at the new address,
// the engines no longer move the rest, and would destroy it instead.
func (b *builder) widenMoves() {
	var held, written target.Set
	if len(b.moves) > 0 || len(b.narrowed) > 0 {
		held, written = b.held(), target.NewSet(b.writes...)
	}
	widen := func(s seed) {
		switch {
		case written.Contains(s.address):
		case !b.request.Unsafe:
			b.add(s)
		case !held.Contains(s.address):
			b.reads = append(b.reads, s.address)
			b.hold(s)
		}
	}
	for _, m := range b.moves {
		if m.pending && m.touches(held) {
			b.keep(m.node.Block, Mentions, nil)
			widen(seed{address: m.from, cause: PendingMove, at: m.node.Range})
			widen(seed{address: m.to, cause: PendingMove, at: m.node.Range})
		}
	}
	for _, block := range slices.SortedFunc(maps.Keys(b.narrowed), target.Block.Compare) {
		if address, _ := block.Address(); b.impliesMove(block) {
			widen(seed{address: address, cause: PendingMove})
		}
	}
}

// impliesMove reports whether count was added to a resource or taken from it,
// which moves its first instance without a moved block.
func (b *builder) impliesMove(block target.Block) bool {
	node, _ := b.graph.Node(block)
	address, _ := block.Address()
	if b.request.Config == nil || block.Kind() != target.Resource || node.Repetition == graph.ForEach {
		return false
	}
	var leaving target.Key
	if node.Repetition == graph.Single {
		leaving = target.IntKey(0)
	}
	for object := range b.request.State.Objects(address) {
		if object.ID().Address.Last().Key == leaving {
			return true
		}
	}
	return false
}

// addMentions keeps the removed blocks that name something in the slice, and the
// settled moves of its resources, which keep the engines from implying others.
func (b *builder) addMentions() {
	var held target.Set
	for node := range b.graph.Nodes(target.Removed) {
		if held.Len() == 0 {
			held = b.held()
		}
		if held.Overlaps(node.From.In(node.Block.Module())) {
			b.keep(node.Block, Mentions, nil)
		}
	}
	for _, m := range b.moves {
		isResource := m.from.Kind() == target.Resource && !strings.HasPrefix(m.node.From.String(), "module.")
		if !m.pending && isResource && b.members[m.from.Block()] != nil {
			b.keep(m.node.Block, Mentions, nil)
		}
	}
}
