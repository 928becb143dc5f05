// Package policy decides whether a plan may be applied, and with how many approvals.
//
// The order of rules never matters. Of those that match one change the
// strictest wins: [Deny], then [RequireApproval], then [Allow]. A change that
// none matches gets [Policy.Default]. An errored plan, a deferred change and an
// unknown action are denied unless a rule names [Errored], [Deferred] or
// [Unknown] among its actions. A policy that is not valid denies every plan.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
)

// Policy is a set of rules, limits and checks. A nil or zero Policy is the
// default policy, which denies errored plans, deferrals and unknown actions.
type Policy struct {
	// Default is [Allow] or [Deny], for changes that no rule matches. Empty is Allow.
	Default Effect
	Rules   []Rule
	Limits  []Limit
	Checks  []Check

	unreadable error      // why Read failed
	others     []*Policy  // those that All has joined to it
	plan       *plan.Plan // see For
}

// All returns a policy under which a plan must pass each of the given ones.
// Each judges alone, so a rule in one never lifts the default of another.
// A nil one is the default policy. The result's fields show only the first.
func All(policies ...*Policy) *Policy {
	if len(policies) == 0 {
		return &Policy{}
	}
	joined := *cmp.Or(policies[0], &Policy{})
	joined.others = slices.Concat(joined.others, policies[1:])
	return &joined
}

// For returns the policy with a plan at hand. Given that plan's summary, [Policy.EvaluateSummary] then
// takes values from the plan, so conditions and custom checks work behind a gate that keeps only summaries,
// as package lifecycle's does. A runner calls it itself; elsewhere use [Policy.Evaluate].
func (p *Policy) For(pl *plan.Plan) *Policy {
	bound := *cmp.Or(p, &Policy{})
	bound.plan = pl
	return &bound
}

// Effect is what a rule does to the changes that it matches.
type Effect string

// The effects.
const (
	Allow           Effect = "allow"
	RequireApproval Effect = "require_approval"
	Deny            Effect = "deny"
)

func (e Effect) strictness() int { return slices.Index([]Effect{Allow, RequireApproval, Deny}, e) }

// Action is a class of changes that a rule can match. Classes overlap.
type Action string

// The classes of change.
const (
	Create  Action = "create"  // a new object that replaces none
	Update  Action = "update"  // in place
	Delete  Action = "delete"  // without a replacement; deposed objects too
	Replace Action = "replace" // in either order, and those that forget the old object
	Destroy Action = "destroy" // whatever deletes an object: Delete, and both replace orders
	Forget  Action = "forget"  // all three forms
	Move    Action = "move"
	Import  Action = "import"
	Invoke  Action = "invoke" // a provider action; the address is action.TYPE.NAME

	// These three are denied unless a rule names them.
	Unknown  Action = "unknown"
	Deferred Action = "deferred"
	Errored  Action = "errored" // the plan as a whole, which has no address
)

var actions = []Action{Create, Update, Delete, Replace, Destroy, Forget, Move, Import, Invoke, Unknown, Deferred, Errored}

// Match selects changes. Every field that is set must match, by any one of its
// elements. The zero Match selects all changes.
type Match struct {
	Addresses []plan.Pattern
	Except    []plan.Pattern // addresses that are left out
	Types     []string       // resource types, in which * stands for any characters
	Actions   []Action
}

// Rule allows, denies or asks for approval of the changes that it matches.
type Rule struct {
	Name string
	Match
	Effect    Effect
	Approvals int    // for RequireApproval; 0 means 1
	Message   string // shown with each finding
	Range     diag.Range
	// Condition, if set, must hold too.
	Condition *Condition
}

// Measure is something about a plan that a [Limit] counts.
type Measure string

// The measures.
const (
	// Destroys counts deleted objects: both replace orders, deposed objects, and
	// unknown actions, which may delete.
	Destroys Measure = "destroys"
	// CascadeSize counts, for each root cause, the other resources that change because of it.
	CascadeSize Measure = "cascade_size"
)

// Limit takes effect when a measure is above Max. No rule can lift it.
type Limit struct {
	Name string
	// Match selects the destroys that count, or the roots of the cascades.
	Match
	Measure   Measure
	Max       int
	Effect    Effect // Deny or RequireApproval; empty is Deny
	Approvals int
	Message   string
	Range     diag.Range
}

// Check is a custom check. The interface will never grow.
type Check interface {
	// Check returns every problem that it finds. A finding without an Effect
	// denies. So does a panic, and a loop over a value that is not known: see [plan.Value.Elements].
	// The plan's secrets are removed from each finding's text.
	Check(p *plan.Plan) []Finding
}

// CheckFunc makes a function a [Check].
type CheckFunc func(p *plan.Plan) []Finding

// Check calls f.
func (f CheckFunc) Check(p *plan.Plan) []Finding { return f(p) }

// Validate returns every fault in the policy, each matching [diag.InvalidPolicy].
func (p *Policy) Validate() error {
	if p == nil {
		return nil
	}
	faults := []error{p.unreadable}
	if p.Default != "" && p.Default != Allow && p.Default != Deny {
		faults = append(faults, diag.Errorf(diag.InvalidPolicy, "the default must be allow or deny"))
	}
	names := map[string]bool{}
	add := func(kind, name string, at diag.Range, problems []string) {
		if name == "" || strings.HasPrefix(name, builtin) || names[name] {
			problems = append(problems, "it needs a name of its own, which does not start with "+builtin)
		}
		names[name] = true
		for _, problem := range problems {
			faults = append(faults, diag.Errorf(diag.InvalidPolicy, "%s %q: %s", kind, name, problem).At(at))
		}
	}
	for _, rule := range p.Rules {
		add("rule", rule.Name, rule.Range, append(rule.problems(), effectProblems(rule.Effect, rule.Approvals)...))
	}
	for _, limit := range p.Limits {
		add("limit", limit.Name, limit.Range, limit.limitProblems())
	}
	for _, check := range p.Checks {
		if f, isFunc := check.(CheckFunc); check == nil || isFunc && f == nil {
			faults = append(faults, diag.Errorf(diag.InvalidPolicy, "a check is nil"))
		}
	}
	for _, other := range p.others {
		faults = append(faults, other.Validate())
	}
	return errors.Join(faults...)
}

func (l Limit) limitProblems() []string {
	problems := append(l.problems(), effectProblems(cmp.Or(l.Effect, Deny), l.Approvals)...)
	if l.Measure != Destroys && l.Measure != CascadeSize {
		problems = append(problems, "the measure must be destroys or cascade_size")
	}
	if l.Max < 0 {
		problems = append(problems, "max must not be negative")
	}
	if l.Effect == Allow {
		problems = append(problems, "the effect of a limit must be deny or require_approval")
	}
	return problems
}

func effectProblems(effect Effect, approvals int) []string {
	switch {
	case effect.strictness() < 0:
		return []string{"the effect must be allow, deny or require_approval"}
	case approvals < 0:
		return []string{"approvals must not be negative"}
	case approvals > 0 && effect != RequireApproval:
		return []string{"approvals go only with the effect require_approval"}
	}
	return nil
}

func (m Match) problems() (problems []string) {
	for _, action := range m.Actions {
		if !slices.Contains(actions, action) {
			problems = append(problems, fmt.Sprintf("there is no action %q; the actions are %v", action, actions))
		}
	}
	for _, name := range m.Types {
		if !typePattern.MatchString(name) {
			problems = append(problems, fmt.Sprintf("%q is not a resource type, such as aws_db_instance or aws_iam_*", name))
		}
	}
	if slices.Contains(slices.Concat(m.Addresses, m.Except), plan.Pattern{}) {
		problems = append(problems, "a pattern is empty; make it with plan.ParsePattern")
	}
	return problems
}
