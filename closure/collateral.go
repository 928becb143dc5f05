package closure

import (
	"cmp"
	"slices"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// A state records dependencies by block. Where a destroy takes only some instances of
// a block, the configuration's keys tell which of the recorded users depend on those.

// userJudge decides about the objects that the state records as depending on what is destroyed.
type userJudge struct {
	*Scope
	written          target.Set
	proven, unproven target.Set
	downstream       map[target.Block]map[target.Block]bool
	// The configuration knows an instance or a block that moves by its new name.
	movesTo map[target.Address]target.Address
	renamed map[target.Block]target.Block
}

// newUserJudge returns nil for a scope of whole blocks.
func (b *builder) newUserJudge() *userJudge {
	if b.model == nil {
		return nil
	}
	j := &userJudge{Scope: b.Scope, written: b.writeSet(), downstream: map[target.Block]map[target.Block]bool{}}
	j.movesTo, j.renamed = map[target.Address]target.Address{}, map[target.Block]target.Block{}
	for _, route := range b.routes() {
		j.movesTo[route[0]] = route.End()
		if !b.declares(route[0].Block()) && b.declares(route.End().Block()) {
			j.renamed[route[0].Block()] = route.End().Block()
		}
	}
	isOldName := func(selector target.Address) bool { _, found := j.renamed[selector.Block()]; return found }
	var proven, unproven []target.Address
	for _, found := range b.dependentsOf(target.NewSet(slices.DeleteFunc(slices.Clone(b.writes), isOldName)...)) {
		switch {
		case !isStored(found.block):
		case found.unproven:
			unproven = append(unproven, found.address)
		default:
			proven = append(proven, found.address)
		}
	}
	j.proven, j.unproven = target.NewSet(proven...), target.NewSet(unproven...)
	return j
}

// leavesSome reports whether some instance survives that the users in a block may have been using.
func (j *userJudge) leavesSome(doomed target.Address, user target.Block) bool {
	if j == nil {
		return false
	}
	if user.Module() != doomed.Block().Module() {
		doomed = doomed.Unkeyed()
	}
	return !j.written.Contains(doomed) && j.model.StoresOthers(doomed, j.written)
}

// causeFor returns why a recorded user of a block that is destroyed in part must go too, or "".
func (j *userJudge) causeFor(user target.Address, doomed target.Block) Cause {
	user, doomed = cmp.Or(j.movesTo[user], user), cmp.Or(j.renamed[doomed], doomed)
	switch {
	case j.proven.Contains(user):
		return Dependent
	case j.unproven.Overlaps(user), !j.isDownstream(user.Block(), doomed), j.model.IsLeftover(user):
		return Collateral
	}
	return ""
}

func (j *userJudge) isDownstream(block, of target.Block) bool {
	if j.downstream[of] == nil {
		j.downstream[of] = map[target.Block]bool{}
		for e := range j.graph.Downstream(of) {
			j.downstream[of][e.From] = true
		}
	}
	return j.downstream[of][block]
}

// addUsersOfPart is addUsers for a resource of which some instances survive.
func (b *builder) addUsersOfPart(j *userJudge, doomed target.Address, e graph.Edge, rest *trail) {
	users := addressOf(e.From)
	inSameModule := e.From.Module() == doomed.Block().Module()
	if inSameModule { // instances of one module do not use each other
		users = instancesIn(doomed.Parent(), e.From)
	}
	for object := range b.request.State.Objects(users) {
		user := object.ID().Address
		if j.written.Contains(user) || inSameModule && user.Parent() != doomed.Parent() || !slices.Contains(object.Dependencies(), e.To) {
			continue
		}
		cause := j.causeFor(user, doomed.Block())
		if cause == Collateral && user.Kind() == target.Data { // there is nothing to lose
			cause = Dependent
		}
		if cause != "" {
			b.addWrite(seed{address: user, cause: cause, trail: &trail{e, rest}})
		}
	}
}
