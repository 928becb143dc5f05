package instances

// The graph says which blocks depend on a resource, and this file says which of their instances do. With
//
//	records = [aws_db_instance.db[each.key].address]
//
// a change of db["a"] reaches the record ["a"] and no other. Blocks are judged after all that they
// read, so what reads that record is found in the same pass. Where a key is unknown, every instance counts.

import (
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// Candidate is a block that the graph shows to depend on something.
type Candidate struct {
	Block target.Block
	// Address is, for a resource, the instances in question.
	Address target.Address
	// Certain says that the dependency is not written in the configuration, so that no key can rule it out.
	Certain bool
}

// Dependent is the part of a candidate that depends on the sources. For an output or a service it is all of it.
type Dependent struct {
	Candidate int // its index
	Address   target.Address
	// Unproven says that it depends on them only because a key is not known.
	Unproven bool
}

// Sources are what the dependents are sought of.
type Sources struct {
	Instances target.Set
	// Deferral counts a data source that waits for another module instance, as the engines make it.
	Deferral bool
}

// Dependents returns those among the candidates that read the sources, directly
// or not. The candidates must include every block on the way.
func (m *Model) Dependents(sources Sources, candidates []Candidate) []Dependent {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := &tracer{Model: m, sources: sources, reached: newReach(), services: map[target.Block]bool{}}
	t.search = eval.NewSearch(func(read eval.Read) bool {
		if read.Presence {
			return t.losesInstance(read.Address)
		}
		return t.isReached(read.Address)
	})
	byBlock := map[target.Block][]int{}
	var blocks []target.Block
	for i, c := range candidates {
		if byBlock[c.Block] == nil {
			blocks = append(blocks, c.Block)
		}
		byBlock[c.Block] = append(byBlock[c.Block], i)
	}
	// In this order, all that a block reads has been judged before it.
	for _, block := range dependenciesFirst(m.tree.Graph, blocks) {
		for _, i := range byBlock[block] {
			t.judge(i, candidates[i])
		}
		t.reached.settle(block)
	}
	return t.found
}

type tracer struct {
	*Model
	sources Sources
	search  *eval.Search

	found    []Dependent
	reached  *reach
	services map[target.Block]bool
	losing   map[target.Block][]target.Address // the calls that have lost an instance with sources in it
}

func (t *tracer) isReached(selector target.Address) bool {
	return t.sources.Instances.Overlaps(selector) || t.reached.overlaps(selector)
}

// losesInstance reports whether a selector is a module call, and some source is in an instance that the call no longer has.
// What lists its instances has read that one until now.
func (t *tracer) losesInstance(call target.Address) bool {
	if !call.Last().Key.IsZero() {
		return false
	}
	if t.losing == nil {
		t.losing = map[target.Block][]target.Address{}
		for selector := range t.sources.Instances.All() {
			for at := selector; !at.IsRoot(); at = at.Parent() {
				if last := at.Last(); last.Kind == target.Module && !last.Key.IsZero() && len(scopesOf(t.root, at)) == 0 {
					t.losing[at.Block()] = append(t.losing[at.Block()], at)
				}
			}
		}
	}
	return slices.ContainsFunc(t.losing[call.Block()], call.Overlaps)
}

func (t *tracer) judge(i int, c Candidate) {
	switch {
	case c.Block.Kind().IsResource():
		t.judgeInstances(i, c)
	case isService(c.Block):
		if t.usesReachedService(c.Block) || t.search.In(t.readsOf(surveyOf(t.root, c.Block.Module(), c.Block))) != nil {
			t.found = append(t.found, Dependent{Candidate: i})
			t.services[c.Block] = true
		}
	case isRootOutput(c.Block):
		if t.search.In(t.root.Named(target.Output, c.Block.Name()).Value.Reads()) != nil {
			t.found = append(t.found, Dependent{Candidate: i})
		}
	}
}

func (t *tracer) usesReachedService(block target.Block) bool {
	for e := range t.tree.Graph.Dependencies(block) {
		if t.services[e.To] {
			return true
		}
	}
	return false
}

func (t *tracer) judgeInstances(i int, c Candidate) {
	everyOne := c.Certain || t.usesReachedService(c.Block)
	isCertain := func(address target.Address) bool { return everyOne || t.waitsForReached(address, c.Block) }
	add := func(address target.Address, isUnproven bool) {
		t.found = append(t.found, Dependent{Candidate: i, Address: address, Unproven: isUnproven})
		t.reached.add(address)
	}
	s := surveyAt(t.root, c.Address)
	usesAll := false
	for k, at := range s.sites {
		if k == 0 || at.scope != s.sites[k-1].scope {
			usesAll = t.usesAllOf(at, t.isReached)
		}
		if address := at.instance(); usesAll || isCertain(address) {
			add(address, false)
		} else if read := t.search.In(t.usesAt(at).Reads); read != nil {
			add(address, read.UnknownKey != nil)
		}
	}
	for _, leftover := range t.leftovers(c.Address, s) {
		if isCertain(leftover) {
			add(leftover, false)
		} else if read := t.search.In(eval.Union(surveyAt(t.root, leftover).deciding()...)); read != nil {
			add(leftover, read.UnknownKey != nil)
		}
	}
}

func (t *tracer) waitsForReached(instance target.Address, block target.Block) bool {
	for _, awaited := range t.awaited(block) {
		selector := sameInstance(instance, awaited)
		if t.sources.Deferral && awaited.Module() != block.Module() {
			selector = addressOf(awaited)
		}
		if t.isReached(selector) {
			return true
		}
	}
	return false
}

// dependenciesFirst sorts blocks by the edges among them. Those on a cycle come last.
func dependenciesFirst(g *graph.Graph, blocks []target.Block) []target.Block {
	waiting := make(map[target.Block]int, len(blocks))
	for _, block := range blocks {
		waiting[block] = 0
	}
	orders := func(e graph.Edge) bool {
		_, from := waiting[e.From]
		_, to := waiting[e.To]
		return from && to && e.Kind != graph.Trigger
	}
	var sorted []target.Block
	for _, block := range blocks {
		for e := range g.Dependencies(block) {
			if orders(e) {
				waiting[block]++
			}
		}
		if waiting[block] == 0 {
			sorted = append(sorted, block)
		}
	}
	for i := 0; i < len(sorted); i++ {
		for e := range g.Dependents(sorted[i]) {
			if !orders(e) {
				continue
			}
			waiting[e.From]--
			if waiting[e.From] == 0 {
				sorted = append(sorted, e.From)
			}
		}
	}
	for _, block := range blocks {
		if waiting[block] > 0 {
			sorted = append(sorted, block)
		}
	}
	return sorted
}

// Triggered returns the instances of a resource whose replace_triggered_by names one of the triggers.
func (m *Model) Triggered(selector target.Address, triggers target.Set) []target.Address {
	m.mu.Lock()
	defer m.mu.Unlock()
	search := eval.NewSearch(func(read eval.Read) bool { return triggers.Overlaps(read.Address) })
	namesTrigger := func(argument eval.Argument) bool {
		return argument.Name == "lifecycle" && search.In(argument.Value.Reads()) != nil
	}
	var found []target.Address
	for _, at := range surveyAt(m.root, selector).sites {
		if slices.ContainsFunc(m.evaluate(at).Arguments, namesTrigger) {
			found = append(found, at.instance())
		}
	}
	return found
}
