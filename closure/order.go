package closure

import (
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// create_before_destroy spreads from a resource to all that it depends on. The
// engines work that out from the configuration for a replacement. They also
// record it in the state, since a deleted object has no configuration to ask.

// mustLetGoFirst finds the create_before_destroy dependents that the plan leaves
// out. The full plan deletes an old object only once they have let go of it.
func (s *Scope) mustLetGoFirst(p *plan.Plan) []seed {
	if s.request.Unsafe || s.request.Destroy {
		return nil
	}
	seeds := slices.Concat(s.dependentsOfReplaced(p), s.usersOfDeleted(p))
	return slices.DeleteFunc(seeds, func(found seed) bool { return s.plans(found.address) })
}

func (s *Scope) dependentsOfReplaced(p *plan.Plan) []seed {
	var replaced []target.Address
	for change := range p.Mutations() {
		if change.Action().Replaces() && s.createsFirst(change.Address().Block()) && s.explains(change) {
			replaced = append(replaced, change.Address())
		}
	}
	var seeds []seed
	for _, found := range s.dependentsOf(target.NewSet(replaced...)) {
		node, _ := s.graph.Node(found.block)
		if !node.CreateBeforeDestroy {
			continue
		}
		// One that has no object holds on to nothing, but may be all that gives the slice its order.
		setsOrder := s.members[found.block] == nil && !s.barred.Overlaps(found.address)
		if setsOrder || s.mayExist(found.address) {
			seeds = append(seeds, seed{address: found.address, cause: CreateBeforeDestroy, trail: found.trail})
		}
	}
	seeds = append(seeds, s.leftoversOn(target.NewSet(replaced...))...)
	for i := range seeds {
		seeds[i].changes = replaced
	}
	return seeds
}

// leftoversOn finds the instances of create_before_destroy dependents that have lost their key.
// They have no arguments to evaluate, so only their record says what they still use.
func (s *Scope) leftoversOn(replaced target.Set) []seed {
	if s.model == nil {
		return nil // their whole block is a dependent
	}
	isReplaced := map[target.Block]bool{}
	for address := range replaced.All() {
		for _, name := range s.namesOf(address.Block()) {
			isReplaced[name] = true
		}
	}
	var seeds []seed
	for _, found := range s.dependentBlocksOf(replaced) {
		if node, _ := s.graph.Node(found.block); !node.CreateBeforeDestroy {
			continue
		}
		for object := range s.request.State.Objects(found.address) {
			address := object.ID().Address
			usesReplaced := slices.ContainsFunc(object.Dependencies(), func(b target.Block) bool { return isReplaced[b] })
			if usesReplaced && s.model.IsLeftover(address) {
				seeds = append(seeds, seed{address: address, cause: CreateBeforeDestroy, trail: found.trail})
			}
		}
	}
	return seeds
}

func (s *Scope) usersOfDeleted(p *plan.Plan) []seed {
	isCompared := s.request.Changed != nil && s.model != nil && s.model.Edits() != nil
	if isCompared { // whatever lets go of something has an edit, and is selected already
		return nil
	}
	var seeds []seed
	deleted := s.deletedLast(p)
	for _, doomed := range slices.SortedFunc(maps.Keys(deleted), target.Address.Compare) {
		for _, name := range s.namesOf(doomed.Block()) {
			for e := range s.request.State.Graph().Dependents(name) {
				for _, resource := range s.possibleUsers(doomed, e) {
					objects := slices.Collect(s.request.State.Objects(resource))
					holdsOn := func(o state.Object) bool { return o.CreateBeforeDestroy() && slices.Contains(o.Dependencies(), name) }
					if slices.ContainsFunc(objects, holdsOn) {
						seeds = append(seeds, seed{address: resource, cause: CreateBeforeDestroy, trail: &trail{edge: e}, changes: deleted[doomed]})
					}
				}
			}
		}
	}
	return seeds
}

// deletedLast returns the plan's deletions of objects that have the record, by the resource that they are in now.
func (s *Scope) deletedLast(p *plan.Plan) map[target.Address][]target.Address {
	deleted := map[target.Address][]target.Address{}
	before := s.priorObjects()
	for change := range p.Mutations() {
		if change.Action() != plan.Delete || !s.explains(change) {
			continue
		}
		if object := before(change); object.CreateBeforeDestroy() {
			resource := object.ID().Address.WithKey(target.Key{})
			deleted[resource] = append(deleted[resource], change.Address())
		}
	}
	return deleted
}

// inheritors finds the dependencies on which the plan first records
// create_before_destroy. Only what is in the write set reaches the state.
func (s *Scope) inheritors(p *plan.Plan) []seed {
	if s.request.Unsafe || s.request.Destroy {
		return nil
	}
	lacking := s.readWithoutRecord()
	if len(lacking) == 0 {
		return nil
	}
	var seeds []seed
	before := s.priorObjects()
	lackingAbove := map[target.Block][]target.Block{}
	for change := range p.Changes() {
		block := change.Address().Block()
		if change.Action() == plan.Delete || !s.Covers(change.Address()) || !s.createsFirst(block) {
			continue
		}
		if _, known := lackingAbove[block]; !known {
			lackingAbove[block] = s.upstreamAmong(block, lacking)
		}
		node, _ := s.graph.Node(block)
		object := before(change)
		newlyDeclared := node.CreateBeforeDestroy && !object.CreateBeforeDestroy()
		for _, dependency := range lackingAbove[block] {
			if lacking[dependency] && (newlyDeclared || !slices.Contains(object.Dependencies(), dependency)) {
				delete(lacking, dependency)
				for address := range s.read.All() {
					if address.Block() == dependency {
						seeds = append(seeds, seed{address: address, cause: InheritsOrder})
					}
				}
			}
		}
	}
	return seeds
}

// readWithoutRecord returns the resources of the read set that have create_before_destroy, and an object that does not say so.
func (s *Scope) readWithoutRecord() map[target.Block]bool {
	lacking := map[target.Block]bool{}
	for address := range s.read.All() {
		if !s.createsFirst(address.Block()) {
			continue
		}
		for object := range s.request.State.Objects(address) {
			if !object.CreateBeforeDestroy() {
				lacking[address.Block()] = true
				break
			}
		}
	}
	return lacking
}

func (s *Scope) upstreamAmong(block target.Block, candidates map[target.Block]bool) []target.Block {
	var found []target.Block
	for e := range s.graph.Upstream(block) {
		if candidates[e.To] {
			found = append(found, e.To)
		}
	}
	return found
}

// createsFirst reports whether a managed resource declares or inherits create_before_destroy.
func (s *Scope) createsFirst(block target.Block) bool {
	_, spreads := s.graph.CreateBeforeDestroy(block)
	return spreads && block.Kind() == target.Resource
}

// priorObjects returns a function that finds the object from which a change starts, and decodes
// each resource only once. It gives the zero Object for a change that creates one.
func (s *Scope) priorObjects() func(plan.Change) state.Object {
	decoded, objects := map[target.Address]bool{}, map[target.Object]state.Object{}
	return func(change plan.Change) state.Object {
		id := change.Object()
		if previous, moved := change.PreviousAddress(); moved {
			id.Address = previous
		}
		if resource := id.Address.WithKey(target.Key{}); !decoded[resource] {
			decoded[resource] = true
			for object := range s.request.State.Objects(resource) {
				objects[object.ID()] = object
			}
		}
		return objects[id]
	}
}
