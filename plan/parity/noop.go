package parity

import (
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// NoOpOptions say what a plan may still do, and pass as a no-op. With the zero value it may do nothing.
type NoOpOptions struct {
	// Ignore passes over objects or, with a path, over attributes that are updated in place.
	// It never excuses an output that changes with them; Covers leaves outputs out.
	Ignore []plan.Ignore
	// Covers, if set, limits the check to the objects that it accepts, and leaves out outputs. Pass closure.Scope.Covers.
	Covers func(target.Address) bool
	// AllowIncomplete accepts a plan that says that it is not complete, as a scoped or targeted one does. Covers implies it.
	AllowIncomplete bool
}

// Check is nil if the plan is known to do nothing. Otherwise it is a [diag.PlanNotNoOp] that lists what the plan
// does: each attribute with its two values, redacted, and the likely cause if the change comes back after every apply.
func (o NoOpOptions) Check(p *plan.Plan) error {
	lines := o.doubts(p)
	if p != nil {
		lines = slices.Concat(lines, o.changes(p), o.others(p))
	}
	if len(lines) == 0 {
		return nil
	}
	return diag.Errorf(diag.PlanNotNoOp, "the plan is not a no-op").WithDetail(list(lines))
}

func (o NoOpOptions) doubts(p *plan.Plan) []string {
	if !sound(p) {
		return []string{"the plan is " + health(p)}
	}
	complete, known := p.Complete()
	if known && !complete && !o.AllowIncomplete && o.Covers == nil {
		return []string{"the plan is incomplete, as a scoped or targeted one is; name what it covers, or allow that"}
	}
	if o.Covers == nil || p.IsNoOp() {
		return nil
	}
	for change := range p.Changes() {
		if o.Covers(change.Address()) {
			return nil
		}
	}
	return []string{"the scope covers no object of the plan, so nothing was checked"}
}

func (o NoOpOptions) ignores(address target.Address, path plan.Path) bool {
	return slices.ContainsFunc(o.Ignore, func(rule plan.Ignore) bool { return rule.Address.Matches(address) && rule.Path.Contains(path) })
}

func (o NoOpOptions) skips(address target.Address) bool {
	return o.Covers != nil && !o.Covers(address) || o.ignores(address, plan.Path{})
}

func (o NoOpOptions) changes(p *plan.Plan) []string {
	// A plan that would come back after its own apply shows the same suspects as the next one would.
	suspects := map[target.Address][]plan.Perpetual{}
	for found := range plan.PerpetualDiffs(p, p) {
		suspects[found.Address] = append(suspects[found.Address], found)
	}
	var lines []string
	for change := range p.Mutations() {
		differences, excused := o.differences(change)
		if excused && !isRedacted(change.After()) || o.skips(change.Address()) {
			continue
		}
		lines = append(lines, quote.Line(change.Object().String()+": "+describe(&change)))
		if excused {
			lines = append(lines, "  a redacted value may change too; check the plan before you redact it")
		}
		for _, d := range differences {
			text := fmt.Sprintf("%s: %.200s -> %.200s%s", d.Path, d.Before, d.After, likelyCause(suspects[change.Address()], d.Path))
			lines = append(lines, "  "+quote.Line(text))
		}
	}
	return lines
}

// differences returns those that no rule ignores, and whether the rules excuse the whole change.
func (o NoOpOptions) differences(change plan.Change) (left []plan.Difference, excused bool) {
	if change.Action() != plan.Update && !change.Action().Replaces() {
		return nil, false
	}
	all := change.Differences()
	left = slices.DeleteFunc(slices.Clone(all), func(d plan.Difference) bool { return o.ignores(change.Address(), d.Path) })
	_, moves := change.PreviousAddress()
	onlyUpdates := change.Action() == plan.Update && !moves && !change.Importing()
	return left, onlyUpdates && len(all) > 0 && len(left) == 0
}

func likelyCause(suspects []plan.Perpetual, path plan.Path) string {
	for _, found := range suspects {
		isHere := found.Path.Contains(path) || path.Contains(found.Path)
		if isHere && found.Suspect.Advice() != "" {
			return " (likely cause: " + string(found.Suspect) + ")"
		}
	}
	return ""
}

func (o NoOpOptions) others(p *plan.Plan) []string {
	var lines []string
	for d := range p.Deferred() {
		if !o.skips(d.Change.Address()) {
			lines = append(lines, quote.Line(d.Change.Object().String()+": deferred"))
		}
	}
	for call := range p.Invocations() {
		if call.Trigger.IsRoot() || !o.skips(call.Trigger) {
			lines = append(lines, quote.Line(call.Address.String()+": invoked"))
		}
	}
	for output := range p.Outputs() {
		if o.Covers == nil && output.Action().Mutates() {
			lines = append(lines, quote.Line(fmt.Sprintf("output.%s: %s: %.200s -> %.200s", output.Name(), output.Action(), output.Before(), output.After())))
		}
	}
	return lines
}

// TB is the part of testing.TB that the helpers use. It will never grow.
type TB interface {
	Helper()
	Fatal(args ...any)
}

// RequireEqual stops the test unless the plans agree where covers holds.
func RequireEqual(t TB, full, scoped *plan.Plan, covers func(target.Address) bool) {
	t.Helper()
	if err := Compare(full, scoped, covers).Err(); err != nil {
		t.Fatal(err)
	}
}

// RequireNoOp stops the test unless the plan does nothing.
func RequireNoOp(t TB, p *plan.Plan) {
	t.Helper()
	if err := (NoOpOptions{}).Check(p); err != nil {
		t.Fatal(err)
	}
}
