package closure

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// selectForDestroy follows the state's edges, as the engines do: it destroys
// what really uses a target, not what the configuration says will use it.
func (b *builder) selectForDestroy() {
	b.selectTargets()
	for _, block := range b.request.Blocks {
		if node, _ := b.graph.Node(block); node.To.IsRoot() {
			b.addWritesFor(Targeted, selectorsOf(node))
		}
	}
	if b.request.Excludes.Len() > 0 {
		b.selectUnspared()
	}
	b.addWrite(b.learned.seeds...)
	for before := -1; before != len(b.seeds) && b.ctx.Err() == nil; {
		before = len(b.seeds)
		b.followDestroyedMoves()
		b.addStateDependents()
	}
	b.followDependencies()
	b.addMentions()
	b.mentionPendingMoves()
	b.followDependencies()
	b.refuseExcludedUsers()
	b.refuseOtherMoves()
	b.refuseRebound()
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
		address := addressOf(names[i])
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
	if e.From.Module() != doomed.Block().Module() {
		return slices.Collect(s.request.State.Resources(addressOf(e.From)))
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

// excludedObjects returns the instances of the state that are excluded, by any address on their way.
func (b *builder) excludedObjects() target.Set {
	var excluded []target.Address
	for selector := range b.request.Excludes.All() {
		excluded = append(excluded, b.storedIn(selector)...)
	}
	for _, route := range b.routes() {
		if slices.ContainsFunc(route, b.request.Excludes.Contains) {
			excluded = append(excluded, route[0])
		}
	}
	return target.NewSet(excluded...)
}

// selectUnspared selects all but the excluded objects and what they depend on.
func (b *builder) selectUnspared() {
	b.barred = b.excludedObjects()
	for _, route := range b.routes() {
		if !b.barred.Contains(route[0]) && b.barred.Overlaps(route.End()) {
			b.leaveOut(omission{target.NewSet(route[0]), fmt.Sprintf("it moves to %s, which selects an excluded instance too", route.End())})
		}
	}
	var starts []target.Block
	for instance := range b.barred.All() {
		starts = append(starts, instance.Block())
	}
	starts = slices.Compact(starts)
	spared := map[target.Block]bool{}
	for before := -1; before != len(spared); starts = slices.AppendSeq(starts, maps.Keys(spared)) {
		before = len(spared)
		// The configuration knows what moves by its new name, and the state by its old one.
		for _, route := range b.routes() {
			from, to := route[0].Block(), route.End().Block()
			if b.barred.Contains(route[0]) && !slices.Contains(starts, to) {
				starts = append(starts, to)
			}
			if spared[from] || spared[to] {
				spared[from], spared[to] = true, true
			}
		}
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
		switch {
		case spared[resource.Block()]:
		case b.barred.Overlaps(resource) || b.request.Excludes.Overlaps(resource):
			b.addWritesFor(NotExcluded, slices.DeleteFunc(b.storedIn(resource), b.barred.Contains))
		default:
			b.addWrite(seed{address: resource, cause: NotExcluded})
		}
	}
}

func (b *builder) refuseExcludedUsers() {
	written := b.writeSet()
	for instance := range b.barred.All() {
		if written.Overlaps(instance) {
			b.report(excludedButNeeded(instance, "it depends on something that is destroyed"))
		}
	}
}

// followDestroyedMoves adds the other names of what is destroyed under one of several. What survives does not move.
func (b *builder) followDestroyedMoves() {
	written := b.writeSet()
	for _, m := range b.moves {
		isWhole := written.Contains(m.from) != written.Contains(m.to) && !m.from.Overlaps(m.to)
		if m.pending && isWhole && !b.inState(m.to) && !b.request.Excludes.Overlaps(m.to) {
			b.addWrite(seed{address: m.from, cause: PendingMove, at: m.node.Range})
			b.addWrite(seed{address: m.to, cause: PendingMove, at: m.node.Range})
		}
	}
	written = b.writeSet()
	for _, route := range b.routes() {
		if !slices.ContainsFunc(route, written.Contains) {
			continue
		}
		for _, address := range slices.DeleteFunc(slices.Clone(route), written.Contains) {
			if !b.selectsSurvivor(address, route[0], written) {
				b.addWrite(seed{address: address, cause: PendingMove})
			}
		}
	}
}

// selectsSurvivor reports whether an instance's other address is one without a key, and so selects siblings that are to stay.
func (b *builder) selectsSurvivor(address, instance target.Address, written target.Set) bool {
	survives := func(other target.Address) bool { return other != instance && !written.Contains(other) }
	return address.Kind() != target.Data && slices.ContainsFunc(b.storedIn(address), survives)
}

// mentionPendingMoves keeps the moved blocks that give a destroyed object the address that it has in the full plan.
func (b *builder) mentionPendingMoves() {
	written := b.writeSet()
	for _, m := range b.moves {
		if m.pending && m.touches(written) {
			b.addBlock(m.node.Block, Mentions, nil)
		}
	}
}

// refuseOtherMoves refuses what the write set cannot name, and a pending move of something that survives and configures a
// provider. The engines would only plan that as a target, which here means destroying it. A slice can do without any other survivor.
func (b *builder) refuseOtherMoves() {
	written, needed := b.writeSet(), instances.BehindServices(b.graph, slices.Collect(b.Blocks()))
	refused := map[target.Address]bool{}
	for _, route := range b.routes() {
		resource, isDestroyed := route.End().Unkeyed(), written.Contains(route[0])
		isInTheWay := isDestroyed && !written.Contains(route.End()) || !isDestroyed && needed.Overlaps(resource)
		if isInTheWay && !refused[resource] {
			refused[resource] = true
			node, _ := b.graph.Node(resource.Block())
			b.report(diag.Errorf(diag.Unproven, "%s has a pending move, and this destroy needs it but does not destroy all of it", resource).
				At(node.Range).About(resource).WithFix("apply the move first: %s", remedy.Apply(resource)))
		}
	}
}
