package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// builtin starts the name of each rule that the package supplies.
const builtin = "builtin."

// Evaluate judges a plan. For exact cascade sizes, pass one from [plan.Plan.WithGraph].
func (p *Policy) Evaluate(pl *plan.Plan) Result {
	if pl == nil {
		return refusePlan("there is no plan")
	}
	return p.evaluate(pl.Summary(), pl)
}

// EvaluateSummary judges a plan by its summary, with the same result as
// [Policy.Evaluate], but for the places. What a summary cannot answer denies: a policy with custom
// checks, or a summary that is zero or of an unknown version. A condition is undecided. See [Policy.For].
func (p *Policy) EvaluateSummary(s plan.Summary) Result {
	if p != nil && p.plan != nil && slices.Equal(s.Changes, p.plan.Summary().Changes) {
		return p.evaluate(s, p.plan)
	}
	return p.evaluate(s, nil)
}

// evaluate judges a summary, with its plan if that is not nil.
func (p *Policy) evaluate(s plan.Summary, pl *plan.Plan) Result {
	if err := p.Validate(); err != nil {
		var result Result
		for _, d := range diag.From(err) {
			result.add(Finding{Rule: builtin + "invalid-policy", Effect: Deny, Message: d.Summary, Range: d.Range})
		}
		return result
	}
	if major, _, _ := strings.Cut(s.FormatVersion, "."); major != "1" {
		return refusePlan("the summary is missing, or of a version that this release cannot read")
	}
	p = cmp.Or(p, &Policy{})
	result := p.judge(s, pl)
	if pl != nil {
		p.runChecks(&result, pl)
		for i, f := range result.findings {
			result.findings[i] = placed(f, pl)
		}
	} else if len(p.Checks) > 0 {
		result.add(Finding{Rule: builtin + "needs-plan", Effect: Deny, Message: "custom checks need the plan, and only its summary is at hand"})
	}
	for _, other := range p.others {
		result.join(other.evaluate(s, pl))
	}
	return result
}

func (p *Policy) runChecks(result *Result, pl *plan.Plan) {
	for _, check := range p.Checks {
		for _, f := range findingsOf(check, pl) {
			if f.Effect.strictness() < 0 {
				f.Effect = Deny
			}
			f.Rule = cmp.Or(pl.RedactText(f.Rule), fmt.Sprintf("%T", check))
			f.Reason, f.Message = pl.RedactText(f.Reason), pl.RedactText(f.Message)
			result.add(f)
		}
	}
}

func findingsOf(check Check, pl *plan.Plan) (findings []Finding) {
	defer func() {
		if recover() != nil { // what it has panicked with may hold any value
			findings = []Finding{{Effect: Deny, Message: "the check has panicked"}}
		}
	}()
	unseen := pl.Watch(func(watched *plan.Plan) { findings = slices.Clone(check.Check(watched)) })
	for _, name := range unseen {
		address, _ := target.Parse(name) // without one, the finding is about the plan
		findings = append(findings, Finding{
			Effect: Deny, Object: target.Object{Address: address},
			Reason: "the check has looped over a value that is redacted, or not known yet",
		})
	}
	return findings
}

// placed says where in the configuration a finding is.
func placed(f Finding, pl *plan.Plan) Finding {
	node, _ := pl.Graph().Node(f.Object.Address.Block())
	f.ObjectRange = cmp.Or(f.ObjectRange, node.Range)
	if f.ObjectRange.IsZero() || f.Effect == Allow {
		return f
	}
	change, _ := pl.Change(f.Object)
	if forcing := change.ReplacePaths(); f.Attribute == (plan.Path{}) && len(forcing) > 0 {
		f.Attribute = forcing[0]
	}
	path := f.Attribute.String()
	argument := path[:strings.IndexAny(path+".", ".[")]
	if at := cmp.Or(config.ArgumentRange(pl.Graph(), node.Block, argument), node.Range); at != f.ObjectRange {
		f.AttributeRange = cmp.Or(f.AttributeRange, at)
	}
	return f
}

func refusePlan(message string) Result {
	return Result{findings: []Finding{{Rule: builtin + "invalid-plan", Effect: Deny, Message: message}}}
}

// judge takes the values from pl, which may be nil.
func (p *Policy) judge(s plan.Summary, pl *plan.Plan) Result {
	result := Result{judged: true}
	if s.Errored {
		reason := "planning failed, so the plan is incomplete"
		if pl != nil && !pl.Errored() && pl.MayBeErrored() {
			reason = "planning may have failed, as terraform-json drops that; read the engine's own JSON, or call Plan.AssumeNotErrored"
		}
		p.apply(&result, pl, subject{classes: []Action{Errored}, guard: Errored, reason: reason})
	}
	entries := slices.Concat(s.Changes, s.Other)
	for _, e := range entries {
		first := len(result.findings)
		for _, part := range parts(e) {
			p.apply(&result, pl, part)
		}
		result.mergeFrom(first)
	}
	for _, e := range s.Deferred {
		deferred := subjectOf(e)
		deferred.guard, deferred.classes = Deferred, append(deferred.classes, Deferred)
		deferred.reason = "its change is deferred, so the plan is incomplete"
		p.apply(&result, pl, deferred)
	}
	for _, address := range s.Invocations {
		p.apply(&result, pl, subject{Entry: plan.Entry{Object: target.Object{Address: address}}, classes: []Action{Invoke}, reason: "it is invoked"})
	}
	for _, limit := range p.Limits {
		if limit.Measure == Destroys {
			limit.countDestroys(&result, entries)
		} else {
			limit.countCascades(&result, entries, s.Cascades)
		}
	}
	return result
}

// apply judges a subject at each of its addresses, so that a move neither lifts a protection nor gains a permission.
func (p *Policy) apply(result *Result, pl *plan.Plan, s subject) {
	unmatched := s.addresses()
	for _, rule := range p.Rules {
		if !rule.judges(s) {
			continue
		}
		var applies bool
		var doubt string
		for _, address := range s.addresses() {
			holds, why := rule.Condition.test(pl, s, address)
			applies, doubt = applies || holds, cmp.Or(doubt, why)
			if holds && rule.covers(address) {
				unmatched = slices.DeleteFunc(unmatched, func(a target.Address) bool { return a == address })
			}
		}
		// In doubt, a rule restricts, but never lifts a default or a guard.
		if applies {
			result.add(rule.finding(s, "holds"))
		} else if doubt != "" && rule.Effect != Allow {
			result.add(rule.finding(s, "cannot be decided, as "+doubt))
		}
	}
	switch {
	case len(unmatched) == 0:
	case s.guard != "":
		result.add(Finding{
			Rule: builtin + string(s.guard), Effect: Deny, Object: s.Object, Reason: s.reason,
			Message: fmt.Sprintf("only a rule with the action %q can allow this", s.guard),
		})
	case p.Default == Deny:
		message := "no rule allows this"
		if unmatched[0] != s.Address {
			message += " at its old address, " + unmatched[0].String()
		}
		result.add(Finding{Rule: builtin + "default", Effect: Deny, Object: s.Object, Reason: s.reason, Message: message})
	}
}

// finding takes what is to be said of the rule's condition, if it has one.
func (r Rule) finding(s subject, outcome string) Finding {
	f := Finding{
		Rule: r.Name, Effect: r.Effect, Approvals: r.Approvals, Object: s.Object,
		Reason: s.reason, Message: r.Message, Range: r.Range,
	}
	if r.Condition != nil {
		f.Attribute = r.Condition.attribute
		f.Reason += ", and the condition " + outcome
	}
	return f
}

func (l Limit) finding(object target.Object, reason string) Finding {
	return Finding{
		Rule: l.Name, Effect: cmp.Or(l.Effect, Deny), Approvals: l.Approvals, Object: object,
		Reason: fmt.Sprintf("%s, and the limit is %d", reason, l.Max), Message: l.Message, Range: l.Range,
	}
}

func (l Limit) countDestroys(result *Result, entries []plan.Entry) {
	count := 0
	for _, e := range entries {
		if (e.Action.Destroys() || !e.Action.Known()) && l.selects(subjectOf(e)) {
			count++
		}
	}
	if count > l.Max {
		result.add(l.finding(target.Object{}, fmt.Sprintf("the number of destroyed objects is %d", count)))
	}
}

func (l Limit) countCascades(result *Result, entries []plan.Entry, cascades []plan.CascadeSize) {
	byObject := make(map[target.Object]plan.Entry, len(entries))
	for _, e := range entries {
		byObject[e.Object] = e
	}
	for _, cascade := range cascades {
		object := target.Object{Address: cascade.Root}
		root := byObject[object]
		root.Address = cascade.Root // a data source has no entry
		if cascade.Size > l.Max && l.selects(subjectOf(root)) {
			result.add(l.finding(object, fmt.Sprintf("the size of its cascade is %d", cascade.Size)))
		}
	}
}
