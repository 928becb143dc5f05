package plan

import (
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// SummaryVersion is the format version that [Plan.Summary] writes.
const SummaryVersion = "1.0"

// Summary is the simple view of a plan. It holds no values, so it is safe to
// store, and it holds enough for a policy to be judged without the plan.
type Summary struct {
	FormatVersion string `json:"format_version"`
	// Changes has one entry, with an Effect, for each resource instance that is
	// created, updated, deleted or replaced. Data sources are left out.
	Changes []Entry `json:"changes"`
	// Other has the remaining mutations: forgets, unknown actions, bare moves
	// and imports, and deposed objects of an instance that is in Changes already.
	Other []Entry `json:"other,omitempty"`

	Errored     bool             `json:"errored,omitempty"` // see [Plan.MayBeErrored]
	Deferred    []Entry          `json:"deferred,omitempty"`
	Invocations []target.Address `json:"invocations,omitempty"`
	Outputs     []string         `json:"outputs,omitempty"`  // the names of those that change
	Cascades    []CascadeSize    `json:"cascades,omitempty"` // those that reach beyond their root
}

// Entry is one change in a [Summary].
type Entry struct {
	target.Object
	Effect          Effect         `json:"effect,omitempty"`
	Action          Action         `json:"action"`
	PreviousAddress target.Address `json:"previous_address,omitzero"`
	Importing       bool           `json:"importing,omitempty"`
}

// CascadeSize says how many managed resources change because one does.
type CascadeSize struct {
	Root target.Address `json:"root"`
	Size int            `json:"size"` // the root is not counted
}

func (c Change) entry() Entry {
	return Entry{
		Object: c.object, Effect: c.action.Effect(), Action: c.action,
		PreviousAddress: c.previous, Importing: c.Importing(),
	}
}

// Summary returns the simple view, in the order of addresses.
func (p *Plan) Summary() Summary {
	if p == nil {
		return Summary{} // which no policy allows
	}
	// A Plan that was never read must not pass for one without changes.
	s := Summary{FormatVersion: SummaryVersion, Changes: []Entry{}, Errored: p.MayBeErrored() || p.document == nil}
	var entries []Entry
	for c := range p.Mutations() {
		entries = append(entries, c.entry())
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Compare(b.Object) })
	for _, entry := range entries {
		if last := len(s.Changes) - 1; entry.Effect == "" || last >= 0 && s.Changes[last].Address == entry.Address {
			s.Other = append(s.Other, entry)
		} else {
			s.Changes = append(s.Changes, entry)
		}
	}
	for _, d := range p.deferred {
		s.Deferred = append(s.Deferred, d.Change.entry())
	}
	for _, call := range p.invocations {
		s.Invocations = append(s.Invocations, call.Address)
	}
	for _, o := range p.outputs {
		if o.action.Mutates() {
			s.Outputs = append(s.Outputs, o.name)
		}
	}
	for cascade := range p.Cascades() {
		if cascade.Size > 0 {
			s.Cascades = append(s.Cascades, CascadeSize{cascade.Steps[0].Address, cascade.Size})
		}
	}
	return s
}
