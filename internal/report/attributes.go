package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/plan"
)

// attributeLines puts what forces a replacement first, and what is merely
// recomputed last. Unless full, it leaves out the defaults that a replacement
// forgets, and only counts, in folded, what the new object computes afresh.
func (c Change) attributeLines(full bool) (texts []string, folded string) {
	// Where an old plan does not say what forces a replacement, any attribute may.
	explained := reasons[c.Reason] != "" || slices.ContainsFunc(c.Attributes, func(a Attribute) bool { return a.ForcesReplacement })
	quiet := !full && c.Action.Replaces() && explained
	var forcing, known, unknown []string
	for _, a := range c.Attributes {
		switch {
		case a.ForcesReplacement:
			for _, line := range differenceLines(a.Difference, full) {
				forcing = append(forcing, line+" (forces replacement)")
			}
		case a.After.Presence() == plan.UnknownValue:
			unknown = append(unknown, difference(a.Difference, full))
		case !quiet || !isZero(a.Before) || a.After.Presence() == plan.Known:
			known = append(known, differenceLines(a.Difference, full)...)
		}
	}
	if quiet && len(unknown) > 1 {
		return append(forcing, known...), plural(len(unknown), "other attribute") + " will be known after apply"
	}
	return slices.Concat(forcing, known, unknown), ""
}

func isZero(v plan.Value) bool {
	return slices.Contains([]string{`""`, "{}", "[]", "false", "0", "null"}, v.String())
}

// differenceLines looks inside strings that hold JSON.
func differenceLines(d plan.Difference, full bool) []string {
	inside, ok := d.InsideJSON()
	switch {
	case !ok:
		return []string{difference(d, full)}
	case len(inside) == 0:
		return []string{pathText(d.Path) + ": the same JSON, formatted differently"}
	}
	return lines(inside, func(d plan.Difference) string { return difference(d, full) })
}

func pathText(p plan.Path) string { return shorten(p.String(), 200) }

// difference cuts long values down to the part that differs. It works on
// redacted text, so no cut can split a secret.
func difference(d plan.Difference, full bool) string {
	before, after, width := d.Before.String(), d.After.String(), 80
	switch {
	case full:
		width = 4000
	case isVacant(d.Before) || isVacant(d.After):
		width = 240 // a whole rule or statement, with nothing beside it
	}
	if before == after && before != plan.RedactedText && strings.Contains(before, plan.RedactedText) {
		return fmt.Sprintf("%s: a sensitive part of %s changes", pathText(d.Path), shorten(before, width))
	}
	before, after = excerpts(before, after, width)
	return fmt.Sprintf("%s: %s -> %s", pathText(d.Path), before, after)
}

func isVacant(v plan.Value) bool { return v.Presence() == plan.Absent || v.Presence() == plan.Null }

// excerpts drops most of what long texts have in common at either end.
func excerpts(before, after string, width int) (string, string) {
	const context = 20
	a, b := []rune(before), []rune(after)
	if max(len(a), len(b)) <= width {
		return before, after
	}
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	start, end = max(start-context, 0), max(end-context, 0)
	excerpt := func(text []rune) string {
		kept := string(text[start : len(text)-end])
		if end > 0 {
			kept += "…"
		}
		if start > 0 {
			kept = "…" + kept
		}
		return shorten(kept, width)
	}
	return excerpt(a), excerpt(b)
}
