package closure

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Widen returns the scope with what a plan of its slice has shown: the
// dependencies that have changes, what those changes replace through
// replace_triggered_by, and what create_before_destroy needs. A change that needs something
// excluded is left out instead. If the slice is no longer the same, the plan must be made again.
//
// A change outside the closure is an error. So is an errored plan, unless it lacks
// create_before_destroy dependents: the wrong order can itself be what the engine has refused.
func (s *Scope) Widen(ctx context.Context, p *plan.Plan) (wider *Scope, planAgain bool, err error) {
	if p == nil || p.Errored() {
		return s.widenAfterError(ctx, p)
	}
	known, err := s.learnFrom(p)
	if err != nil {
		return nil, false, err
	}
	if wider, planAgain, err = s.knowing(ctx, known); err != nil || planAgain {
		return wider, planAgain, err
	}
	// These are in the slice already, so the plan stands.
	if inheritors := wider.inheritors(p); len(inheritors) > 0 {
		known.seeds = slices.Concat(known.seeds, inheritors)
		wider, err = compute(ctx, s.request, known)
		if err != nil {
			return nil, false, err
		}
	}
	for address := range known.mutated.All() {
		if !s.request.Unsafe && !wider.Covers(address) {
			return nil, false, diag.Errorf(diag.Unproven, "the plan changes %s, which the scope cannot take in", address).
				About(address).WithFix("add %s", remedy.Target(address)).WithFix("run a full plan")
		}
	}
	return wider, wider.holdsMoreThan(s), nil
}

func (s *Scope) widenAfterError(ctx context.Context, p *plan.Plan) (wider *Scope, planAgain bool, err error) {
	var missing []seed
	if p != nil {
		missing = s.mustLetGoFirst(p)
	}
	if len(missing) == 0 {
		return nil, false, diag.Errorf(diag.Unproven, "a closure cannot be proven without a sound plan")
	}
	known, err := s.admit(s.learned, missing)
	if err != nil {
		return nil, false, err
	}
	return s.knowing(ctx, known)
}

// Require is for an engine that fails on instances which the slice has and does not plan, as when an
// expression meets their old values. It returns the scope that reads those too. Where one is excluded,
// it leaves out the blocks that depend on it instead. If nothing changes, planAgain is false.
func (s *Scope) Require(ctx context.Context, needed target.Set) (wider *Scope, planAgain bool, err error) {
	const why = "the engine cannot plan the slice without it"
	if s.request.Destroy {
		return s, false, nil
	}
	known := s.learned
	var omissions []omission
	judged := map[target.Block]bool{}
	for address := range needed.All() {
		switch {
		case s.barred.Overlaps(address) && !judged[address.Block()]:
			judged[address.Block()] = true
			omissions = append(omissions, s.omitting(s.usersOfBlocks(address.Unkeyed()), address, why)...)
		case !s.barred.Overlaps(address) && !s.plans(address):
			known.reads = append(slices.Clip(known.reads), seed{address: address, cause: Dependency, detail: why})
		}
	}
	return s.knowing(ctx, known.leavingOut(omissions))
}

// knowing computes the scope again, and reports whether that needs another plan.
func (s *Scope) knowing(ctx context.Context, known learned) (wider *Scope, planAgain bool, err error) {
	wider, err = compute(ctx, s.request, known)
	if err != nil {
		return nil, false, err
	}
	leavesOutMore := len(known.absent) > len(s.learned.absent) || len(known.omissions) > len(s.learned.omissions)
	return wider, leavesOutMore || wider.holdsMoreThan(s), nil
}

// admit adds seeds to what is known. For those that are excluded, it leaves out the changes that need them.
func (s *Scope) admit(known learned, seeds []seed) (learned, error) {
	excluded := s.excludedPartsOf(seeds)
	if len(excluded) == 0 {
		known.seeds = slices.Concat(known.seeds, seeds)
		return known, nil
	}
	omissions := s.omissionsFor(excluded)
	if len(omissions) == 0 {
		return known, excludedButNeeded(excluded[0].address, s.reasonOf(excluded[0]).String())
	}
	return known.leavingOut(omissions), nil
}

// leavingOut forgets what plans have added, since only the changes that are now left out may have needed it.
func (known learned) leavingOut(more []omission) learned {
	if len(more) == 0 {
		return known
	}
	return learned{omissions: slices.Concat(known.omissions, more)}
}

func (s *Scope) holdsMoreThan(other *Scope) bool {
	held := other.write.Union(other.read)
	isNew := func(address target.Address) bool { return !held.Contains(address) }
	return len(s.members) > len(other.members) || slices.ContainsFunc(slices.Collect(s.write.Union(s.read).All()), isNew)
}

// learnFrom adds what a sound plan shows to what is known.
func (s *Scope) learnFrom(p *plan.Plan) (learned, error) {
	absent, problems := s.absentTargets(p)
	if err := problems.Err(); err != nil {
		return learned{}, err
	}
	if len(absent) > len(s.learned.absent) {
		// The plan has changes that only those targets needed, so it teaches nothing else.
		return learned{absent: absent}, nil
	}
	var mutated []target.Address
	for change := range p.Mutations() {
		mutated = append(mutated, addressesOf(change)...)
	}
	if omissions := s.omitPlannedAllTheSame(mutated); len(omissions) > 0 {
		return s.learned.leavingOut(omissions), nil
	}
	known := s.learned
	known.planned, known.mutated, known.seeds, known.notes = true, target.NewSet(mutated...), slices.Clone(known.seeds), nil
	s.learnPendingChanges(p, &known)
	if err := known.notes.Err(); err != nil {
		return learned{}, err
	}
	needed := slices.Concat(s.triggered(p), s.mustLetGoFirst(p))
	if !s.request.Unsafe {
		return s.admit(known, needed)
	}
	for _, found := range needed {
		known.notes = append(known.notes, diag.Warningf(diag.UnsafeTarget, "the full plan replaces %s through replace_triggered_by, and after this apply no plan will", found.address).
			About(found.address).WithFix("add %s", remedy.Target(found.address)))
	}
	return known, nil
}

const plannedAllTheSame = "the engine plans it all the same"

// omitPlannedAllTheSame takes a block out of the slice if the engine changes an excluded instance of it unasked.
func (s *Scope) omitPlannedAllTheSame(mutated []target.Address) []omission {
	i := slices.IndexFunc(mutated, s.barred.Contains)
	if i < 0 || s.request.Destroy || s.request.Unsafe || s.members[mutated[i].Block()] == nil {
		return nil
	}
	resource := mutated[i].Unkeyed()
	return s.omitting(append(s.usersOfBlocks(resource), resource), mutated[i], plannedAllTheSame)
}

func addressesOf(change plan.Change) []target.Address {
	if previous, moved := change.PreviousAddress(); moved {
		return []target.Address{change.Address(), previous}
	}
	return []target.Address{change.Address()}
}

// learnPendingChanges judges each change outside the write set. One that the
// closure does not explain stays outside, and Widen refuses it unless the slice grows.
func (s *Scope) learnPendingChanges(p *plan.Plan, known *learned) {
	byInstance := s.picksInstances()
	var pending []seed
	for change := range p.Mutations() {
		for _, address := range addressesOf(change) {
			switch {
			case s.Covers(address), s.mayChange.Contains(address): // Request.Changed has planned it in case it changes
			case s.request.Unsafe:
				known.notes = append(known.notes, diag.Warningf(diag.UnsafeTarget, "%s changes outside the write set, so an apply will be refused", address).
					About(address).WithFix("add %s", remedy.Target(address)))
			case s.request.Destroy && s.usesDestroyed(address) && byInstance:
				known.seeds = append(known.seeds, seed{address: address, cause: Collateral})
			case s.request.Destroy && s.usesDestroyed(address):
				known.seeds = append(known.seeds, seed{address: address, cause: Dependent})
			case s.excluded.Contains(address):
				known.notes = append(known.notes, excludedButNeeded(address, plannedAllTheSame))
			case s.request.Destroy || !s.explains(change):
			case byInstance:
				selector := s.readSelectorFor(address)
				pending = append(pending, seed{address: address, cause: PendingChange, detail: cmp.Or(s.needs[selector], s.readSeeds[selector].detail)})
			default:
				known.seeds = append(known.seeds, seed{address: address.Unkeyed(), cause: PendingChange})
			}
		}
	}
	known.seeds = append(known.seeds, s.merged(pending)...)
}

// explains reports whether a plan of the slice can have a change.
func (s *Scope) explains(change plan.Change) bool {
	if slices.ContainsFunc(addressesOf(change), s.plans) {
		return true
	}
	if s.members[change.Address().Block()] == nil {
		return false
	}
	// Under -target, the engines delete some leftovers of a targeted block unasked.
	return change.Object().Deposed != "" || s.inUnrepeatedModule(change.Address()) || s.inLeftoverModule(change.Address())
}

// inLeftoverModule reports whether a module above an instance may have lost that key.
func (s *Scope) inLeftoverModule(instance target.Address) bool {
	if s.model == nil || !isKeyed(instance.Parent()) {
		return false
	}
	mayHave, isKnown := s.model.Configures(instance.Parent())
	return !mayHave || !isKnown
}

// inUnrepeatedModule reports whether an instance dates from before a module above it gained count or for_each.
func (s *Scope) inUnrepeatedModule(instance target.Address) bool {
	for module := instance.Parent(); !module.IsRoot(); module = module.Parent() {
		node, _ := s.graph.Node(module.Block())
		if module.Last().Key.IsZero() && node.Repetition != graph.Single {
			return true
		}
	}
	return false
}

// usesDestroyed reports whether the state records that an instance depends on a resource of the write set.
func (s *Scope) usesDestroyed(instance target.Address) bool {
	for object := range s.request.State.Objects(instance) {
		if slices.ContainsFunc(object.Dependencies(), func(used target.Block) bool { return s.write.Overlaps(addressOf(used)) }) {
			return true
		}
	}
	return false
}

func (b *builder) reportWidenings() {
	for _, address := range b.writes {
		found := b.seeds[address]
		if !found.cause.widens() {
			continue
		}
		reason := b.reasonOf(found)
		const maxHops = 20
		reason.Path = reason.Path[max(len(reason.Path)-maxHops, 0):]
		switch {
		case b.barred.Overlaps(address) && !b.request.Destroy:
			b.report(excludedButNeeded(address, reason.String()))
		case b.request.NoWiden:
			b.report(diag.Errorf(diag.WideningRefused, "the scope must widen to %s", address).WithDetail(reason.String()).
				At(reason.Range).About(address).WithFix("add %s", remedy.Target(address)).WithFix("do without %s", remedy.NoWiden).WithFix("run a full plan"))
		case found.cause == Collateral:
			b.report(diag.Warningf(diag.Widened, "%s is destroyed too, although it may not depend on what is selected", address).WithDetail(reason.String()).
				At(reason.Range).About(address).WithFix("refuse that with %s", remedy.NoWiden))
		default:
			b.report(diag.Notef(diag.Widened, "the scope is widened to %s", address).WithDetail(reason.String()).At(reason.Range).About(address))
		}
	}
}
