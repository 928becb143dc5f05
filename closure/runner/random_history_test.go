package runner_test

// A history is two ways from one state: a scoped apply and then the rest, and the full apply alone. They must create
// and delete the same objects, in the same order where the engine promises one, and end in the same state.
// If b has create_before_destroy and reads a, and an edit replaces both, then
//
//	one step:   create a, create b, delete b, delete a
//	two steps:  create a, delete a | create b, delete b
//
// is a divergence: the scope for a should have widened to b, whose old object still used the old a.
// Each comparison first finds a difference, and only then asks for an allowance for that object.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

type history struct {
	model    *randomws.Model
	features features
	openTofu bool
	request  runner.Request
	scope    *closure.Scope

	before              *state.State
	full, scopedPlan    *plan.Plan
	scoped, rest, alone applied
	witness             witness
}

func (h history) samePlan() error {
	comparison := parity.Options{Covers: h.scope.Covers, AllowEmpty: true}
	for difference := range comparison.Compare(h.full, h.scopedPlan).Differences() {
		if difference.Output != "" && h.seesAnInstanceAsItIs(difference.Output) {
			comparison.IgnoreOutputs = append(comparison.IgnoreOutputs, difference.Output)
		}
	}
	return comparison.Compare(h.full, h.scopedPlan).Err()
}

func (h history) nothingToApply() error {
	for change := range h.scopedPlan.Mutations() {
		return fmt.Errorf("nothing is committed of %v", change)
	}
	return nil
}

// sameRefresh can compare values, since a refresh makes no new ids.
func (h history) sameRefresh() error {
	if len(h.scoped.operations) > 0 {
		return fmt.Errorf("it has done %v", h.scoped.operations)
	}
	for _, address := range instancesIn(h.scoped.state, h.alone.state) {
		if h.scope.Covers(address) && !sameValue(h.scoped.state, h.alone.state, address) {
			return fmt.Errorf("%s differs", address)
		}
	}
	return nil
}

func sameValue(a, b *state.State, address target.Address) bool {
	return currentObject(a, address).Fingerprint() == currentObject(b, address).Fingerprint()
}

func (h history) compare() *divergence {
	spared, err := h.sameOperations()
	return cmp.Or(
		broken("nothing is left for the write set", h.leftOver()),
		broken("two steps create and delete what one does", err),
		broken("two steps delete in the order of one", h.sameOrder()),
		broken("a scoped apply records the inherited order", h.keepsRecords()),
		broken("a scoped apply stores the data that it reads", h.storesData()),
		broken("two steps end in the state that one does", h.sameState(spared)),
	)
}

func (h history) leftOver() error {
	for _, next := range h.rest.planned {
		if h.scope.Covers(next.address) && !h.waitsForAnotherModuleInstance(next.address) {
			return fmt.Errorf("the next plan has %v", next)
		}
	}
	return nil
}

func (h history) twoSteps() []operation { return slices.Concat(h.scoped.operations, h.rest.operations) }

// sameOperations also returns the objects that two steps have rightly not replaced.
func (h history) sameOperations() (spared []target.Address, err error) {
	surplus := map[operation]int{}
	for _, op := range h.twoSteps() {
		surplus[op]++
	}
	for _, op := range h.alone.operations {
		surplus[op]--
	}
	for op, n := range surplus {
		switch {
		case n == 0, n < 0 && op.action == plan.Update: // the final state shows whether an update was needed
		case n > 0 && op.action == plan.Update && h.replacedOnAGuess(op.address):
		case n < 0 && h.replacedOnAGuess(op.address):
			spared = append(spared, op.address)
		case n > 0 && h.waitsForAnotherModuleInstance(op.address):
		default:
			return nil, fmt.Errorf("they have %+d of %v", n, op)
		}
	}
	return spared, nil
}

// sameOrder compares the pairs whose order the engine decides: the halves of a
// replacement, and a delete and whatever is done to an object that depended on it.
func (h history) sameOrder() error {
	twoSteps := h.twoSteps()
	for i, deletion := range h.alone.operations {
		deletedAt := slices.Index(twoSteps, deletion)
		if deletion.action != plan.Delete || deletedAt < 0 {
			continue
		}
		for k, other := range h.alone.operations {
			otherAt := slices.Index(twoSteps, other)
			if k == i || otherAt < 0 || (k < i) == (otherAt < deletedAt) {
				continue
			}
			if other.address != deletion.address && !h.dependedOn(other.address, deletion.address) {
				continue
			}
			spansSteps := (deletedAt < len(h.scoped.operations)) != (otherAt < len(h.scoped.operations))
			if !spansSteps || !h.isOnlyStale(other.address, deletion.address) && !h.isOrderedByBlockAlone(other.address, deletion.address) {
				return fmt.Errorf("%v and %v have changed places", deletion, other)
			}
		}
	}
	return nil
}

// dependedOn reports whether the engine orders two objects by the record of the first.
func (h history) dependedOn(user, used target.Address) bool {
	for _, address := range []target.Address{user, used} {
		change, _ := h.full.Change(target.Object{Address: address})
		if _, moved := change.PreviousAddress(); moved { // the recorded names no longer match
			return false
		}
	}
	// A destroy refreshes first, which drops the dependencies that the configuration no longer has.
	if h.request.Destroy && h.model.Declares(user.Block()) && !h.model.Uses(user.Block(), used.Block()) {
		return false
	}
	inOtherInstance := user.Block().Module() == used.Block().Module() && user.Parent() != used.Parent()
	return !inOtherInstance && slices.Contains(currentObject(h.before, user).Dependencies(), used.Block())
}

// hasRightRecord compares an object's create_before_destroy with the full apply's. That can
// be wrong itself, as TestOpenTofuDropsAnInheritedRecord shows, so what the configuration implies is right too.
func (h history) hasRightRecord(object state.Object) bool {
	address, recorded := object.ID().Address, object.CreateBeforeDestroy()
	if address.Kind() != target.Resource || recorded == currentObject(h.alone.state, address).CreateBeforeDestroy() {
		return true
	}
	return recorded == (h.model.CreatesFirst(address.Block()) || h.model.InheritsCreateFirst(address.Block()))
}

// keepsRecords looks between the steps, since any full apply mends the record of what is still declared.
func (h history) keepsRecords() error {
	if h.request.Destroy {
		return nil
	}
	for object := range h.scoped.state.Objects(target.Address{}) {
		if !h.scope.Covers(object.ID().Address) {
			continue
		}
		if !h.hasRightRecord(object) {
			return fmt.Errorf("%s has the wrong record", object)
		}
		change, _ := h.scopedPlan.Change(object.ID())
		if _, moved := change.PreviousAddress(); moved || !object.CreateBeforeDestroy() {
			continue
		}
		if err := h.handsRecordDown(object); err != nil {
			return err
		}
	}
	return nil
}

// handsRecordDown looks at what an object with create_before_destroy newly depends on.
func (h history) handsRecordDown(object state.Object) error {
	user := object.ID().Address
	for _, dependency := range object.Dependencies() {
		if slices.Contains(currentObject(h.before, user).Dependencies(), dependency) {
			continue
		}
		address, _ := dependency.Address()
		for heir := range h.scoped.state.Objects(address) {
			if !h.hasRightRecord(heir) && !h.isOnlyNamed(user, heir.ID().Address) {
				return fmt.Errorf("%s has not handed the record to %s", object, heir)
			}
		}
	}
	return nil
}

// storesData looks between the steps too, since a plan does not list the data sources that it has read already.
func (h history) storesData() error {
	if h.request.Destroy {
		return nil
	}
	for _, address := range instancesIn(h.scoped.state, h.alone.state) {
		isUnchanged := sameValue(h.before, h.scoped.state, address)
		if isData(address) && h.scope.Covers(address) && isUnchanged != sameValue(h.before, h.alone.state, address) {
			return fmt.Errorf("%s is unchanged: %t", address, isUnchanged)
		}
	}
	return nil
}

// sameState cannot compare values, which derive from random ids, but can compare which have changed.
func (h history) sameState(spared []target.Address) error {
	if got, want := slices.Sorted(h.rest.state.Outputs()), slices.Sorted(h.alone.state.Outputs()); !slices.Equal(got, want) {
		return fmt.Errorf("the outputs are %v, and not %v", got, want)
	}
	got, want := describeObjects(h.rest.state), describeObjects(h.alone.state)
	for _, description := range slices.Concat(got, want) {
		if isLeft := slices.Contains(got, description); isLeft != slices.Contains(want, description) {
			return fmt.Errorf("%s is in one state alone, that of two steps: %t", description, isLeft)
		}
	}
	for object := range h.rest.state.Objects(target.Address{}) {
		address := object.ID().Address
		if !h.hasRightRecord(object) && !h.losesInheritedRecord(object) {
			return fmt.Errorf("%s has the wrong create_before_destroy record", object)
		}
		if err := h.sameDependencies(address); err != nil {
			return err
		}
		switch byTwo, byOne := !sameValue(h.before, h.rest.state, address), !sameValue(h.before, h.alone.state, address); {
		case byOne && !byTwo && !h.followsTheSpared(address, spared):
			return fmt.Errorf("only one step changes %s", address)
		case byTwo && !byOne && !h.waitsForAnotherModuleInstance(address):
			return fmt.Errorf("only two steps change %s", address)
		}
	}
	return nil
}

func describeObjects(s *state.State) (descriptions []string) {
	for object := range s.Objects(target.Address{}) {
		descriptions = append(descriptions, fmt.Sprintf("%s (provider %v, tainted %t)", object, object.Provider(), object.Tainted()))
	}
	return descriptions
}

func (h history) sameDependencies(address target.Address) error {
	if address.Kind() != target.Resource {
		return nil
	}
	for _, dependency := range slices.Concat(currentObject(h.rest.state, address).Dependencies(), currentObject(h.alone.state, address).Dependencies()) {
		byTwo := h.rest.records(address, dependency)
		if byTwo == h.alone.records(address, dependency) || h.isGone(dependency) { // the engines list what was deleted in the same apply too
			continue
		}
		if !h.losesDependency(address, dependency) && !h.keepsRemovedDependency(address, dependency) {
			return fmt.Errorf("%s depends on %s in one state alone, that of two steps: %t", address, dependency, byTwo)
		}
	}
	return nil
}

func (h history) isGone(block target.Block) bool {
	address, _ := block.Address()
	return len(slices.Collect(h.rest.state.Resources(address))) == 0
}
