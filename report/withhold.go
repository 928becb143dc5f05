package report

import (
	"errors"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// A plan hides its own values. This file is about the parts of a report that
// were turned into text before anything was to be withheld.

func (r Report) withholds() bool { return r.NoValues || len(r.Hide) > 0 }

func (r Report) withhold(p *plan.Plan) *plan.Plan {
	switch {
	case p == nil:
		return nil
	case r.NoValues:
		return p.WithoutValues()
	}
	return p.Withhold(r.Hide...)
}

// censor takes what a report withholds out of texts.
type censor struct {
	Report
	withheld *plan.Plan // nil without a plan
}

func (c censor) text(text string) string {
	if c.withheld == nil || !c.withholds() {
		return text
	}
	return c.withheld.RedactText(text)
}

func isFromEngine(d diag.Diagnostic) bool {
	return d.Code == diag.EngineError || d.Code == diag.EngineWarning || d.Code == diag.UnknownInstances
}

// ShownDiagnostics returns the diagnostics as the report shows them, without what it withholds.
// It is for a caller that prints them apart from the plan.
func (r Report) ShownDiagnostics() diag.List {
	if !r.withholds() || len(r.Diagnostics) == 0 {
		return r.Diagnostics
	}
	return censor{Report: r, withheld: r.withhold(r.Plan)}.given()
}

func (c censor) diagnostics() diag.List {
	if c.withheld == nil {
		return c.given()
	}
	return append(c.given(), c.withheld.WithholdWarnings()...)
}

// knowsHidden reports whether the values to withhold can be told in what the engine has said. That takes the plan
// about which it has spoken. There is none if planning has failed, be it that of the full plan in a verification.
func (c censor) knowsHidden() bool {
	return !c.NoValues && c.Plan != nil && !c.Plan.Errored() && !errors.Is(c.Diagnostics.Err(), diag.Unproven)
}

func (c censor) given() diag.List {
	all := append(diag.List{}, c.Diagnostics...)
	if !c.withholds() {
		return all
	}
	knowsHidden := c.knowsHidden()
	for i := range all {
		d := &all[i]
		d.Source, d.Values = "", nil
		mayQuote := isFromEngine(*d) && !knowsHidden
		if mayQuote && !isStockPhrase(d.Summary) {
			d.Summary = "the engine's message is withheld, since it may quote values"
		} else if isFromEngine(*d) && knowsHidden {
			d.Summary, d.Detail = c.text(d.Summary), c.text(d.Detail)
		}
		if (mayQuote || d.Code == diag.PlansDiffer) && d.Detail != "" {
			d.Detail = "(the detail is withheld, since it may quote values)"
		}
	}
	return all
}

// stockWords make up the engines' own summaries. A provider's summary may quote anything.
var stockWords = strings.Fields(`a argument assertion attribute be block call cannot check condition configuration count cycle
	data destroyed duplicate error expression failed for for_each function in inconsistent incorrect index input instance invalid
	interpolation is local missing module no not operand output postcondition precondition provider reference required resource
	source template to type undeclared unsupported value variable`)

func isStockPhrase(summary string) bool {
	isOther := func(word string) bool { return !slices.Contains(stockWords, word) }
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(summary)), isOther)
}

func (c censor) policy() *verdict {
	if c.Policy == nil {
		return nil
	}
	findings := slices.AppendSeq([]policy.Finding{}, c.Policy.Findings())
	for i, f := range findings {
		if f.Range.IsZero() { // only a custom check can have seen a value
			findings[i].Reason, findings[i].Message = c.text(f.Reason), c.text(f.Message)
		}
	}
	return &verdict{Effect: c.Policy.Effect(), Approvals: c.Policy.Approvals(), Findings: findings}
}

func (c censor) parity() *comparison {
	if c.Parity == nil {
		return nil
	}
	differences := slices.AppendSeq([]parity.Difference{}, c.Parity.Differences())
	for i, d := range differences {
		// The other plan is not at hand, so its copies of a hidden value could not be found.
		if c.withholds() && holdsValues(d) {
			differences[i].Full, differences[i].Scoped = plan.RedactedText, plan.RedactedText
			differences[i].Path = topAttribute(d.Path)
		}
	}
	return &comparison{Equal: c.Parity.Equal(), Compared: c.Parity.Compared(), Differences: differences, failures: diag.From(c.Parity.Err())}
}

func holdsValues(d parity.Difference) bool {
	hasPath := d.Path != plan.Path{}
	return hasPath || d.Kind == parity.Value || d.Kind == parity.PriorValue || d.Kind == parity.Unknown
}
