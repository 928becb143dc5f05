package runner

import (
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/plan"
)

// redactor takes secrets out of what the engine says. Providers and
// provisioners quote values that the engine itself would hide.
type redactor struct {
	setup *workspace.Setup
	// plan has the secrets that come from providers and the state. It may be nil, or errored.
	plan *plan.Plan
	// configured has those that the configuration marks. Finding them takes evaluation, so it waits until there is a text.
	configured func() *scrub.Scrubber
	// applied has those in an apply's result. It may be nil.
	applied *scrub.Scrubber
}

func (r *run) redactor(p *plan.Plan) redactor {
	return redactor{setup: r.setup, plan: p, configured: r.secrets}
}

func (h redactor) text(text string) string {
	if h.plan != nil {
		text = h.plan.RedactText(text)
	}
	return h.applied.Text(h.configured().Text(text))
}

// holdsSecret reports whether a -var of the run gives a variable a value that is secret anywhere.
func (h redactor) holdsSecret(variable string) bool {
	return slices.ContainsFunc(h.setup.Vars, func(v workspace.Var) bool { return v.Name == variable && h.text(v.Value) != v.Value })
}

// list redacts the engine's diagnostics. Ours quote no value.
func (h redactor) list(list diag.List) diag.List {
	list = slices.Clone(list)
	for i, d := range list {
		if engine.HasSaid(d) {
			list[i].Summary = h.text(d.Summary)
			list[i].Detail = h.text(h.setup.InUsersWords(d.Detail))
			list[i].Range.File = h.setup.InUsersWords(d.Range.File)
			list[i].Source, list[i].Values = h.text(d.Source), nil
			for _, value := range d.Values {
				list[i].Values = append(list[i].Values, h.text(value))
			}
		}
	}
	return list
}

// err redacts the engine's diagnostics in err.
func (h redactor) err(err error) error {
	if failures := diag.From(err); slices.ContainsFunc(failures, engine.HasSaid) {
		return h.list(failures).Err()
	}
	return err
}
