package report

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// formatVersion is that of the JSON form. Within a major version, properties are only added.
const formatVersion = "1.0"

// WriteJSON writes one indented document, whose format_version is 1.x. Within
// that, properties are only added. Without a plan it has no property "changes".
func (r Report) WriteJSON(w io.Writer) error {
	return writeJSON(w, r.document(true))
}

func writeJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// MarshalJSON returns the document that [Report.WriteJSON] writes.
func (r Report) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := r.WriteJSON(&out)
	return out.Bytes(), err
}

// document is a report once it has been analysed and censored. Every form is made from it.
type document struct {
	FormatVersion string `json:"format_version"`
	*analysis            // nil without a plan

	Scope       *scope      `json:"scope,omitempty"`
	Policy      *verdict    `json:"policy,omitempty"`
	Parity      *comparison `json:"parity,omitempty"`
	Diagnostics diag.List   `json:"diagnostics"`

	origin    closure.Origin
	command   string
	driftOnly bool
	values    valueStyle
}

type analysis struct {
	Changes        []change               `json:"changes"`
	Outputs        map[string][]string    `json:"outputs"` // those that change
	OutputValues   map[string]outputValue `json:"output_values"`
	AppliedOutputs map[string]plan.Value  `json:"applied_outputs,omitzero"` // nil before an apply
	EngineVersion  string                 `json:"engine_version,omitempty"`
	Errored        bool                   `json:"-"`
	MayBeErrored   bool                   `json:"errored"` // a policy in another language must not pass it either
	NoOp           bool                   `json:"no_op"`
	Applyable      *bool                  `json:"applyable"` // null if the engine does not say
	Complete       *bool                  `json:"complete"`
	Counts         counts                 `json:"counts"`
	Cascades       []plan.Cascade         `json:"cascades"`
	Drift          []plan.Drifted         `json:"drift"`
	PerpetualDiffs []plan.Perpetual       `json:"perpetual_diffs,omitzero"` // nil without a previous plan
	Deferred       []deferral             `json:"deferred"`
	Invocations    []plan.Invocation      `json:"invocations"`
	FailedChecks   []failedCheck          `json:"failed_checks"`

	reads       []change // of data sources, put off until the apply
	refreshOnly bool
}

// counts are numbers of objects. The first six do not overlap.
type counts struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Forget  int `json:"forget"`
	Unknown int `json:"unknown"`
	Move    int `json:"move"`
	Import  int `json:"import"`
	Destroy int `json:"destroy"` // deletes, and replacements that delete

	forgotten int // forgets, and replacements that forget
}

// change is one object that is changed, moved or imported.
type change struct {
	target.Object
	Actions         []string       `json:"actions"`
	PreviousAddress target.Address `json:"previous_address,omitzero"`
	Importing       bool           `json:"importing,omitempty"`

	Type       string            `json:"type"`
	Action     plan.Action       `json:"action"`
	Destroys   bool              `json:"destroys"`
	Reason     plan.Reason       `json:"reason,omitempty"`
	Lifecycle  *config.Lifecycle `json:"lifecycle,omitempty"`  // if the configuration is at hand
	Attributes []attribute       `json:"attributes,omitempty"` // for updates and replacements
	Before     plan.Value        `json:"before"`
	After      plan.Value        `json:"after"`

	importedAs plan.Value
}

// attribute is one value that a change alters.
type attribute struct {
	plan.Difference
	ForcesReplacement bool `json:"forces_replacement,omitempty"`
}

type outputValue struct {
	Before plan.Value `json:"before"`
	After  plan.Value `json:"after"`

	action plan.Action
}

type deferral struct {
	Address target.Address `json:"address"`
	Actions []string       `json:"actions"`
	Reason  string         `json:"reason"`
}

type failedCheck struct {
	Subject  string           `json:"subject"`
	Status   plan.CheckStatus `json:"status"`
	Problems []string         `json:"problems,omitempty"`
}

func (r Report) document(verbose bool) document {
	c := censor{Report: r, withheld: r.withhold(r.Plan)}
	d := document{
		FormatVersion: formatVersion,
		Scope:         newScope(r.Scope, r.Spec),
		Policy:        c.policy(),
		Parity:        c.parity(),
		Diagnostics:   c.diagnostics(),
		origin:        r.Origin,
		command:       r.Command,
		driftOnly:     r.DriftOnly,
		values:        valueStyle{verbose: verbose, namesOnly: r.NoValues},
	}
	if r.Plan == nil {
		return d
	}
	d.analysis = analyse(c.withheld, r.IgnoreDrift)
	if r.Applied != nil {
		d.AppliedOutputs = r.appliedOutputs()
	}
	if r.Previous != nil {
		d.PerpetualDiffs = slices.AppendSeq([]plan.Perpetual{}, plan.PerpetualDiffs(r.withhold(r.Previous), c.withheld))
	}
	return d
}

// forPeople returns the document that the text and the Markdown show. A drift report leaves out what is planned.
func (r Report) forPeople(verbose bool) document {
	d := r.document(verbose)
	if r.DriftOnly {
		d.Scope = nil
	}
	if r.DriftOnly && d.analysis != nil {
		d.analysis = &analysis{Errored: d.Errored, Counts: d.Counts, Drift: d.Drift, FailedChecks: d.FailedChecks, AppliedOutputs: d.AppliedOutputs}
	}
	return d
}

func analyse(p *plan.Plan, ignoreDrift []plan.Ignore) *analysis {
	a := &analysis{
		Changes:       []change{},
		Outputs:       map[string][]string{},
		OutputValues:  map[string]outputValue{},
		EngineVersion: p.EngineVersion(),
		Errored:       p.Errored(),
		MayBeErrored:  p.MayBeErrored(),
		NoOp:          p.IsNoOp(),
		Applyable:     optional(p.Applyable()),
		Complete:      optional(p.Complete()),
		Cascades:      slices.AppendSeq([]plan.Cascade{}, p.Cascades()),
		Drift:         slices.AppendSeq([]plan.Drifted{}, p.ExplainDrift(ignoreDrift...)),
		Deferred:      []deferral{},
		Invocations:   slices.AppendSeq([]plan.Invocation{}, p.Invocations()),
		FailedChecks:  []failedCheck{},
		refreshOnly:   true,
	}
	for c := range p.Changes() {
		// A plan does not state its mode, but any other lists the objects that it leaves alone.
		a.refreshOnly = false
		if c.Action() == plan.ReadData {
			a.reads = append(a.reads, newChange(p, c))
		}
	}
	for c := range p.Mutations() {
		a.Changes = append(a.Changes, newChange(p, c))
		a.Counts.add(c)
	}
	slices.SortStableFunc(a.Changes, func(x, y change) int { return x.Compare(y.Object) })
	for output := range p.Outputs() {
		if output.Action().Mutates() {
			a.Outputs[output.Name()] = append([]string{}, output.Actions()...)
			a.OutputValues[output.Name()] = outputValue{output.Before(), output.After(), output.Action()}
		}
	}
	for d := range p.Deferred() {
		a.Deferred = append(a.Deferred, deferral{d.Change.Address(), append([]string{}, d.Change.Actions()...), d.Reason})
	}
	for check := range p.Checks() {
		if status := check.Status(); status == "fail" || status == "error" {
			a.FailedChecks = append(a.FailedChecks, failedCheck{check.Subject(), status, check.Problems()})
		}
	}
	return a
}

func optional(value, known bool) *bool {
	if !known {
		return nil
	}
	return &value
}

func newChange(p *plan.Plan, c plan.Change) change {
	described := change{
		Object:     c.Object(),
		Actions:    append([]string{}, c.Actions()...),
		Importing:  c.Importing(),
		Type:       c.Type(),
		Action:     c.Action(),
		Destroys:   c.Action().Destroys(),
		Reason:     c.Reason(),
		Before:     c.Before(),
		After:      c.After(),
		Lifecycle:  config.LifecycleOf(p.Graph(), c.Address().Block()),
		importedAs: c.Import(),
	}
	described.PreviousAddress, _ = c.PreviousAddress()
	if c.Action() == plan.Update || c.Action().Replaces() {
		described.Attributes = attributesOf(plan.Diff(described.Before, described.After), c.ReplacePaths())
	}
	return described
}

func attributesOf(differences []plan.Difference, forcing []plan.Path) []attribute {
	attributes := mapped(differences, func(d plan.Difference) attribute { return attribute{Difference: d} })
	mark := func(path plan.Path) (found bool) {
		for i, a := range attributes {
			if path.Contains(a.Path) || a.Path.Contains(path) {
				attributes[i].ForcesReplacement = true
				found = true
			}
		}
		return found
	}
	for _, path := range forcing {
		// The engine compares a list by position, and so may blame an element that has only shifted.
		if !mark(path) {
			mark(topAttribute(path))
		}
	}
	return attributes
}

func (n *counts) add(c plan.Change) {
	_, moved := c.PreviousAddress()
	count := func(counter *int, applies bool) {
		if applies {
			*counter++
		}
	}
	count(&n.Create, c.Action() == plan.Create)
	count(&n.Update, c.Action() == plan.Update)
	count(&n.Replace, c.Action().Replaces())
	count(&n.Delete, c.Action() == plan.Delete)
	count(&n.Forget, c.Action() == plan.Forget)
	count(&n.Unknown, !c.Action().Known())
	count(&n.Move, moved)
	count(&n.Import, c.Importing())
	count(&n.Destroy, c.Action().Destroys())
	count(&n.forgotten, c.Action().Forgets())
}
