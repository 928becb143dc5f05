package parity

import (
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// NoOp is nil if [plan.Plan.IsNoOp] holds, and otherwise a [diag.PlanNotNoOp]
// that lists what the plan does.
func NoOp(p *plan.Plan) error {
	if p != nil && p.IsNoOp() {
		return nil
	}
	var lines []string
	add := func(line string) { lines = append(lines, quote.Line(line)) }
	if !sound(p) {
		add("the plan is " + health(p))
	}
	if p != nil {
		for change := range p.Mutations() {
			add(change.Object().String() + ": " + describe(&change))
		}
		for d := range p.Deferred() {
			add(d.Change.Object().String() + ": deferred")
		}
		for call := range p.Invocations() {
			add(call.Address.String() + ": invoked")
		}
		for output := range p.Outputs() {
			if output.Action().Mutates() {
				add("output." + output.Name() + ": " + string(output.Action()))
			}
		}
	}
	return diag.Errorf(diag.PlanNotNoOp, "the plan is not a no-op").WithDetail(list(lines))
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
	if err := NoOp(p); err != nil {
		t.Fatal(err)
	}
}
