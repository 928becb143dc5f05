package cli

import (
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/report"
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
func (a *app) withhold(p *plan.Plan) *plan.Plan {
	if a.noValues {
		return p.WithoutValues()
	}
	withheld := p.Withhold(a.hide.rules...)
	a.out.note(withheld.WithholdWarnings()...)
	return withheld
}

// withholdReasons drops why runs have failed, which is the summary of an engine's error.
func (a *app) withholdReasons() {
	withhold := func(run *lifecycle.Run) {
		if a.withholds() && run != nil && run.Status == lifecycle.Failed {
			run.Reason = "(withheld, since it may quote values)"
		}
	}
	withhold(a.out.Run)
	for i := range a.out.Runs {
		withhold(&a.out.Runs[i])
	}
}

// withoutHidden takes hidden values out of diagnostics that are printed apart from the plan.
func (a *app) withoutHidden(list diag.List) diag.List {
	return report.Report{Plan: a.out.Plan, Diagnostics: list, Hide: a.hide.rules, NoValues: a.noValues}.ShownDiagnostics()
}
