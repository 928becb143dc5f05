package report

import (
	"slices"

	"github.com/tfclosure/tfclosure/plan"
)

// isAboutDrift reports whether drift is the news, rather than planned changes.
func (d document) isAboutDrift() bool {
	onlyRefreshes := d.refreshOnly && d.NoOp && len(d.Drift) > 0
	return !d.Errored && (d.driftOnly || onlyRefreshes)
}

// shownDrift returns the drift that people are shown, and a sentence about the rest.
// It keeps to what affects the plan, unless the report is verbose or the plan only refreshes.
func (d document) shownDrift() (title string, entries []entry, rest string) {
	if d.driftOnly || d.refreshOnly {
		return "Drift", mapped(d.Drift, d.values.drift), ""
	}
	relevant, unrelated := partition(d.Drift, func(d plan.Drifted) bool { return d.Relevant })
	if d.values.verbose {
		entries = mapped(slices.Concat(relevant, unrelated), d.values.drift)
		for i := range relevant {
			entries[i].heading += ", which affects this plan"
		}
		return "Drift", entries, ""
	}
	doubtful, harmless := partition(unrelated, func(d plan.Drifted) bool { return d.MayBeRelevant })
	rest = join(". ",
		ifAny(len(doubtful), "Drift that may affect this plan: "+plural(len(doubtful), "object")),
		ifAny(len(harmless), "Drift that does not affect this plan: "+plural(len(harmless), "object")))
	return "Drift that affects this plan", mapped(relevant, d.values.relevantDrift), rest
}

func (v valueStyle) relevantDrift(d plan.Drifted) entry {
	shown, others := partition(d.Attributes, func(a plan.DriftedAttribute) bool { return a.Relevant })
	d.Attributes = shown
	e := v.drift(d)
	e.heading += ifAny(len(others), " ("+plural(len(others), "other attribute")+" not shown)")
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
