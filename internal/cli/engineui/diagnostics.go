package engineui

import (
	"fmt"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// Diagnostics prints those that have not been printed yet. The engines have no notes, so one becomes a warning.
func (u *UI) Diagnostics(list diag.List) {
	if u.said == nil {
		u.said = map[string]bool{}
	}
	for _, d := range list {
		key := d.Subject + d.Error()
		if u.said[key] {
			continue
		}
		u.said[key] = true
		if u.Line.JSON {
			u.emitDiagnostic(d)
		} else {
			u.printDiagnostic(d)
		}
	}
}

func detailOf(d diag.Diagnostic) string {
	detail := d.Detail + "\n"
	for _, fix := range d.Fixes {
		detail += "\nFix: " + fix
	}
	return strings.TrimSpace(detail)
}

func (u *UI) emitDiagnostic(d diag.Diagnostic) {
	level, heading, described := "warn", "Warning: ", object{"severity": "warning", "summary": d.Summary, "detail": detailOf(d)}
	if d.Severity == diag.Error {
		level, heading, described["severity"] = "error", "Error: ", "error"
	}
	if d.Subject != "" {
		described["address"] = d.Subject
	}
	if at := d.Range; at.Line > 0 {
		position := func(line int) object { return object{"line": line, "column": 1, "byte": 0} }
		described["range"] = object{"filename": at.File, "start": position(at.Line), "end": position(max(at.Line, at.EndLine))}
	}
	if d.Source != "" {
		values := []object{}
		for _, value := range d.Values {
			traversal, statement, _ := strings.Cut(value, " ")
			values = append(values, object{"traversal": traversal, "statement": statement})
		}
		described["snippet"] = object{
			"context": nil, "code": d.Source, "start_line": d.Range.Line, "highlight_start_offset": 0, "highlight_end_offset": len(d.Source), "values": values,
		}
	}
	u.emit(level, "diagnostic", heading+d.Summary, object{"diagnostic": described})
}

func (u *UI) printDiagnostic(d diag.Diagnostic) {
	w, tint, heading := u.Stdout, yellow, "Warning: "
	if d.Severity == diag.Error {
		w, tint, heading = u.Stderr, red, "Error: "
	}
	paragraphs := []string{placeOf(d), detailOf(d)}
	if u.Line.CompactWarnings && d.Severity != diag.Error {
		paragraphs = []string{placeOf(diag.Diagnostic{Range: d.Range})}
	}
	text := bold + tint + heading + reset + bold + quote.Terminal(d.Summary) + reset
	for _, paragraph := range paragraphs {
		if paragraph != "" {
			text += "\n\n" + quote.Terminal(paragraph)
		}
	}
	if u.Line.NoColor {
		u.print(w, "\n%s\n", text)
		return
	}
	rule := "\n" + tint + "│" + reset + " "
	u.print(w, "%s╷%s%s%s\n%[1]s╵%[2]s\n", tint, reset, rule, strings.ReplaceAll(text, "\n", rule))
}

func placeOf(d diag.Diagnostic) string {
	var lines []string
	if d.Subject != "" {
		lines = append(lines, "  with "+d.Subject+",")
	}
	if d.Range.Line > 0 {
		lines = append(lines, fmt.Sprintf("  on %s line %d:", d.Range.File, d.Range.Line))
	} else if d.Range.File != "" {
		lines = append(lines, "  in "+d.Range.File)
	}
	if d.Source != "" {
		lines = append(lines, fmt.Sprintf("%4d: %s", d.Range.Line, d.Source))
	}
	if len(d.Values) > 0 {
		lines = append(lines, "    ├────────────────")
	}
	for _, value := range d.Values {
		lines = append(lines, "    │ "+value)
	}
	return strings.Join(lines, "\n")
}
