package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/summary"
)

// changedProviders returns the providers of which init may select another version. The lock
// files decide that where both trees have the provider in one, and otherwise the constraints do.
func changedProviders(older, newer *meaning) map[string]bool {
	changed := map[string]bool{}
	for _, source := range differingKeys(older.constraints(), newer.constraints()) {
		if older.locked[source] == "" || newer.locked[source] == "" {
			changed[source] = true
		}
	}
	lockIsGone := len(newer.locked) == 0
	for source, was := range older.locked {
		now, stillUsed := newer.locked[source]
		if lockIsGone || stillUsed && now != was {
			changed[source] = true
		}
	}
	return changed
}

// constraints returns, for each provider, the terms of all modules. init selects one version that meets them all.
func (m *meaning) constraints() map[string]string {
	terms := map[string][]string{}
	for _, call := range m.Calls {
		for _, required := range call.Module.Requirements() {
			source := call.Module.ProviderSource(required.Name)
			for term := range strings.SplitSeq(strings.ReplaceAll(required.Text("version"), " ", ""), ",") {
				if term = strings.TrimPrefix(term, "="); term != "" {
					terms[source] = append(terms[source], term)
				}
			}
		}
	}
	joined := make(map[string]string, len(terms))
	for source, all := range terms {
		slices.Sort(all)
		joined[source] = strings.Join(slices.Compact(all), ",")
	}
	return joined
}

// engineNotes reports a new constraint on the engine. It changes no block, but may stop a run.
func engineNotes(older, newer *meaning) diag.List {
	isNew := len(older.Root.Module.Files) == 0
	if isNew || maps.Equal(older.engineConstraints(), newer.engineConstraints()) {
		return nil
	}
	return diag.List{diag.Notef(diag.UnseenChanges, "required_version has changed, and what another engine would plan cannot be seen")}
}

func (m *meaning) engineConstraints() map[summary.Digest]bool {
	constraints := map[summary.Digest]bool{}
	for _, call := range m.Calls {
		for _, settings := range call.Module.Settings {
			if part := settings.Part("required_version"); part != nil {
				constraints[part.Digest] = true
			}
		}
	}
	return constraints
}
