// Package plan answers "what will this plan do, and why?" for the JSON that
// terraform show -json and tofu show -json print, from 0.12 on.
//
// [Read] classifies every change in one pass, and decodes values only when
// they are asked for. [Plan.Cascades] groups changes under their root causes,
// [Plan.ExplainDrift] and [PerpetualDiffs] explain changes made elsewhere, and
// [Plan.Redact] removes secrets. Whatever the package prints is redacted; only
// [Value.Cty], [Plan.WriteTo] and [Plan.TerraformJSON] give out secrets.
package plan

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// Plan is immutable and safe for concurrent use. Get one from [Read], [Parse] or [From].
type Plan struct {
	document []byte

	formatVersion, engineVersion, timestamp string
	errored                                 bool
	// mayBeErrored says that the document has been through a decoder that drops errored.
	mayBeErrored        bool
	applyable, complete *bool

	changes, drift []Change
	deferred       []Deferred
	outputs        []Output
	checks         []Check
	invocations    []Invocation

	// Sections that are decoded on demand.
	variables, plannedValues, priorState, configuration, relevantAttributes []byte
	unknownSections                                                         [][]byte

	withheld withheld
	watch    *watch // nil outside [Plan.Watch]

	graph *graph.Graph
	lazy  *lazy
}

// lazy holds what is worked out once, and shared with copies made by WithGraph.
type lazy struct {
	indexOnce, secretsOnce, configOnce sync.Once

	index   map[target.Object]int
	secrets *secrets
	config  *node
}

// WithGraph returns the same plan, explained by the graph of the configuration
// that it was made from. That proves the links in [Plan.Cascades] that a plan
// alone cannot, and gives them a file and a line.
func (p *Plan) WithGraph(g *graph.Graph) *Plan {
	explained := *p
	explained.graph = g
	return &explained
}

// Graph returns what [Plan.WithGraph] was given, or nil.
func (p *Plan) Graph() *graph.Graph { return p.graph }

// String describes the plan without its values, so that logging a plan gives no secret away.
func (p *Plan) String() string {
	return fmt.Sprintf("plan (format %s, resource changes: %d)", p.formatVersion, len(p.changes))
}

// FormatVersion returns the document's format_version.
func (p *Plan) FormatVersion() string { return p.formatVersion }

// EngineVersion returns the version of the engine that made the plan, or "".
func (p *Plan) EngineVersion() string { return p.engineVersion }

// Timestamp returns when the plan was made, as plantimestamp() gives it, or "".
func (p *Plan) Timestamp() string { return p.timestamp }

// Errored reports whether planning failed, which leaves the changes incomplete.
func (p *Plan) Errored() bool { return p.errored }

// MayBeErrored is true for an errored plan, and for one that has been through terraform-json and so does not show
// whether it is. Such a plan passes no policy, has no parity, and is no no-op. See [Plan.AssumeNotErrored].
func (p *Plan) MayBeErrored() bool { return p.errored || p.mayBeErrored }

// AssumeNotErrored returns the same plan, for a caller who knows that the engine's plan command has succeeded.
// A plan that says that it is errored stays so.
func (p *Plan) AssumeNotErrored() *Plan {
	vouched := *p
	vouched.mayBeErrored = false
	return &vouched
}

// Applyable returns the plan's applyable flag. Not every engine writes one.
func (p *Plan) Applyable() (applyable, known bool) { return flag(p.applyable) }

// Complete returns the plan's complete flag, which is false after -target or a
// deferral. Not every engine writes one.
func (p *Plan) Complete() (complete, known bool) { return flag(p.complete) }

func flag(b *bool) (value, known bool) { return b != nil && *b, b != nil }

// Changes yields every entry of resource_changes in the plan's order, no-ops
// and data sources included. [Change.Mutates] picks those that matter.
func (p *Plan) Changes() iter.Seq[Change] { return slices.Values(p.changes) }

// Mutations yields the changes that [Change.Mutates], and then the moves of a
// refresh-only plan, which the engines list as drift.
func (p *Plan) Mutations() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for i := range p.changes {
			if p.changes[i].Mutates() && !yield(p.changes[i]) {
				return
			}
		}
		for _, c := range p.drift {
			if !c.moved() || !c.managed() {
				continue
			}
			if _, planned := p.Change(c.object); planned {
				continue
			}
			c.action, c.words, c.before, c.beforeSensitive = NoOp, []string{string(NoOp)}, c.after, c.afterSensitive
			if !yield(c) {
				return
			}
		}
	}
}

// Change returns the change to one object.
func (p *Plan) Change(object target.Object) (Change, bool) {
	if len(p.changes) == 0 {
		return Change{}, false
	}
	p.lazy.indexOnce.Do(func() {
		p.lazy.index = make(map[target.Object]int, len(p.changes))
		for i := range p.changes {
			p.lazy.index[p.changes[i].object] = i
		}
	})
	i, ok := p.lazy.index[object]
	if !ok {
		return Change{}, false
	}
	return p.changes[i], true
}

// Drift yields every entry of resource_drift. [Plan.ExplainDrift] picks and explains those that matter.
func (p *Plan) Drift() iter.Seq[Change] { return slices.Values(p.drift) }

// Deferred yields the changes that were put off to a later plan.
func (p *Plan) Deferred() iter.Seq[Deferred] { return slices.Values(p.deferred) }

// Outputs yields the root module's outputs by name, no-ops included.
func (p *Plan) Outputs() iter.Seq[Output] { return slices.Values(p.outputs) }

// Checks yields the results of conditions and check blocks.
func (p *Plan) Checks() iter.Seq[Check] { return slices.Values(p.checks) }

// Invocations yields the provider actions that the plan invokes.
func (p *Plan) Invocations() iter.Seq[Invocation] { return slices.Values(p.invocations) }

// deltas returns those of all objects, invocations and outputs.
func (p *Plan) deltas() []*delta {
	all := make([]*delta, 0, len(p.changes)+len(p.drift))
	for _, changes := range [][]Change{p.changes, p.drift} {
		for i := range changes {
			all = append(all, &changes[i].delta)
		}
	}
	for i := range p.deferred {
		all = append(all, &p.deferred[i].Change.delta)
	}
	for _, call := range p.invocations {
		all = append(all, call.config)
	}
	for i := range p.outputs {
		all = append(all, &p.outputs[i].delta)
	}
	return all
}

// IsNoOp reports whether the plan is known to do nothing. A move, an import,
// an output change, an invocation, a deferral and [Plan.MayBeErrored] all make it false.
// Drift and reads of data sources do not.
func (p *Plan) IsNoOp() bool {
	for range p.Mutations() {
		return false
	}
	return p.document != nil && !p.MayBeErrored() && len(p.deferred) == 0 && len(p.invocations) == 0 &&
		!slices.ContainsFunc(p.outputs, func(o Output) bool { return o.Action().Mutates() })
}

// WriteTo writes the JSON document as it was read, with its secrets, in UTF-8
// and without any wrapper's lines. See [Plan.Redact].
func (p *Plan) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(p.document)
	return int64(n), err
}
