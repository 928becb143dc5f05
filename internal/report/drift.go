package report

import (
	"fmt"
	"slices"

	"github.com/tfclosure/tfclosure/plan"
)

var driftRemedies = []string{
	"To accept it into the state:  tfclosure apply --refresh-only --target ADDRESS",
	"To undo it:                   tfclosure apply --target ADDRESS",
}

// aboutDrift reports whether drift is the news, rather than planned changes.
func (d Document) aboutDrift() bool {
	return !d.Errored && (d.DriftView || d.refreshOnly && d.NoOp && len(d.Drift) > 0)
}

func driftHeadline(n int) string {
	if n == 0 {
		return "No drift."
	}
	return "Drift: " + plural(n, "object") + " changed outside the engine."
}

// driftPart is the drift that people are shown, and a sentence about the rest.
type driftPart struct {
	title   string
	objects []driftedObject
	rest    string
}

type driftedObject struct {
	line       string
	attributes []string
}

// driftPart keeps to what affects the plan, unless full is set or the plan only refreshes.
func (d Document) driftPart(full bool) driftPart {
	part := driftPart{title: "Changed outside the engine"}
	switch {
	case d.DriftView || d.refreshOnly:
		for _, drifted := range d.Drift {
			part.objects = append(part.objects, describeDrift(drifted, full, false))
		}
	case full:
		for _, relevant := range []bool{true, false} {
			for _, drifted := range d.Drift {
				if drifted.Relevant == relevant {
					part.objects = append(part.objects, describeDrift(drifted, full, true))
				}
			}
		}
	default:
		part.title += ", affecting this plan"
		for _, drifted := range d.Drift {
			if drifted.Relevant {
				part.objects = append(part.objects, describeRelevantDrift(drifted))
			}
		}
	}
	if rest := len(d.Drift) - len(part.objects); rest > 0 {
		noun := map[bool]string{true: "object", false: "more object"}[len(part.objects) == 0]
		part.rest = plural(rest, noun) + " changed outside the engine, without affecting this plan"
	}
	return part
}

func describeRelevantDrift(d plan.Drifted) driftedObject {
	all := len(d.Attributes)
	d.Attributes = slices.DeleteFunc(slices.Clone(d.Attributes), func(a plan.DriftedAttribute) bool { return !a.Relevant })
	object := describeDrift(d, false, false)
	if all > len(d.Attributes) {
		object.line += fmt.Sprintf(" (%s not shown)", plural(all-len(d.Attributes), "unrelated attribute"))
	}
	return object
}

func describeDrift(d plan.Drifted, full, markRelevant bool) driftedObject {
	object := driftedObject{line: d.String() + ": changed"}
	if d.Action == plan.Delete {
		object.line = d.String() + ": deleted"
	}
	if markRelevant && d.Relevant {
		object.line += ", which affects this plan"
	}
	for _, a := range d.Attributes {
		for _, line := range differenceLines(a.Difference, full) {
			if markRelevant && a.Relevant {
				line += " (relevant)"
			}
			object.attributes = append(object.attributes, line)
		}
	}
	return object
}
