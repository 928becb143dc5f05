// Package diag describes problems: what went wrong, where, and what to do.
//
// Codes are stable, and work as sentinel errors:
//
//	if errors.Is(err, diag.TargetNotFound) { … }
//
// The manual's page docs/diagnostics.md says what each code means.
// Summaries, details and fixes are for people, and their wording may change.
// None of ours quotes a value from a plan or a state. An engine's may, without its secrets.
package diag

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a problem stops the work.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Code is the stable name of a kind of problem.
type Code string

// Error returns the code, so that it can be the target of [errors.Is].
func (c Code) Error() string { return string(c) }

// Range is a place in a file. Lines and columns start at 1; 0 is unknown.
type Range struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	EndLine int    `json:"end_line,omitempty"`
}

// IsZero reports whether the place is unknown.
func (r Range) IsZero() bool { return r == Range{} }

// String returns file:line.
func (r Range) String() string {
	if r.Line == 0 {
		return r.File
	}
	return fmt.Sprintf("%s:%d", r.File, r.Line)
}

// Diagnostic is one problem. It is an error that matches its Code.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	Summary  string   `json:"summary"`
	Detail   string   `json:"detail,omitempty"`
	Subject  string   `json:"subject,omitempty"` // the address or block concerned
	Range    Range    `json:"range,omitzero"`
	// Source is the line at Range, and Values say what its references evaluate
	// to, as in: each.key is "a". Only an engine's diagnostics have them.
	Source string   `json:"source,omitempty"`
	Values []string `json:"values,omitempty"`
	Fixes  []string `json:"fixes,omitempty"`
	Cause  error    `json:"-"`

	withRemedy map[string]message // the summary and the fixes that name a setting, by their text
}

// Errorf returns an error diagnostic. A %w verb sets its Cause.
func Errorf(code Code, format string, args ...any) Diagnostic {
	err := fmt.Errorf(format, args...)
	return Diagnostic{Severity: Error, Code: code, Summary: err.Error(), Cause: errors.Unwrap(err)}.spelling(format, args)
}

// Warningf returns a warning.
func Warningf(code Code, format string, args ...any) Diagnostic {
	return Diagnostic{Severity: Warning, Code: code, Summary: fmt.Sprintf(format, args...)}.spelling(format, args)
}

// Notef returns a note.
func Notef(code Code, format string, args ...any) Diagnostic {
	return Diagnostic{Severity: Note, Code: code, Summary: fmt.Sprintf(format, args...)}.spelling(format, args)
}

// At returns d placed at r.
func (d Diagnostic) At(r Range) Diagnostic {
	d.Range = r
	return d
}

// About returns d with its subject set.
func (d Diagnostic) About(subject fmt.Stringer) Diagnostic {
	if subject != nil {
		d.Subject = subject.String()
	}
	return d
}

// WithDetail returns d with a longer explanation.
func (d Diagnostic) WithDetail(detail string) Diagnostic {
	d.Detail = detail
	return d
}

// WithFix returns d with one more suggested fix.
func (d Diagnostic) WithFix(format string, args ...any) Diagnostic {
	d.Fixes = append(slices.Clip(d.Fixes), fmt.Sprintf(format, args...))
	return d.spelling(format, args)
}

// Error returns the place, the summary, the detail and the fixes.
func (d Diagnostic) Error() string {
	text := d.Summary
	if !d.Range.IsZero() {
		text = d.Range.String() + ": " + text
	}
	if len(d.Values) > 0 {
		text += " (" + strings.Join(d.Values, ", ") + ")"
	}
	if d.Detail != "" {
		text += ": " + d.Detail
	}
	if len(d.Fixes) > 0 {
		text += " (fix: " + strings.Join(d.Fixes, "; or ") + ")"
	}
	return text
}

// Unwrap returns the code and the cause.
func (d Diagnostic) Unwrap() []error {
	if d.Cause == nil {
		return []error{d.Code}
	}
	return []error{d.Code, d.Cause}
}

// List is several diagnostics in a fixed order.
type List []Diagnostic

// Err joins the diagnostics of severity [Error]. It is nil if there are none.
func (l List) Err() error {
	var failures []error
	for _, d := range l {
		if d.Severity == Error {
			failures = append(failures, d)
		}
	}
	return errors.Join(failures...)
}

// From returns the diagnostics in err. An error that is not one gets the
// [Code] that it wraps, or else [Failed].
func From(err error) List {
	if err == nil {
		return nil
	}
	switch e := err.(type) { //nolint:errorlint // walks the tree itself, to keep every branch
	case Diagnostic:
		return List{e}
	case interface{ Unwrap() []error }:
		var all List
		for _, inner := range e.Unwrap() {
			all = append(all, From(inner)...)
		}
		return all
	}
	if _, ok := errors.AsType[Diagnostic](err); ok {
		if inner := From(errors.Unwrap(err)); len(inner) > 0 {
			return inner
		}
	}
	code := Failed
	if !errors.As(err, &code) && errors.Is(err, InvalidAddress) {
		code = InvalidAddress
	}
	return List{Errorf(code, "%w", err)}
}
