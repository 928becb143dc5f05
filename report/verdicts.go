package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// verdict is a policy.Result, censored. It has the same JSON.
type verdict struct {
	Effect    policy.Effect    `json:"effect"`
	Approvals int              `json:"approvals"`
	Findings  []policy.Finding `json:"findings"`
}

func (v *verdict) conclusion() conclusion {
	byEffect := map[policy.Effect][]string{}
	for _, f := range v.Findings {
		text := f.String()
		if !f.Range.IsZero() {
			text = strings.TrimSuffix(text, ")") + ", " + f.Range.String() + ")"
		}
		if f.Approvals > 0 {
			text += ": " + plural(f.Approvals, "approval")
		}
		byEffect[f.Effect] = append(byEffect[f.Effect], text)
	}
	grounds := []list{
		{"Denied", rankVerdict, byEffect[policy.Deny]},
		{"Needs approval", rankVerdict, byEffect[policy.RequireApproval]},
		{"Allowed by a rule", rankScope, byEffect[policy.Allow]},
	}
	switch v.Effect {
	case policy.Deny:
		return conclusion{style: alarm, headline: "Policy: denied.", grounds: grounds}
	case policy.RequireApproval:
		return conclusion{style: yellow, headline: "Policy: needs " + plural(v.Approvals, "approval") + ".", grounds: grounds}
	}
	return conclusion{style: green, headline: "Policy: allowed.", grounds: grounds}
}

// comparison is a parity.Result, censored. It has the same JSON.
type comparison struct {
	Equal       bool                `json:"equal"`
	Compared    int                 `json:"compared"`
	Differences []parity.Difference `json:"differences"`

	failures diag.List
}

func (c *comparison) conclusion(values valueStyle) conclusion {
	if c.Equal {
		return conclusion{style: green, headline: fmt.Sprintf("Parity: the plans agree (%d compared).", c.Compared)}
	}
	headline := fmt.Sprintf("Parity: %s (%d compared).", c.failures[0].Summary, c.Compared)
	if slices.ContainsFunc(c.Differences, func(d parity.Difference) bool { return d.Kind == parity.NothingCompared }) {
		headline = "Parity: no changed object was compared."
	}
	differences := mapped(c.Differences, func(d parity.Difference) string {
		return fmt.Sprintf("%s (%s): full: %s; scoped: %s", d.Subject(), d.Kind, values.cut(d.Full), values.cut(d.Scoped))
	})
	return conclusion{style: alarm, headline: headline, grounds: []list{{"Differences", rankVerdict, differences}}}
}

// diagnosticText returns a diagnostic's first line, and those that follow it.
func diagnosticText(d diag.Diagnostic) (heading string, lines []string) {
	summary := strings.Split(d.Summary, "\n")
	heading = fmt.Sprintf("%s: %s [%s]", d.Severity, summary[0], string(d.Code))
	lines = summary[1:]
	if isFromEngine(d) && d.Subject != "" { // our own summaries name their subject
		lines = append(lines, "with "+d.Subject)
	}
	if !d.Range.IsZero() {
		lines = append(lines, join(": ", "at "+d.Range.String(), d.Source))
	}
	for _, value := range d.Values {
		lines = append(lines, "  "+value)
	}
	for text := range strings.Lines(strings.Trim(d.Detail, "\r\n")) {
		lines = append(lines, strings.TrimRight(text, "\r\n"))
	}
	for _, fix := range d.Fixes {
		lines = append(lines, "fix: "+fix)
	}
	return heading, lines
}
