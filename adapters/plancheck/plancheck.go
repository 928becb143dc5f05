// Package plancheck gives tfclosure's checks as plan checks of terraform-plugin-testing,
// for the acceptance tests of a provider.
//
// Put them in a step's ConfigPlanChecks. Unlike the built-in checks, a failure says which attributes
// change and why, and shows no value that is sensitive. This is a module of its own, so that
// tfclosure's other users do without the plugin SDK.
//
// A file that also imports terraform-plugin-testing's plancheck needs another name for this one:
//
//	import checks "github.com/tfclosure/tfclosure/adapters/plancheck"
package plancheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/target"
)

// Func makes a plan check of a function.
type Func func(p *plan.Plan) error

// CheckPlan calls f with the step's plan.
func (f Func) CheckPlan(_ context.Context, request plancheck.CheckPlanRequest, response *plancheck.CheckPlanResponse) {
	if f == nil {
		response.Error = errors.New("the check has no function")
		return
	}
	p, err := plan.From(request.Plan)
	if err != nil {
		response.Error = err
		return
	}
	response.Error = f(p.AssumeNotErrored()) // a step whose plan fails ends before its checks
}

// NoOp passes a plan that does nothing but what the options allow.
func NoOp(options parity.NoOpOptions) plancheck.PlanCheck { return Func(options.Check) }

// Policy passes a plan that the policy allows without approvals.
func Policy(rules *policy.Policy) plancheck.PlanCheck {
	return Func(func(p *plan.Plan) error { return rules.Evaluate(p).Err(0) })
}

// Cascade passes a plan in which the instance at root changes for a reason
// of its own, and makes exactly the instances in follows change.
func Cascade(root string, follows ...string) plancheck.PlanCheck {
	return Func(func(p *plan.Plan) error {
		cause, rootErr := target.Parse(root)
		want, followsErr := target.ParseSet(follows...)
		if err := errors.Join(rootErr, followsErr); err != nil {
			return err
		}
		for cascade := range p.Cascades() {
			changed := changedIn(cascade)
			if cascade.Steps[0].Address == cause {
				got := target.NewSet(slices.DeleteFunc(changed, func(a target.Address) bool { return a == cause })...)
				if !got.Equal(want) {
					return fmt.Errorf("%s changes [%s], and not [%s]", cause, got, want)
				}
				return nil
			}
			if slices.Contains(changed, cause) {
				return fmt.Errorf("%s is no root cause: it changes because of %s", cause, cascade.Steps[0].Address)
			}
		}
		return fmt.Errorf("%s is neither updated nor replaced, and causes no change", cause)
	})
}

func changedIn(cascade plan.Cascade) []target.Address {
	var addresses []target.Address
	for _, step := range cascade.Steps {
		if step.Address.Kind() == target.Resource {
			addresses = append(addresses, step.Address)
		}
	}
	return addresses
}

// Baseline holds the plan of one step, for a later step to agree with: after a refactoring,
// say, or under another version of the provider. The zero Baseline is ready to use.
type Baseline struct {
	recorded atomic.Pointer[plan.Plan]
}

// Record returns a check that keeps its plan, and passes.
func (b *Baseline) Record() plancheck.PlanCheck {
	return Func(func(p *plan.Plan) error {
		b.recorded.Store(p)
		return nil
	})
}

// Parity returns a check that passes a plan that does what the recorded one does.
// A difference calls the recorded plan "full", and this one "scoped".
func (b *Baseline) Parity(options parity.Options) plancheck.PlanCheck {
	return Func(func(p *plan.Plan) error {
		recorded := b.recorded.Load()
		if recorded == nil {
			return errors.New("there is no plan to compare with: put Baseline.Record in an earlier step")
		}
		return options.Compare(recorded, p).Err()
	})
}
