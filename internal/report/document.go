// Package report renders what the commands print: JSON, terminal text and
// Markdown. A [Document] holds nothing that is not redacted.
package report

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/target"
)

// FormatVersion is that of the JSON form. Within a major version, properties are only added.
const FormatVersion = "1.0"

// Document is a command's result. Each part is optional. It has no MarshalJSON,
// so that it can be embedded.
type Document struct {
	FormatVersion string              `json:"format_version"`
	Changes       []Change            `json:"changes,omitzero"` // nil without a plan
	Outputs       map[string][]string `json:"outputs,omitzero"` // those that change
	*Analysis                         // nil without a plan
	Scope         *Scope              `json:"scope,omitempty"`
	Policy        *policy.Result      `json:"policy,omitempty"`
	Parity        *parity.Result      `json:"parity,omitempty"`
	Diagnostics   diag.List           `json:"diagnostics,omitzero"`

	// DriftView shows people the drift alone, without a scope or planned changes.
	DriftView bool `json:"-"`
}

// Analysis is what is known about a plan besides its changes.
type Analysis struct {
	EngineVersion  string            `json:"engine_version,omitempty"`
	Errored        bool              `json:"errored"`
	NoOp           bool              `json:"no_op"`
	Applyable      *bool             `json:"applyable"` // null if the engine does not say
	Complete       *bool             `json:"complete"`
	Counts         Counts            `json:"counts"`
	Cascades       []plan.Cascade    `json:"cascades"`
	Drift          []plan.Drifted    `json:"drift"`
	PerpetualDiffs []plan.Perpetual  `json:"perpetual_diffs,omitzero"` // nil without an applied plan
	Deferred       []Deferred        `json:"deferred"`
	Invocations    []plan.Invocation `json:"invocations"`
	FailedChecks   []Check           `json:"failed_checks"`

	refreshOnly bool
}

// Counts are numbers of objects. The first six do not overlap.
type Counts struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Forget  int `json:"forget"`
	Unknown int `json:"unknown"`
	Move    int `json:"move"`
	Import  int `json:"import"`
	Destroy int `json:"destroy"` // deletes, and replacements that delete
}

// Change is one object that is changed, moved or imported.
type Change struct {
	target.Object
	Actions         []string       `json:"actions"`
	PreviousAddress target.Address `json:"previous_address,omitzero"`
	Importing       bool           `json:"importing,omitempty"`

	Type       string      `json:"type"`
	Action     plan.Action `json:"action"`
	Destroys   bool        `json:"destroys"`
	Reason     plan.Reason `json:"reason,omitempty"`
	Attributes []Attribute `json:"attributes,omitempty"` // for updates and replacements
	After      plan.Value  `json:"after"`
}

// Attribute is one value that a change alters.
type Attribute struct {
	plan.Difference
	ForcesReplacement bool `json:"forces_replacement,omitempty"`
}

// Deferred is a change that is put off to a later plan.
type Deferred struct {
	Address target.Address `json:"address"`
	Actions []string       `json:"actions"`
	Reason  string         `json:"reason"`
}

// Check is a condition that failed, or could not be evaluated.
type Check struct {
	Subject  string           `json:"subject"`
	Status   plan.CheckStatus `json:"status"`
	Problems []string         `json:"problems,omitempty"`
}

// Scope is a closure, as text.
type Scope struct {
	Write           []string   `json:"write"`
	Read            []string   `json:"read"`
	Validation      []string   `json:"validation"`
	Widened         []Widening `json:"widened,omitempty"`
	StaleDependents []string   `json:"stale_dependents,omitempty"`
	StaleOutputs    []string   `json:"stale_outputs,omitempty"`

	// Why, if set, explains a member of the three sets to people: by a cause such
	// as "it is targeted", and the chain, if any, that starts or ends at the member.
	// It is called only for those that are shown, since chains can be long.
	Why func(member string) (cause string, chain graph.Path) `json:"-"`
}

// MarshalJSON writes an empty set as [], never as null.
func (s Scope) MarshalJSON() ([]byte, error) {
	type plain Scope
	s.Write, s.Read, s.Validation = append([]string{}, s.Write...), append([]string{}, s.Read...), append([]string{}, s.Validation...)
	return json.Marshal(plain(s))
}

// Widening is something that was added to the scope for safety.
type Widening struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// Options say what goes into the analysis.
type Options struct {
	Graph       *graph.Graph // proves the links of cascades
	IgnoreDrift []plan.Ignore
	Applied     *plan.Plan // the plan that was applied before this one, for perpetual diffs
}

// New returns a document without a plan. Set its Scope, Policy or Parity.
func New(diagnostics ...diag.Diagnostic) Document {
	return Document{FormatVersion: FormatVersion, Diagnostics: append(diag.List{}, diagnostics...)}
}

// FromPlan analyses a plan. For nil it is [New].
func FromPlan(p *plan.Plan, options Options) Document {
	d := New()
	if p == nil {
		return d
	}
	if options.Graph != nil {
		p = p.WithGraph(options.Graph)
	}
	d.Changes, d.Outputs, d.Analysis = []Change{}, map[string][]string{}, analyse(p, options)
	for c := range p.Mutations() {
		d.Changes = append(d.Changes, newChange(c))
		d.Counts.add(c)
	}
	slices.SortStableFunc(d.Changes, func(a, b Change) int { return a.Compare(b.Object) })
	for output := range p.Outputs() {
		if output.Action().Mutates() {
			d.Outputs[output.Name()] = append([]string{}, output.Actions()...)
		}
	}
	return d
}

func analyse(p *plan.Plan, options Options) *Analysis {
	a := &Analysis{
		EngineVersion: p.EngineVersion(), Errored: p.Errored(), NoOp: p.IsNoOp(),
		Applyable: optional(p.Applyable()), Complete: optional(p.Complete()),
		Cascades:    slices.AppendSeq([]plan.Cascade{}, p.Cascades()),
		Drift:       slices.AppendSeq([]plan.Drifted{}, p.ExplainDrift(options.IgnoreDrift...)),
		Invocations: slices.AppendSeq([]plan.Invocation{}, p.Invocations()),
		Deferred:    []Deferred{}, FailedChecks: []Check{},
	}
	// A plan does not state its mode, but any other lists the objects that it leaves alone.
	a.refreshOnly = true
	for range p.Changes() {
		a.refreshOnly = false
		break
	}
	if options.Applied != nil {
		a.PerpetualDiffs = slices.AppendSeq([]plan.Perpetual{}, plan.PerpetualDiffs(options.Applied, p))
	}
	for d := range p.Deferred() {
		a.Deferred = append(a.Deferred, Deferred{d.Change.Address(), append([]string{}, d.Change.Actions()...), d.Reason})
	}
	for check := range p.Checks() {
		if status := check.Status(); status == plan.CheckFail || status == plan.CheckError {
			a.FailedChecks = append(a.FailedChecks, Check{check.Subject(), status, check.Problems()})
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

func newChange(c plan.Change) Change {
	change := Change{
		Object: c.Object(), Actions: append([]string{}, c.Actions()...), Importing: c.Importing(),
		Type: c.Type(), Action: c.Action(), Destroys: c.Action().Destroys(), Reason: c.Reason(), After: c.After(),
	}
	change.PreviousAddress, _ = c.PreviousAddress()
	if c.Action() == plan.Update || c.Action().Replaces() {
		forcing := c.ReplacePaths()
		for _, d := range plan.Diff(c.Before(), change.After) {
			forces := slices.ContainsFunc(forcing, func(p plan.Path) bool { return p.Contains(d.Path) || d.Path.Contains(p) })
			change.Attributes = append(change.Attributes, Attribute{d, forces})
		}
	}
	return change
}

func (n *Counts) add(c plan.Change) {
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
}

// JSON writes a [Document], or a struct that embeds one, indented.
func JSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
