package closure

import (
	"iter"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/target"
)

// Scope is the closure of a request. It is immutable and safe for concurrent use.
type Scope struct {
	heldSlice
	request Request
	graph   *graph.Graph
	learned learned
	model   *instances.Model // nil if the request has only a graph

	write, read, excluded target.Set
	barred                target.Set // all that an exclusion leaves out
	members               map[target.Block]*member
	seeds                 map[target.Address]seed
	readSeeds             map[target.Address]seed
	needs                 map[target.Address]string // the read set by instance, each with the detail of its reason
	mayChange             target.Set                // what Request.Changed plans in case it changes
	moves                 []*move
	outputs               []string
	diagnostics           diag.List
	size                  func() Size
	stale                 func() (target.Set, []string)
}

type heldSlice = opaque.Box[instances.Slice]

// learned is what plans have shown.
type learned struct {
	planned   bool
	mutated   target.Set
	seeds     []seed
	reads     []seed // what the engine cannot plan the slice without
	omissions []omission
	absent    map[target.Address]bool // targets whose instance keys turned out not to exist
	notes     diag.List
}

// seed is a selector in the write set, and why it is there.
type seed struct {
	address target.Address
	cause   Cause
	at      diag.Range
	detail  string
	trail   *trail // from it to what it depends on
	// changes are those in a plan of which some need it.
	changes []target.Address
}

// trail is a path that shares its tail with others.
type trail struct {
	edge graph.Edge
	rest *trail
}

func (t *trail) path() (path graph.Path) {
	for ; t != nil; t = t.rest {
		path = append(path, t.edge)
	}
	return path
}

// member is a block of the slice.
type member struct {
	cause Cause      // if it was brought in directly
	trail *trail     // for a dependent
	via   graph.Edge // from the first member that depends on it

	whole    bool // all its instances are needed, and not only those that are selected
	followed bool // the dependencies of all its instances have been added
}

func (m *member) isDependency() bool { return m.via != graph.Edge{} }

// reachedBy notes an edge to the member. The first one stands.
func (m *member) reachedBy(e graph.Edge) {
	if !m.isDependency() {
		m.via = e
	}
}

// hasOwnCause reports whether the request itself brought the member in, so that a path may start at it.
func (m *member) hasOwnCause() bool { return m.cause != "" && !m.cause.widens() }

// Write returns what the run may change, instance keys that do not exist yet included.
func (s *Scope) Write() target.Set { return s.write }

// Read returns the other resources and data sources that the run plans, and must not change.
func (s *Scope) Read() target.Set { return s.read }

// Excluded returns the excluded instances of resources and modules whose other instances may be in Write.
// A selector of Write may contain them; see [Scope.Covers].
func (s *Scope) Excluded() target.Set { return s.excluded }

// Covers reports whether the run may change everything that address selects.
func (s *Scope) Covers(address target.Address) bool {
	return s.write.Contains(address) && !s.excluded.Overlaps(address)
}

// plans reports whether the run plans everything that address selects, to change it or to read it.
func (s *Scope) plans(address target.Address) bool {
	return s.Covers(address) || s.read.Contains(address)
}

// Reservation returns what an apply of the scope must hold.
func (s *Scope) Reservation() target.Reservation {
	return target.Reservation{Read: s.read, Write: s.write}
}

// Blocks yields every block of the configuration that the slice keeps.
func (s *Scope) Blocks() iter.Seq[target.Block] {
	return slices.Values(slices.DeleteFunc(slices.SortedFunc(maps.Keys(s.members), target.Block.Compare), s.isOrphan))
}

// Validation yields the blocks that the engine needs besides resources and
// data sources: variables, locals, outputs, module calls, providers and so on.
func (s *Scope) Validation() iter.Seq[target.Block] {
	return slices.Values(slices.DeleteFunc(slices.Collect(s.Blocks()), isStored))
}

// isStored reports whether a block's instances are kept in the state.
func isStored(b target.Block) bool { return b.Kind() == target.Resource || b.Kind() == target.Data }

func isRootOutput(b target.Block) bool { return b.Kind() == target.Output && b.Module().IsRoot() }

// Outputs yields the names of the root outputs that the run plans.
func (s *Scope) Outputs() iter.Seq[string] { return slices.Values(s.outputs) }

// Diagnostics returns the warnings, and a note for each widening.
func (s *Scope) Diagnostics() diag.List { return slices.Concat(s.diagnostics, s.learned.notes) }

// Widenings yields what safety has added to the write set, with the reasons.
func (s *Scope) Widenings() iter.Seq2[target.Address, Reason] {
	return func(yield func(target.Address, Reason) bool) {
		for _, address := range slices.SortedFunc(maps.Keys(s.seeds), target.Address.Compare) {
			if found := s.seeds[address]; found.cause.widens() && !yield(address, s.reasonOf(found)) {
				return
			}
		}
	}
}

// Why says why address is in the write or the read set.
func (s *Scope) Why(address target.Address) Reason {
	if found, ok := s.seeds[address]; ok {
		return s.reasonOf(found)
	}
	if s.Covers(address) {
		for selector := range s.write.All() {
			if found, ok := s.seeds[selector]; ok && selector.Contains(address) {
				return s.reasonOf(found)
			}
		}
	}
	if s.read.Contains(address) {
		return s.whyRead(address)
	}
	return Reason{}
}

func (s *Scope) reasonOf(found seed) Reason {
	reason := Reason{Cause: found.cause, Path: found.trail.path(), Range: found.at, Detail: found.detail}
	if found.cause == PendingChange || found.cause == NarrowedDependency || found.cause == InheritsOrder {
		reason.Path = s.pathTo(found.address.Block())
	}
	if reason.Range.IsZero() {
		node, _ := s.graph.Node(found.address.Block())
		reason.Range = node.Range
	}
	return reason
}

// WhyBlock says why the slice keeps a block.
func (s *Scope) WhyBlock(block target.Block) Reason {
	m := s.members[block]
	if m == nil {
		return Reason{}
	}
	node, _ := s.graph.Node(block)
	if m.hasOwnCause() || !m.isDependency() {
		return Reason{Cause: m.cause, Path: m.trail.path(), Range: node.Range}
	}
	return Reason{Cause: Dependency, Path: s.pathTo(block), Range: node.Range}
}

// pathTo returns the chain by which a directly included member depends on block.
func (s *Scope) pathTo(block target.Block) graph.Path {
	var path graph.Path
	// Action triggers and recorded dependencies can form loops.
	for m := s.members[block]; m != nil && m.isDependency() && len(path) < len(s.members); {
		path = append(path, m.via)
		m = s.members[m.via.From]
		if m != nil && m.hasOwnCause() {
			break
		}
	}
	slices.Reverse(path)
	return path
}

// Stale returns what the run leaves behind: the resources outside the scope
// that depend on what it changes, and the root outputs that do. Before a plan
// is known, everything in the write set is taken to change.
func (s *Scope) Stale() (dependents target.Set, outputs []string) {
	if s.stale != nil {
		dependents, outputs = s.stale()
	}
	return dependents, slices.Clone(outputs)
}

func (s *Scope) findStale() (dependents target.Set, outputs []string) {
	changing := s.write
	if s.learned.planned {
		changing = s.learned.mutated
	}
	if s.write.Contains(target.Address{}) {
		return target.Set{}, nil
	}
	var stale []target.Address
	for _, found := range s.dependentsOf(changing) {
		switch {
		case isRootOutput(found.block) && s.members[found.block] == nil:
			outputs = append(outputs, found.block.Name())
		case found.block.Kind() == target.Resource && !s.plans(found.address):
			stale = append(stale, found.address)
		}
	}
	if s.model != nil && slices.ContainsFunc(stale, isKeyed) {
		stale = s.model.Merge(stale)
	}
	slices.Sort(outputs)
	return target.NewSet(stale...), slices.Compact(outputs)
}
