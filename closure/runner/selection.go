package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/target"
)

// selectionOf words a request for a list of runs.
func selectionOf(q Request) string {
	var parts []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			parts = append(parts, label+listed(names))
		}
	}
	texts := func(set target.Set) (names []string) {
		for address := range set.All() {
			names = append(names, cmp.Or(address.String(), "everything"))
		}
		return names
	}
	if q.All {
		parts = append(parts, "everything")
	}
	add("", slices.Concat(texts(q.Targets), q.TargetPatterns))
	add("all but ", slices.Concat(texts(q.Excludes), q.ExcludePatterns))
	add("declared in ", q.Files)
	if q.Pending {
		parts = append(parts, "what is pending")
	} else if q.ChangedSince != "" {
		parts = append(parts, "changes since "+q.ChangedSince)
	} else if q.Changed != nil {
		parts = append(parts, "affected blocks")
	}
	add("replacing ", texts(q.Replace))
	if q.Destroy {
		parts = append(parts, "to destroy")
	}
	return strings.Join(parts, "; ")
}
