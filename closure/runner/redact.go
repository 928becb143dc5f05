package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
)

// redactor takes secrets out of what the engine says. Providers and
// provisioners quote values that the engine itself would hide.
type redactor struct {
	plan *plan.Plan
	// values are those of secret variables. A plan may lack them, or there may be no plan.
	values []string
	setup  *workspace.Setup
}

func newRedactor(setup *workspace.Setup, result Result) redactor {
	const shortest = 4 // anything shorter would match all over the text
	vars := slices.Clone(setup.Vars)
	for _, entry := range setup.Engine.Env {
		if setting, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			name, value, _ := strings.Cut(setting, "=")
			vars = append(vars, workspace.Var{Name: name, Value: value})
		}
	}
	hide := redactor{plan: result.Plan, setup: setup}
	for _, v := range vars {
		if v.File == "" && len(v.Value) >= shortest && result.IsSecret(v.Name) {
			hide.values = append(hide.values, v.Value)
		}
	}
	slices.SortFunc(hide.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return hide
}

func (h redactor) text(text string) string {
	if h.plan != nil {
		text = h.plan.RedactText(text)
	}
	for _, value := range h.values {
		text = strings.ReplaceAll(text, value, "(sensitive)")
	}
	return text
}

// list redacts the engine's diagnostics. Ours quote no value.
func (h redactor) list(list diag.List) diag.List {
	list = slices.Clone(list)
	for i, d := range list {
		if fromEngine(d) {
			list[i].Summary, list[i].Detail = h.text(d.Summary), h.text(h.setup.InUsersWords(d.Detail))
			list[i].Range.File = h.setup.InUsersWords(d.Range.File)
		}
	}
	return list
}

func fromEngine(d diag.Diagnostic) bool {
	return d.Code == diag.EngineError || d.Code == diag.EngineWarning || d.Code == diag.Canceled
}

// err redacts the engine's diagnostics in err.
func (h redactor) err(err error) error {
	if failures := diag.From(err); slices.ContainsFunc(failures, fromEngine) {
		return h.list(failures).Err()
	}
	return err
}
