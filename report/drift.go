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

func driftHeadline(n int) string {
	if n == 0 {
		return "No drift."
	}
	return "Drift: " + plural(n, "object") + " changed outside of Terraform or OpenTofu."
}

// driftPart is the drift that people are shown, and a sentence about the rest.
type driftPart struct {
	title   string
	entries []entry
	rest    string
}

// driftPart keeps to what affects the plan, unless the report is verbose or the plan only refreshes.
func (d document) driftPart(verbose bool) driftPart {
	values := d.values(verbose)
	if d.driftOnly || d.refreshOnly {
		return driftPart{title: "Drift", entries: mapped(d.Drift, values.drift)}
	}
	var relevant, unrelated []plan.Drifted
	for _, drifted := range d.Drift {
		if drifted.Relevant {
			relevant = append(relevant, drifted)
		} else {
			unrelated = append(unrelated, drifted)
		}
	}
	if verbose {
		entries := mapped(slices.Concat(relevant, unrelated), values.drift)
		for i := range relevant {
			entries[i].heading += ", which affects this plan"
		}
		return driftPart{title: "Drift", entries: entries}
	}
	part := driftPart{title: "Drift that affects this plan", entries: mapped(relevant, values.relevantDrift)}
	count := func(title string, doubtful bool) string {
		n := len(slices.DeleteFunc(slices.Clone(unrelated), func(d plan.Drifted) bool { return d.MayBeRelevant != doubtful }))
		if n == 0 {
			return ""
		}
		return title + plural(n, "object")
	}
	part.rest = join(". ", count("Drift that may affect this plan: ", true), count("Drift that does not affect this plan: ", false))
	return part
}

func (v valueStyle) relevantDrift(d plan.Drifted) entry {
	all := len(d.Attributes)
	d.Attributes = slices.DeleteFunc(slices.Clone(d.Attributes), func(a plan.DriftedAttribute) bool { return !a.Relevant })
	e := v.drift(d)
	if all > len(d.Attributes) {
		e.heading += fmt.Sprintf(" (%s not shown)", plural(all-len(d.Attributes), "other attribute"))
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
