package closure

import (
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Widen returns the scope with what a plan of its slice has shown: the
// dependencies that have changes, and the create_before_destroy dependents of
// what is replaced. If the slice has grown, the plan must be made again.
//
// An errored plan is an error, unless it lacks such dependents: the wrong order
// of replacement can itself be what the engine has refused.
func (s *Scope) Widen(ctx context.Context, p *plan.Plan) (wider *Scope, planAgain bool, err error) {
	if p != nil && p.Errored() && len(s.reversals(p)) > 0 {
		known := s.learned
		known.seeds = slices.Concat(known.seeds, s.reversals(p))
		wider, err = compute(ctx, s.request, known)
		return wider, err == nil, err
	} else if p == nil || p.Errored() {
		return nil, false, diag.Errorf(diag.Unproven, "a closure cannot be proven without a sound plan")
	}
	known := learned{planned: true, seeds: slices.Clone(s.learned.seeds)}
	var mutated []target.Address
	for change := range p.Mutations() {
		mutated = append(mutated, addressesOf(change)...)
	}
	known.mutated = target.NewSet(mutated...)
	known.notes = s.checkPlanned(p)
	known.seeds = append(known.seeds, s.pendingChanges(known.mutated, &known.notes)...)
	known.seeds = append(known.seeds, s.reversals(p)...)
	if err := known.notes.Err(); err != nil {
		return nil, false, err
	}
	if wider, err = compute(ctx, s.request, known); err != nil {
		return nil, false, err
	}
	if len(wider.members) > len(s.members) {
		return wider, true, nil
	}
	held := s.write.Union(s.read)
	for address := range wider.write.Union(wider.read).All() {
		planAgain = planAgain || !held.Contains(address)
	}
	for address := range known.mutated.All() {
		if !planAgain && !s.request.Unsafe && !wider.Covers(address) {
			return nil, false, diag.Errorf(diag.Unproven, "the plan changes %s, which the scope cannot take in", address).
				About(address).WithFix("add %s", targetFlag(address)).WithFix("run a full plan")
		}
	}
	return wider, planAgain, nil
}

func addressesOf(change plan.Change) []target.Address {
	if previous, moved := change.PreviousAddress(); moved {
		return []target.Address{change.Address(), previous}
	}
	return []target.Address{change.Address()}
}

func (s *Scope) pendingChanges(mutated target.Set, notes *diag.List) []seed {
	var seeds []seed
	for address := range mutated.All() {
		switch m := s.members[address.Block()]; {
		case s.Covers(address):
		case s.request.Changed != nil && m != nil && (m.cause == Dependent || m.cause == Pending):
			// It was planned because it might change, which is no widening.
		case s.request.Unsafe:
			*notes = append(*notes, diag.Warningf(diag.UnsafeTarget, "%s changes outside the write set, so an apply will be refused", address).
				About(address).WithFix("add %s", targetFlag(address)))
		case s.request.Destroy:
			seeds = append(seeds, seed{address: address, cause: Dependent})
		case s.excluded.Contains(address):
			*notes = append(*notes, excludedButNeeded(address, "the engine plans it all the same"))
		default:
			seeds = append(seeds, seed{address: address.Unkeyed(), cause: PendingChange})
		}
	}
	return seeds
}

// reversals finds the dependents outside the slice that make the full plan replace in the other order.
func (s *Scope) reversals(p *plan.Plan) []seed {
	if s.request.Unsafe || s.request.Destroy {
		return nil
	}
	var replaced []target.Address
	for change := range p.Mutations() {
		if action := change.Action(); action != plan.DeleteThenCreate && action != plan.ForgetThenCreate {
			continue
		}
		if _, spreads := s.graph.CreateBeforeDestroy(change.Address().Block()); spreads {
			replaced = append(replaced, change.Address().Unkeyed())
		}
	}
	var seeds []seed
	for found := range s.dependentsOf(target.NewSet(replaced...)) {
		if node, _ := s.graph.Node(found.block); node.CreateBeforeDestroy && s.members[found.block] == nil {
			seeds = append(seeds, seed{address: found.address, cause: CreateBeforeDestroy, trail: found.trail})
		}
	}
	return seeds
}

// checkPlanned reports the instance keys that turned out not to exist.
func (s *Scope) checkPlanned(p *plan.Plan) diag.List {
	var doubtful []target.Address
	for address := range s.request.Targets.All() {
		hasManaged := slices.ContainsFunc(s.blocksIn(address), func(b target.Block) bool { return b.Kind() == target.Resource })
		reported := slices.ContainsFunc(s.diagnostics, func(d diag.Diagnostic) bool { return d.Subject == address.String() })
		if address != address.Unkeyed() && hasManaged && !reported && !s.inState(address) {
			doubtful = append(doubtful, address)
		}
	}
	if len(doubtful) == 0 {
		return nil
	}
	var addresses []target.Address
	for change := range p.Changes() {
		addresses = append(addresses, change.Address())
	}
	var problems diag.List
	planned := target.NewSet(addresses...)
	for _, address := range doubtful {
		if !planned.Overlaps(address) {
			problems = append(problems, s.notFound(address, addresses, len(problems)))
		}
	}
	return problems
}

func excludedButNeeded(address target.Address, why string) diag.Diagnostic {
	return diag.Errorf(diag.Unproven, "%s is excluded, but %s", address, why).About(address).
		WithFix("drop the exclusion").WithFix("exclude what needs it too").WithFix("run a full plan")
}

func (b *builder) reportWidenings() {
	for _, address := range b.writes {
		found := b.seeds[address]
		if b.request.Destroy && b.barred.Overlaps(address) {
			b.report(excludedButNeeded(address, "it depends on something that is destroyed"))
		}
		if !found.cause.widens() {
			continue
		}
		reason := b.reasonOf(found)
		const maxHops = 20
		reason.Path = reason.Path[max(len(reason.Path)-maxHops, 0):]
		switch {
		case b.barred.Overlaps(address):
			b.report(excludedButNeeded(address, reason.String()))
		case b.request.NoWiden:
			b.report(diag.Errorf(diag.WideningRefused, "the scope must widen to %s", address).WithDetail(reason.String()).
				At(reason.Range).About(address).WithFix("add %s", targetFlag(address)).WithFix("drop --no-widen").WithFix("run a full plan"))
		default:
			b.report(diag.Notef(diag.Widened, "the scope is widened to %s", address).WithDetail(reason.String()).At(reason.Range).About(address))
		}
	}
}
