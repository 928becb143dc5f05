package parity

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Kind says in what two plans differ. Later releases may add kinds.
type Kind string

// The kinds of difference.
const (
	Actions    Kind = "actions"
	Order      Kind = "order" // the same actions in the other order
	Value      Kind = "value" // a planned value, or its sensitivity
	PriorValue Kind = "prior_value"
	Unknown    Kind = "unknown" // a value that only one plan knows
	Move       Kind = "move"
	Import     Kind = "import"
	Deferral   Kind = "deferral"
	Invocation Kind = "invocation"
	Errored    Kind = "errored" // a plan is missing, or may be errored
	// NothingCompared says that a plan has changes, and the scope covers no object of either plan.
	NothingCompared Kind = "nothing_compared"

	redacted Kind = "redacted" // both have a redacted value, which may differ unseen
)

// Difference is one disagreement, about an object, an output or a whole plan.
type Difference struct {
	Kind   Kind          `json:"kind"`
	Object target.Object `json:"object,omitzero"`
	Output string        `json:"output,omitempty"`
	Path   plan.Path     `json:"path,omitzero"`
	// Full and Scoped say what each plan has, redacted. The wording may change.
	Full   string `json:"full"`
	Scoped string `json:"scoped"`
}

// Subject returns the object or output, followed by the path.
func (d Difference) Subject() string {
	subject := d.Object.String()
	if d.Output != "" {
		subject = "output." + d.Output
	} else if subject == "" {
		subject = "the plan"
	}
	return strings.TrimSpace(subject + " " + d.Path.String())
}

// String returns the difference on one line.
func (d Difference) String() string {
	return quote.Line(fmt.Sprintf("%s (%s): full: %.200s; scoped: %.200s", d.Subject(), d.Kind, d.Full, d.Scoped))
}

// Result is the outcome of a comparison. The zero Result is not [Result.Equal].
type Result struct {
	done        bool
	compared    int
	differences []Difference
}

// Equal reports whether the plans agree.
func (r Result) Equal() bool { return r.done && len(r.differences) == 0 }

// Compared returns how many objects, invocations and outputs were compared.
func (r Result) Compared() int { return r.compared }

// Differences yields every difference, objects by address and then outputs by name.
func (r Result) Differences() iter.Seq[Difference] { return slices.Values(r.differences) }

// Err is nil if the plans agree, and otherwise a [diag.PlansDiffer] that lists the first differences.
func (r Result) Err() error {
	var lines []string
	for _, d := range r.differences {
		lines = append(lines, d.String())
	}
	switch {
	case r.Equal():
		return nil
	case !r.done:
		return diag.Errorf(diag.PlansDiffer, "the plans differ").WithDetail("no comparison was made")
	case len(r.differences) == 1 && r.differences[0].Kind == NothingCompared:
		return diag.Errorf(diag.PlansDiffer, "a plan has changes, but nothing was compared").
			WithFix("check the addresses that the comparison is limited to")
	case !slices.ContainsFunc(r.differences, func(d Difference) bool { return d.Kind != redacted }):
		return diag.Errorf(diag.PlansDiffer, "the plans are redacted, so their secrets cannot be compared").
			WithDetail(list(lines)).WithFix("compare them before you redact them")
	}
	return diag.Errorf(diag.PlansDiffer, "the plans differ").WithDetail(list(lines))
}

func list(lines []string) string {
	const most = 50
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return "\n  " + strings.Join(lines, "\n  ")
}

// MarshalJSON writes whether the plans are equal, the number compared and the differences.
func (r Result) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Equal       bool         `json:"equal"`
		Compared    int          `json:"compared"`
		Differences []Difference `json:"differences"`
	}{r.Equal(), r.compared, append([]Difference{}, r.differences...)})
}
