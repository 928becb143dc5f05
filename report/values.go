package report

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/plan"
)

// Everything here works on text that plan.Value has redacted, so no cut can split a secret.

// mark stands before a line, as in the engines' plans.
type mark string

const (
	added     mark = "+"
	removed   mark = "-"
	updated   mark = "~"
	unchanged mark = " "
	remark    mark = "#"
)

// line is one line under the heading of a change.
type line struct {
	mark     mark
	text     string
	inString bool // it is a part of the string that an earlier line has named
}

// valueStyle turns values into lines.
type valueStyle struct{ verbose, namesOnly bool }

const (
	// maxInline is the length up to which a list, or a string of JSON, stays on its attribute's line.
	maxInline = 80
	// maxValue is the length past which a value is cut, unless the report is verbose.
	maxValue = 2000
)

func (v valueStyle) cut(text string) string {
	if v.verbose {
		return text
	}
	return shorten(text, maxValue)
}

func (v valueStyle) assignment(path, value string) string {
	if v.namesOnly {
		return path
	}
	return join(" = ", path, value)
}

func isVacant(v plan.Value) bool { return v.Presence() == plan.Absent || v.Presence() == plan.Null }

func isZero(v plan.Value) bool {
	return slices.Contains([]string{`""`, "{}", "[]", "false", "0", "null"}, v.String())
}

// attributes returns the lines of a whole object.
func (v valueStyle) attributes(m mark, object plan.Value) []line { return v.whole(m, "", object) }

// whole returns a line for each value inside one that comes, goes or stays as a whole.
// Like the engines it leaves out the arguments that are not set.
func (v valueStyle) whole(m mark, path string, value plan.Value) []line {
	if isVacant(value) {
		return nil
	}
	text := value.String()
	if content, ok := stringOf(text); ok && !v.namesOnly {
		if lines := v.wholeString(m, path, content); lines != nil {
			return lines
		}
	}
	var lines []line
	if takesSeveralLines(text) {
		for step, element := range value.Elements() {
			// A block is in a list, and most of its attributes are null. Elsewhere a null was written.
			if element.Presence() == plan.Null && path != "" && !strings.HasSuffix(path, "]") {
				lines = append(lines, line{mark: m, text: v.assignment(below(path, step), "null")})
			}
			lines = append(lines, v.whole(m, below(path, step), element)...)
		}
	}
	if len(lines) > 0 || path == "" && text != plan.RedactedText {
		return lines
	}
	return []line{{mark: m, text: v.assignment(path, v.cut(text))}}
}

// takesSeveralLines reports whether text is that of an object, or of a list that is not short and flat.
func takesSeveralLines(text string) bool {
	isPlain := len(text) <= maxInline && !strings.Contains(text, `{"`) && !strings.Contains(text, `\n`)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") && !isPlain
}

func (v valueStyle) differences(prefix string, differences []plan.Difference) (lines []line) {
	for _, d := range differences {
		lines = append(lines, v.difference(prefix, d)...)
	}
	return lines
}

// difference returns at least one line. Paths go on from prefix.
func (v valueStyle) difference(prefix string, d plan.Difference) []line {
	path := below(prefix, d.Path)
	before, after := d.Before.String(), d.After.String()
	oneLine := func(m mark, value string) []line { return []line{{mark: m, text: v.assignment(path, value)}} }
	switch {
	case isVacant(d.Before) && isVacant(d.After) && d.After.Presence() == plan.Null:
		return oneLine(added, "null")
	case isVacant(d.Before) && isVacant(d.After):
		return oneLine(removed, "null")
	case isVacant(d.Before):
		return v.whole(added, path, d.After)
	case isVacant(d.After):
		return v.whole(removed, path, d.Before)
	case v.namesOnly, before == plan.RedactedText && after == plan.RedactedText:
		return oneLine(updated, plan.RedactedText)
	}
	if inside, ok := d.InsideJSON(); ok {
		if len(inside) == 0 {
			return oneLine(updated, "(the same JSON, formatted differently)")
		}
		return v.differences(prefix, inside)
	}
	if before == after {
		return oneLine(updated, v.cut(after)+" # a sensitive part changes")
	}
	if lines := v.editedLines(path, d); lines != nil {
		return lines
	}
	if isLongCollection(before) || isLongCollection(after) {
		return slices.Concat(v.whole(removed, path, d.Before), v.whole(added, path, d.After))
	}
	return oneLine(updated, v.transition(before, after))
}

func isLongCollection(text string) bool { return len(text) > maxInline && takesSeveralLines(text) }
