package report

import (
	"slices"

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

func (c censor) diagnostics() diag.List {
	all := append(diag.List{}, c.Diagnostics...)
	if !c.withholds() {
		return all
	}
	for i := range all {
		d := &all[i]
		// A plan that has failed leaves nothing by which to tell the values that are hidden.
		d.Source, d.Values = "", nil
		if isFromEngine(*d) {
			d.Summary, d.Detail = c.text(d.Summary), c.text(d.Detail)
		}
		quotesValues := d.Code == diag.PlansDiffer || c.NoValues && isFromEngine(*d)
		if quotesValues && d.Detail != "" {
			d.Detail = "(the detail is withheld, since it may quote values)"
		}
	}
	return all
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
	return &comparison{Equal: c.Parity.Equal(), Compared: c.Parity.Compared(), Differences: differences}
}

func holdsValues(d parity.Difference) bool {
	hasPath := d.Path != plan.Path{}
	return hasPath || d.Kind == parity.Value || d.Kind == parity.PriorValue || d.Kind == parity.Unknown
}
