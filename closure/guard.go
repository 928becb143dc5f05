package closure

import (
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// GuardPlan is the surprise-write guard before an apply: everything that p
// changes, moves or imports must be in the write set. The error matches diag.SurpriseWrite.
func (s *Spec) GuardPlan(p *plan.Plan) error {
	if p == nil {
		return diag.Errorf(diag.SurpriseWrite, "there is no plan to check")
	}
	var surprises []target.Address
	for change := range p.Mutations() {
		for _, address := range addressesOf(change) {
			if !s.Covers(address) {
				surprises = append(surprises, address)
			}
		}
	}
	if len(surprises) == 0 {
		return nil
	}
	return diag.Errorf(diag.SurpriseWrite, "the plan changes what is outside the write set: %s", listed(surprises)).
		WithFix("add %s", remedy.Target(surprises[:min(len(surprises), maxListed)]...)).WithFix("let the scope widen, by dropping %s", remedy.Unsafe)
}

// recordedUsers returns the managed instances outside the write set that a state records as depending on a resource in it.
func (s *Spec) recordedUsers(st *state.State) target.Set {
	doomedIn := map[target.Block]map[target.Address]bool{} // the module instances in which a block loses an object
	for object := range st.Slice(s.Write).Objects(target.Address{}) {
		address := object.ID().Address
		if !s.Write.Contains(address) {
			continue
		}
		if doomedIn[address.Block()] == nil {
			doomedIn[address.Block()] = map[target.Address]bool{}
		}
		doomedIn[address.Block()][address.Parent()] = true
	}
	var users []target.Address
	for object := range st.Objects(target.Address{}) {
		address := object.ID().Address
		usesDoomed := func(dependency target.Block) bool {
			modules := doomedIn[dependency]
			// Instances of one module do not use each other.
			return modules != nil && (dependency.Module() != address.Block().Module() || modules[address.Parent()])
		}
		if slices.ContainsFunc(object.Dependencies(), usesDoomed) && address.Kind() == target.Resource && !s.Write.Contains(address) {
			users = append(users, address)
		}
	}
	return target.NewSet(users...)
}

const maxListed = 10

func listed[T any](names []T) string { return quote.List(names, maxListed) }
