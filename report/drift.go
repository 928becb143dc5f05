package report

import (
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/plan"
)

// isAboutDrift reports whether drift is the news, rather than planned changes.
func (d document) isAboutDrift() bool {
	onlyRefreshes := d.refreshOnly && d.NoOp && len(d.Drift) > 0
	return !d.Errored && (d.driftOnly || onlyRefreshes)
}

// driftPart is the drift that people are shown, and a sentence about the rest.
type driftPart struct {
	title   string
	entries []entry
	rest    string
}

// driftPart keeps to what affects the plan, unless the report is verbose or the plan only refreshes.
func (d document) driftPart() driftPart {
	if d.driftOnly || d.refreshOnly {
		return driftPart{title: "Drift", entries: mapped(d.Drift, d.values.drift)}
	}
	relevant, unrelated := partition(d.Drift, func(d plan.Drifted) bool { return d.Relevant })
	if d.values.verbose {
		entries := mapped(slices.Concat(relevant, unrelated), d.values.drift)
		for i := range relevant {
			entries[i].heading += ", which affects this plan"
		}
		return driftPart{title: "Drift", entries: entries}
	}
	part := driftPart{title: "Drift that affects this plan", entries: mapped(relevant, d.values.relevantDrift)}
	doubtful, harmless := partition(unrelated, func(d plan.Drifted) bool { return d.MayBeRelevant })
	count := func(title string, drift []plan.Drifted) string {
		if len(drift) == 0 {
			return ""
		}
		return title + plural(len(drift), "object")
	}
	part.rest = join(". ", count("Drift that may affect this plan: ", doubtful), count("Drift that does not affect this plan: ", harmless))
	return part
}

func (v valueStyle) relevantDrift(d plan.Drifted) entry {
	shown, others := partition(d.Attributes, func(a plan.DriftedAttribute) bool { return a.Relevant })
	d.Attributes = shown
	e := v.drift(d)
	if len(others) > 0 {
		e.heading += fmt.Sprintf(" (%s not shown)", plural(len(others), "other attribute"))
	}
	return e
}

func (v valueStyle) drift(d plan.Drifted) entry {
	e := entry{action: plan.Update, heading: d.String() + " has changed"}
	if d.Action == plan.Delete {
		e = entry{action: plan.Delete, heading: d.String() + " has been deleted"}
	}
	for _, a := range d.Attributes {
		e.lines = append(e.lines, v.difference("", a.Difference)...)
	}
	return e
}
