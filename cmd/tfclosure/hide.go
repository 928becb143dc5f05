package main

import (
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
)

// ruleList is the value of --hide. A rule that does not parse stops the command before it prints anything.
type ruleList struct {
	texts []string
	rules []plan.Ignore
}

func (l *ruleList) Set(text string) error {
	rule, err := plan.ParseIgnore(text)
	if err != nil {
		return err
	}
	l.texts = append(l.texts, text)
	l.rules = append(l.rules, rule)
	return nil
}

func (l *ruleList) String() string     { return strings.Join(l.texts, " ") }
func (l *ruleList) GetSlice() []string { return l.texts }
func (l *ruleList) Type() string       { return "stringArray" }

func (g *globalFlags) withholds() bool { return g.noValues || len(g.hide.rules) > 0 }

// withhold applies --hide and --no-values to a plan that is used outside a report.
func (g *globalFlags) withhold(p *plan.Plan) *plan.Plan {
	if g.noValues {
		return p.WithoutValues()
	}
	return p.Withhold(g.hide.rules...)
}

// withoutHidden takes hidden values out of an engine's diagnostics, for a report that lacks the plan.
func (a *app) withoutHidden(list diag.List) diag.List {
	if !a.withholds() || a.out.Plan == nil || len(list) == 0 {
		return list
	}
	withheld := a.withhold(a.out.Plan)
	cleaned := make(diag.List, len(list))
	for i, d := range list {
		if d.Code == diag.EngineError || d.Code == diag.EngineWarning || d.Code == diag.UnknownInstances {
			d.Summary, d.Detail = withheld.RedactText(d.Summary), withheld.RedactText(d.Detail)
		}
		cleaned[i] = d
	}
	return cleaned
}
