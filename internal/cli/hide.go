package cli

import (
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// parseRules reads the values of --hide or --ignore-drift.
func parseRules(texts []string) (rules []plan.Ignore, _ error) {
	for _, text := range texts {
		rule, err := plan.ParseIgnore(text)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (g *globalFlags) withholds() bool { return g.noValues || len(g.hide) > 0 }

// withhold applies --hide and --no-values to a plan that is used outside a report.
func (a *app) withhold(p *plan.Plan) *plan.Plan {
	if a.noValues {
		return p.WithoutValues()
	}
	withheld := p.Withhold(a.out.Hide...)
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
