package closure

import (
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// An exclusion never gives way. Where a target would widen the scope, it leaves out more. With
//
//	resource "terraform_data" "boot" {
//	  lifecycle { replace_triggered_by = [aws_instance.server] }
//	}
//
// and boot excluded, an update of the server would use up the trigger. So that update waits too, with all that depends on it.

// omission is what an exclusion has to leave out besides its matches and their dependents.
type omission struct {
	addresses target.Set
	why       string
}

func (b *builder) leaveOut(o omission) {
	b.barred = b.barred.Union(o.addresses)
	names := listed(slices.Collect(o.addresses.All()))
	if b.request.NoWiden {
		b.report(diag.Errorf(diag.WideningRefused, "the exclusion must widen to %s", names).WithDetail(o.why).
			WithFix("exclude that too").WithFix("do without %s", remedy.NoWiden).WithFix("run a full plan"))
		return
	}
	b.report(diag.Notef(diag.Widened, "the exclusion is widened to %s", names).WithDetail(o.why))
}

// omitting returns an omission of those addresses that are not left out yet, if there are any.
func (s *Scope) omitting(addresses []target.Address, excluded target.Address, why string) []omission {
	more := target.NewSet(slices.DeleteFunc(slices.Clone(addresses), s.barred.Contains)...)
	if more.Len() == 0 {
		return nil
	}
	return []omission{{more, fmt.Sprintf("%s is excluded, but %s", excluded, why)}}
}

func (s *Scope) excludedPartsOf(seeds []seed) (parts []seed) {
	for _, found := range seeds {
		if s.barred.Contains(found.address) {
			parts = append(parts, found)
		} else if whole := found.address; s.barred.Overlaps(whole) {
			for selector := range s.barred.All() {
				if part, overlaps := whole.Intersect(selector); overlaps {
					found.address = part
					parts = append(parts, found)
				}
			}
		}
	}
	return parts
}

// omissionsFor leaves out the changes that need the seeds, which are excluded.
func (s *Scope) omissionsFor(seeds []seed) (omissions []omission) {
	type kind struct {
		block target.Block
		cause Cause
	}
	var kinds []kind
	alike := map[kind][]seed{}
	for _, found := range seeds {
		k := kind{found.address.Block(), found.cause}
		if alike[k] == nil {
			kinds = append(kinds, k)
		}
		alike[k] = append(alike[k], found)
	}
	var omitted target.Set
	for _, k := range kinds {
		first, changes := alike[k][0], slices.DeleteFunc(s.changesBehind(alike[k]), omitted.Contains)
		omitted = omitted.Union(target.NewSet(changes...))
		omissions = append(omissions, s.omitting(changes, first.address, s.reasonOf(first).String())...)
	}
	return omissions
}

// changesBehind picks, from the changes that may need some instances of one block, those that the instances depend on.
func (s *Scope) changesBehind(seeds []seed) []target.Address {
	blocks := []target.Block{seeds[0].address.Block()}
	var upstream []target.Address
	for e := range s.graph.Upstream(blocks[0]) {
		blocks = append(blocks, e.To)
		if isStored(e.To) {
			upstream = append(upstream, addressOf(e.To))
		}
	}
	var needed []target.Address
	if s.model != nil {
		for _, need := range s.model.Needs(instances.Request{Blocks: blocks, Selected: addressesOfSeeds(seeds)}) {
			needed = append(needed, need.Address)
		}
	}
	var changes []target.Address
	for i, found := range seeds {
		if i == 0 || !slices.Equal(found.changes, seeds[i-1].changes) {
			changes = append(changes, found.changes...)
		}
	}
	// An instance that has lost its key, or a reference, has only its record, which names blocks.
	for _, dependencies := range []target.Set{target.NewSet(needed...), target.NewSet(upstream...)} {
		if slices.ContainsFunc(changes, dependencies.Overlaps) {
			return slices.DeleteFunc(changes, func(address target.Address) bool { return !dependencies.Overlaps(address) })
		}
	}
	return changes
}

// usersOfBlocks returns all instances of the resources that depend on a resource or a module. Without them, no slice has it.
func (s *Scope) usersOfBlocks(selector target.Address) (users []target.Address) {
	starts := append(s.blocksIn(selector), selector.Block())
	if e, ok := s.containment(selector.Block()); ok {
		starts = append(starts, e.From)
	}
	for e := range s.graph.Downstream(starts...) {
		if isStored(e.From) {
			users = append(users, addressOf(e.From))
		}
	}
	return users
}

// selectUnexcluded selects every resource that does not wait for an excluded one.
func (b *builder) selectUnexcluded() {
	b.barred = b.request.Excludes
	for _, learned := range b.learned.omissions {
		b.leaveOut(learned)
	}
	for {
		b.leaveOutRebound()
		wider := b.barred.Union(b.barredWith(b.barred))
		if wider.Equal(b.barred) {
			break
		}
		b.barred = wider
	}
	isWhole := func(selector target.Address) bool { return !isKeyed(selector) }
	b.excluded = target.NewSet(slices.DeleteFunc(slices.Collect(b.barred.All()), isWhole)...)

	for node := range b.graph.Nodes(target.Resource, target.Data) {
		if address, ok := node.Block.Address(); ok && !node.InCheck {
			b.addWritesFor(NotExcluded, b.unbarredIn(address))
		}
	}
	for resource := range b.request.State.Resources(target.Address{}) {
		if !b.declares(resource.Block()) {
			b.addWritesFor(NotExcluded, b.unbarredIn(resource.Unkeyed()))
		}
	}
}

// unbarredIn returns the selectors for what is not barred of a resource. Without keys to go by, they contain barred instances too.
func (b *builder) unbarredIn(resource target.Address) []target.Address {
	switch {
	case b.barred.Contains(resource):
		return nil
	case b.model == nil || !b.barred.Overlaps(resource) && !b.model.Repeats(resource.Block()):
		return []target.Address{resource}
	}
	instances := slices.DeleteFunc(b.model.Instances(resource), b.barred.Contains)
	if len(instances) > 0 && !b.barred.Overlaps(resource) {
		return []target.Address{resource}
	}
	return b.model.Merge(instances)
}

// barredWith returns what cannot be applied without the barred objects.
func (b *builder) barredWith(barred target.Set) target.Set {
	var more []target.Address
	for _, found := range b.dependentsOf(barred) {
		if isStored(found.block) && found.trail.edge.Kind != graph.State {
			more = append(more, found.address)
		}
	}
	// A move happens at both ends or not at all, and the engines plan no slice that has one of them otherwise.
	var moving []target.Address
	for _, m := range b.moves {
		if m.pending && m.touches(barred) {
			moving = append(moving, m.from.Unkeyed(), m.to.Unkeyed())
		}
	}
	judged := map[target.Block]bool{}
	for selector := range barred.All() {
		blocks := b.blocksIn(selector)
		for at := selector; !at.IsRoot(); at = at.Parent() {
			blocks = append(blocks, at.Block())
		}
		for _, block := range blocks {
			switch {
			case judged[block] || !b.impliesMove(block):
			case block.Kind() == target.Data:
				more = append(more, movingWhole(block, barred)...)
			default:
				moving = append(moving, movingWhole(block, barred)...)
			}
			judged[block] = true
		}
	}
	for _, address := range moving {
		more = append(append(more, address), b.usersOfBlocks(address)...)
	}
	return target.NewSet(more...)
}

func excludedButNeeded(address target.Address, why string) diag.Diagnostic {
	return diag.Errorf(diag.Unproven, "%s is excluded, but %s", address, why).About(address).
		WithFix("drop the exclusion").WithFix("exclude what needs it too").WithFix("run a full plan")
}
