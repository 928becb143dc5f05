package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/tfclosure/tfclosure/plan"
)

// stringOf returns the string that the text of a plan.Value stands for, if it is one.
func stringOf(text string) (content string, ok bool) {
	ok = strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &content) == nil
	return content, ok
}

func hasSeveralLines(content string) bool {
	return strings.Contains(strings.TrimSuffix(content, "\n"), "\n")
}

func (v valueStyle) stringLine(m mark, text string) line {
	return line{mark: m, text: v.cut(strings.TrimSuffix(text, "\n")), inString: true}
}

// wholeString spreads a text or a long JSON document over lines. For any other string it returns nil.
func (v valueStyle) wholeString(m mark, path, content string) []line {
	opening, closing := "<<EOT", "EOT"
	var indented bytes.Buffer
	isLongJSON := len(content) > maxInline && strings.ContainsAny(content[:1], "{[") && json.Indent(&indented, []byte(content), "", "  ") == nil
	switch {
	case hasSeveralLines(content):
	case isLongJSON:
		opening, closing, content = "jsonencode(", ")", indented.String()
	default:
		return nil
	}
	lines := []line{{mark: m, text: v.assignment(path, opening)}}
	for text := range strings.Lines(content) {
		lines = append(lines, v.stringLine(m, text))
	}
	return append(lines, line{mark: m, text: closing, inString: true})
}

var lineMarks = map[udiff.OpKind]mark{udiff.Delete: removed, udiff.Insert: added, udiff.Equal: unchanged}

// editedLines returns every hunk of a line diff, or nil unless a side is a string of several lines.
func (v valueStyle) editedLines(path string, d plan.Difference) []line {
	before, wasString := stringOf(d.Before.String())
	after, isString := stringOf(d.After.String())
	switch {
	case !hasSeveralLines(before) && !hasSeveralLines(after):
		return nil
	case !wasString || !isString:
		return append(v.whole(removed, path, d.Before), v.whole(added, path, d.After)...)
	}
	lines := []line{{mark: updated, text: v.assignment(path, "<<EOT")}}
	note := func(text string) { lines = append(lines, line{mark: remark, text: "(" + text + ")", inString: true}) }
	skip := func(n int) {
		if n > 0 {
			note(plural(n, "unchanged line"))
		}
	}
	oldText, newText := terminated(before), terminated(after)
	total := strings.Count(oldText, "\n")
	context := udiff.DefaultContextLines
	if v.verbose {
		context = total
	}
	diff, _ := udiff.ToUnifiedDiff("", "", oldText, udiff.Lines(oldText, newText), context) // its own edits are consistent
	passed := 0
	for _, hunk := range diff.Hunks {
		skip(hunk.FromLine - 1 - passed)
		passed = hunk.FromLine - 1
		for _, l := range hunk.Lines {
			lines = append(lines, v.stringLine(lineMarks[l.Kind], l.Content))
			if l.Kind != udiff.Insert {
				passed++
			}
		}
	}
	skip(total - passed)
	switch had, has := oldText == before, newText == after; {
	case had && !has:
		note("the final newline is removed")
	case has && !had && before != "":
		note("a final newline is added")
	}
	if strings.Contains(before+after, plan.RedactedText) && editedLineCount(secretOf(d.Before), secretOf(d.After)) > editedLineCount(before, after) {
		note("a sensitive part changes too")
	}
	return append(lines, line{mark: unchanged, text: "EOT", inString: true})
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// secretOf returns a string with its secrets, which must only be compared.
func secretOf(v plan.Value) string {
	value, _ := v.Cty()
	value, _ = value.Unmark()
	return value.AsString()
}

func editedLineCount(before, after string) (n int) {
	for _, edit := range lcs.DiffLines(strings.Split(before, "\n"), strings.Split(after, "\n")) {
		n += edit.End - edit.Start + edit.ReplEnd - edit.ReplStart
	}
	return n
}

// transition returns "before -> after". Of long values it keeps every place where they differ.
func (v valueStyle) transition(before, after string) string {
	const longValue = 160
	if v.verbose || max(len(before), len(after)) <= longValue {
		return before + " -> " + after
	}
	a, b := []rune(before), []rune(after)
	var oldText, newText strings.Builder
	keep := func(common []rune) {
		oldText.WriteString(withoutMiddle(common))
		newText.WriteString(withoutMiddle(common))
	}
	passed := 0
	for _, edit := range lcs.DiffRunes(a, b) {
		keep(a[passed:edit.Start])
		oldText.WriteString(string(a[edit.Start:edit.End]))
		newText.WriteString(string(b[edit.ReplStart:edit.ReplEnd]))
		passed = edit.End
	}
	keep(a[passed:])
	return v.cut(oldText.String()) + " -> " + v.cut(newText.String())
}

func withoutMiddle(common []rune) string {
	const context, worthCutting = 24, 40
	cut := len(common) - 2*context
	if cut < worthCutting {
		return string(common)
	}
	return fmt.Sprintf("%s…(%d unchanged characters)…%s", string(common[:context]), cut, string(common[context+cut:]))
}
