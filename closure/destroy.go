package closure

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// selectForDestroy follows the state's edges, as the engines do: it destroys
// what really uses a target, not what the configuration says will use it.
func (b *builder) selectForDestroy() {
	b.selectTargets()
	for _, block := range b.request.Blocks {
		if node, _ := b.graph.Node(block); node.To.IsRoot() {
			for _, address := range selectorsOf(node) {
				b.addWrite(seed{address: address, cause: Targeted})
			}
		}
	}
	if b.request.Excludes.Len() > 0 {
		b.selectUnspared()
	}
	for _, learned := range b.learned.seeds {
		b.addWrite(learned)
	}
	for before := -1; before != len(b.seeds) && b.ctx.Err() == nil; {
		before = len(b.seeds)
		b.followDestroyedMoves()
		b.addStateDependents()
	}
	b.followDependencies()
	b.addMentions()
	b.followDependencies()
	b.refuseOtherMoves()
	b.findNeeds()
}

func (b *builder) addStateDependents() {
	recorded := b.request.State.Graph()
	done := map[target.Address]bool{}
	// The judge knows the write set as it is now, so with one, what is added here waits for the next call.
	judge, judged := b.newUserJudge(), len(b.writes)
	for next := 0; next < len(b.writes) && (judge == nil || next < judged); next++ {
		from := b.seeds[b.writes[next]]
		for object := range b.request.State.Objects(from.address) {
			doomed := object.ID().Address.WithKey(target.Key{})
			if done[doomed] {
				continue
			}
			done[doomed] = true
			for _, name := range b.namesOf(doomed.Block()) {
				for e := range recorded.Dependents(name) {
					if judge.leavesSome(doomed, e.From) {
						b.addUsersOfPart(judge, doomed, e, from.trail)
					} else {
						b.addUsers(doomed, e, from.trail)
					}
				}
			}
		}
	}
}

// namesOf returns a block and its former names, which dependency lists keep until their objects are next applied.
func (s *Scope) namesOf(block target.Block) []target.Block {
	names := []target.Block{block}
	for i := 0; i < len(names); i++ {
		address, _ := names[i].Address()
		for _, m := range s.moves {
			if to := m.to.Unkeyed(); !m.pending && to.Contains(address) {
				former, err := target.Parse(m.from.Unkeyed().String() + address.String()[len(to.String()):])
				if err == nil && !s.declares(former.Block()) && !slices.Contains(names, former.Block()) && len(names) <= len(s.moves) {
					names = append(names, former.Block())
				}
			}
		}
	}
	return names
}

// possibleUsers returns the resources at the start of a recorded edge that can depend on doomed.
func (s *Scope) possibleUsers(doomed target.Address, e graph.Edge) []target.Address {
	block, _ := e.From.Address()
	if e.From.Module() != doomed.Block().Module() {
		return slices.Collect(s.request.State.Resources(block))
	}
	// Instances of one module do not use each other.
	resources := slices.Collect(s.request.State.Resources(instancesIn(doomed.Parent(), e.From)))
	return slices.DeleteFunc(resources, func(resource target.Address) bool { return resource.Parent() != doomed.Parent() })
}

// addUsers adds the instances at the start of e that depend on doomed.
func (b *builder) addUsers(doomed target.Address, e graph.Edge, rest *trail) {
	for _, resource := range b.possibleUsers(doomed, e) {
		if _, known := b.seeds[resource]; known {
			continue
		}
		var users []target.Address
		all := true
		for object := range b.request.State.Objects(resource) {
			if slices.Contains(object.Dependencies(), e.To) {
				users = append(users, object.ID().Address)
			} else {
				all = false
			}
		}
		if all {
			users = []target.Address{resource}
		}
		for _, user := range users {
			b.addWrite(seed{address: user, cause: Dependent, trail: &trail{e, rest}})
		}
	}
}

// selectUnspared selects all but the excluded objects and what they depend on.
func (b *builder) selectUnspared() {
	var starts []target.Block
	for selector := range b.request.Excludes.All() {
		for resource := range b.request.State.Resources(selector) {
			starts = append(starts, resource.Block())
		}
	}
	spared := map[target.Block]bool{}
	for before := -1; before != len(spared); starts = slices.AppendSeq(starts, maps.Keys(spared)) {
		before = len(spared)
		for _, g := range []*graph.Graph{b.graph, b.request.State.Graph()} {
			for _, start := range starts {
				for e := range g.Dependencies(start) {
					spared[e.To] = true
				}
			}
			for e := range g.Upstream(starts...) {
				spared[e.To] = true
			}
		}
	}
	for resource := range b.request.State.Resources(target.Address{}) {
		if spared[resource.Block()] {
			continue
		}
		if !b.request.Excludes.Overlaps(resource) {
			b.addWrite(seed{address: resource, cause: NotExcluded})
			continue
		}
		for object := range b.request.State.Objects(resource) {
			if address := object.ID().Address; !b.request.Excludes.Contains(address) {
				b.addWrite(seed{address: address, cause: NotExcluded})
			}
		}
	}
	b.barred = b.request.Excludes
}

// followDestroyedMoves adds the other name of what is destroyed under one of two.
func (b *builder) followDestroyedMoves() {
	written := b.writeSet()
	for _, m := range b.moves {
		if m.pending && written.Contains(m.from) != written.Contains(m.to) && !m.from.Overlaps(m.to) {
			b.addWrite(seed{address: m.from, cause: PendingMove, at: m.node.Range})
			b.addWrite(seed{address: m.to, cause: PendingMove, at: m.node.Range})
		}
	}
}

// refuseOtherMoves refuses a pending move of something that must survive.
// The engines would only plan it as a target, which here means destroying it.
func (b *builder) refuseOtherMoves() {
	held, written := b.heldSet(), b.writeSet()
	refuse := func(at diag.Range, address target.Address) {
		b.report(diag.Errorf(diag.Unproven, "%s has a pending move, and this destroy needs it but does not destroy all of it", address).
			At(at).About(address).WithFix("apply the move first: %s", remedy.Apply(address)))
	}
	for _, m := range b.moves {
		switch {
		case !m.pending || !m.touches(held):
		case written.Contains(m.from) && written.Contains(m.to):
			b.addBlock(m.node.Block, Mentions, nil)
		default:
			refuse(m.node.Range, m.to)
		}
	}
	b.followDependencies()
	for block := range b.Blocks() {
		address, _ := block.Address()
		if block.Kind() != target.Data && b.impliesMove(block) && !b.destroysAll(address, written) { // a data source is read afresh
			node, _ := b.graph.Node(block)
			refuse(node.Range, address)
		}
	}
}

func (b *builder) destroysAll(address target.Address, written target.Set) bool {
	if address.Kind() == target.Module {
		return written.Contains(address)
	}
	for resource := range b.request.State.Resources(address) {
		if !written.Contains(resource) {
			return false
		}
	}
	return true
}
