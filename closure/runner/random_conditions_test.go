package runner_test

// A scoped run must stop wherever the full plan stops on a condition that needs no resource, or that reads
// something in the write set. So a trial that has agreed goes back to the first state, and breaks one condition. With
//
//	resource "terraform_data" "b" {
//	  lifecycle { precondition { condition = terraform_data.a.input != "" ... } }
//	}
//
// failing, a plan for a must stop though it has no use for b, and a plan for an unrelated c may pass.

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/randomws"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

func (tr *trial) breakCondition(h history) *divergence {
	if tr.choice.broken == nil {
		tr.choice.broken = h.pickCondition(tr.seed)
	}
	if tr.choice.broken == nil {
		return nil
	}
	message := tr.choice.broken.Message()
	restore(tr.w, h.before)
	tr.w.Write(tr.Breaking(*tr.choice.broken).After())
	if tr.choice.drifts {
		tr.w.Write(randomws.Drifted())
	}
	require.NoError(tr.t, os.RemoveAll(tr.w.Path(fullPlanFile)))
	stopsOn := func(err error) bool { return err != nil && strings.Contains(err.Error(), message) }
	fullErr := savePlan(tr.w, tr.choice.planOptions()...)
	if fullErr != nil && !stopsOn(fullErr) {
		return &divergence{"only the broken condition fails", fullErr}
	}
	_, err := tr.runner.Plan(tr.t.Context(), tr.choice.Request)
	if err != nil && (fullErr == nil || !stopsOn(err)) { // the full plan passes if an operand is unknown, or the mode only warns
		return &divergence{"a scoped plan stops only where the full plan does", fmt.Errorf("with %q: %w", message, err)}
	}
	if fullErr == nil {
		return nil
	}
	if why := tr.whyItMustStop(h); why != "" && tr.features.note(why, true) && err == nil {
		return &divergence{"a scoped plan stops if " + string(why), fmt.Errorf("it passes over %q", message)}
	}
	if len(tr.choice.planOptions()) > 0 || tr.choice.drifts {
		return nil
	}
	if _, err := tr.planChanged(); !stopsOn(err) {
		return &divergence{"--changed stops where the full plan does", errors.Join(fmt.Errorf("it does not say %q", message), err)}
	}
	return nil
}

// pickCondition returns nil for half of the seeds, since a broken condition costs three more plans.
func (h history) pickCondition(seed uint64) *randomws.Condition {
	var onInputs, onWriteSet []randomws.Condition
	for _, condition := range h.model.Conditions() {
		if condition.NeedsNoResource() {
			onInputs = append(onInputs, condition)
		} else if slices.ContainsFunc(condition.Reads(), func(r randomws.Reading) bool { return h.scope.Write().Overlaps(addressOf(r.Block)) }) {
			onWriteSet = append(onWriteSet, condition)
		}
	}
	random := rand.New(rand.NewPCG(seed, 3))
	switch draw := random.IntN(6); {
	case draw < 2 && len(onWriteSet) > 0:
		return &onWriteSet[random.IntN(len(onWriteSet))]
	case draw < 3 && len(onInputs) > 0:
		return &onInputs[random.IntN(len(onInputs))]
	}
	return nil
}

func addressOf(block target.Block) target.Address {
	address, _ := block.Address()
	return address
}

// whyItMustStop returns "" if the full plan has failed only where the scope need not look.
func (tr *trial) whyItMustStop(h history) feature {
	calls := slices.DeleteFunc(slices.Clone(h.model.Conditions()), func(c randomws.Condition) bool { return c.Message() != tr.choice.broken.Message() })
	if !slices.ContainsFunc(calls, func(c randomws.Condition) bool { return !c.NeedsNoResource() }) {
		return stopsOnInputs
	}
	errored, err := savedPlan(tr.w) // it says which instances have failed
	if err != nil {
		return ""
	}
	for check := range errored.Checks() {
		for _, condition := range calls {
			switch {
			case check.Status() != "fail" || !condition.IsOn(check.Subject()):
			case condition.NeedsNoResource():
				return stopsOnInputs
			case slices.ContainsFunc(condition.Reads(), func(r randomws.Reading) bool { return h.readsWriteSet(check.Subject(), r) }):
				return stopsOnWriteSet
			}
		}
	}
	return ""
}

var variableOrOutput = regexp.MustCompile(`\b(var|output)\.\w+$`)

// readsWriteSet reports whether the condition on one instance surely reads something that the scope may change.
func (h history) readsWriteSet(subject string, r randomws.Reading) bool {
	owner := target.MustParse(variableOrOutput.ReplaceAllString(subject, "stand.in")) // for its module instance
	var inside, outside []target.Address
	for change := range h.full.Changes() {
		switch address := change.Address(); {
		case address.Block() != r.Block || inOtherModuleInstances(owner, address) || change.Action() == plan.Delete:
		case h.scope.Covers(address):
			inside = append(inside, address)
		default:
			outside = append(outside, address)
		}
	}
	switch r.Extent {
	case randomws.OwnInstance:
		return h.scope.Covers(owner)
	case randomws.OneInstance:
		return slices.ContainsFunc(inside, func(address target.Address) bool { return address.Last().Key == r.Key })
	case randomws.AllInstances:
		return len(inside) > 0
	}
	return len(inside) > 0 && len(outside) == 0
}
