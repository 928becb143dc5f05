package plan

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/target"
)

// Cause says why a step of a cascade happens. Later releases may add causes.
type Cause string

// The causes.
const (
	CauseConfiguration Cause = "configuration" // its own arguments, or a variable that they read
	CauseDrift         Cause = "drift"         // it was changed outside the engine
	CauseTainted       Cause = "tainted"
	CauseRequested     Cause = "requested" // -replace
	CauseTrigger       Cause = "replace_triggered_by"
	CauseReference     Cause = "reference"  // an argument reads something that changes
	CauseDependency    Cause = "depends_on" // a data source waits for a pending change
	// CauseUntraced is a value that became unknown somewhere behind a local,
	// where only [Plan.WithGraph] can follow it.
	CauseUntraced Cause = "untraced"
)

// Cascade is a root cause and the changes that follow from it.
type Cascade struct {
	// Steps is the tree in depth-first order, so the root comes first.
	Steps []Step `json:"steps"`
	// Size is the number of managed resources that change because of the root.
	Size int `json:"size"`
}

// Step is one change in a cascade.
type Step struct {
	Address target.Address `json:"address"`
	Action  Action         `json:"action"`
	Depth   int            `json:"depth"`
	Cause   Cause          `json:"cause"`
	// Attributes are those that force a replacement, or that an update alters.
	Attributes []Attribute `json:"attributes,omitempty"`
	Link       Link        `json:"link,omitzero"` // zero for the root
}

// Attribute is an attribute that takes part in a change.
type Attribute struct {
	Path Path `json:"path"`
	// Unknown is set if its value became unknown, rather than different. The
	// value may then turn out to be the same.
	Unknown bool `json:"unknown,omitempty"`
}

// Link says how a change reaches a step from its parent.
type Link struct {
	From     target.Address `json:"from"`
	Argument string         `json:"argument,omitempty"` // the step's argument that carries it
	// Reference is what that argument refers to, such as aws_vpc.main.id or local.subnets.
	Reference string `json:"reference,omitempty"`
	// Edges lead from the step's block to its parent's. They need [Plan.WithGraph].
	Edges graph.Path `json:"edges,omitempty"`
	// Proven is false for an inference. A plan's configuration has no locals,
	// dynamic blocks or lifecycle settings, and an index may be computed.
	Proven bool `json:"proven"`
}

// Cascades puts every replacement and update under its root cause, largest
// cascade first. A create, a delete or a deferred read appears where it
// explains another change. A change with several causes is put under one.
func (p *Plan) Cascades() iter.Seq[Cascade] {
	return func(yield func(Cascade) bool) {
		t := newTracer(p)
		for _, m := range t.members {
			t.explain(m)
		}
		var cascades []Cascade
		for _, m := range t.members {
			if m.parent == nil && (len(m.children) > 0 || m.Action == Update || m.Action.Replaces()) {
				cascades = append(cascades, m.flatten())
			}
		}
		slices.SortStableFunc(cascades, func(a, b Cascade) int { return b.Size - a.Size })
		slices.Values(cascades)(yield)
	}
}

// member is a change while its place in a cascade is worked out.
type member struct {
	Step
	change   *Change
	block    target.Block
	parent   *member
	children []*member
	top      *member // some ancestor, to find the root quickly

	differences func() []Difference
}

func (m *member) root() *member {
	for m.top != nil {
		if m.top.top != nil {
			m.top = m.top.top
		}
		m = m.top
	}
	return m
}

func (m *member) flatten() (c Cascade) {
	for stack := []*member{m}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if next.parent != nil {
			next.Depth = next.parent.Depth + 1
			if next.block.Kind() == target.Resource {
				c.Size++
			}
		}
		c.Steps = append(c.Steps, next.Step)
		for _, child := range slices.Backward(next.children) {
			stack = append(stack, child)
		}
	}
	return c
}

type tracer struct {
	members []*member
	byBlock map[target.Block][]*member
	drift   map[target.Object]Change

	references *references
	relevant   func() relevance
	groups     map[grouping]map[string]*group
}

func newTracer(p *Plan) *tracer {
	t := &tracer{
		byBlock: map[target.Block][]*member{}, drift: p.driftByObject(),
		relevant: sync.OnceValue(p.relevant), groups: map[grouping]map[string]*group{},
	}
	for i := range p.changes {
		c := &p.changes[i]
		if c.object.Deposed == "" && (c.action == ReadData || c.action.Mutates() && c.managed()) {
			differences := sync.OnceValue(func() []Difference { return spread(c.Differences(), nil) })
			t.members = append(t.members, &member{
				Step: Step{Address: c.Address(), Action: c.action}, change: c, block: c.Address().Block(), differences: differences,
			})
		}
	}
	slices.SortStableFunc(t.members, func(a, b *member) int { return a.Address.Compare(b.Address) })
	for _, m := range t.members {
		t.byBlock[m.block] = append(t.byBlock[m.block], m)
	}
	t.references = newReferences(p, t.byBlock)
	return t
}

func (t *tracer) explain(m *member) {
	m.Cause = CauseConfiguration
	switch reason := m.change.reason; {
	case reason == reasonTainted:
		m.Cause = CauseTainted
	case reason == reasonRequested:
		m.Cause = CauseRequested
	case reason == reasonTriggered:
		m.Cause = CauseTrigger
		m.attach(t.choose(m, nil, t.references.triggers(m.block)))
	case m.Action == ReadData:
		if reason != reasonDependencyPending {
			t.followArguments(m)
		}
		if m.parent == nil && m.attach(t.choose(m, nil, t.references.awaited(m.block))) {
			m.Cause = CauseDependency
		}
		m.Attributes = slices.DeleteFunc(m.Attributes, func(a Attribute) bool { return a.Path.attribute() != m.Link.Argument })
	case m.Action == Update || m.Action.Replaces():
		t.followArguments(m)
	}
	if m.Cause == CauseConfiguration && t.drifted(m) {
		m.Cause = CauseDrift
	}
}

// followArguments puts m under the change that its altered arguments read.
func (t *tracer) followArguments(m *member) {
	forcing := m.change.ReplacePaths()
	byArgument := map[string][]Difference{}
	for _, d := range m.differences() {
		if len(forcing) > 0 && !slices.ContainsFunc(forcing, d.Path.overlaps) || m.Action == ReadData && d.After.WhollyKnown() {
			continue
		}
		name := d.Path.attribute()
		byArgument[name] = append(byArgument[name], d)
		if len(forcing) == 0 {
			m.Attributes = append(m.Attributes, Attribute{d.Path, !d.After.WhollyKnown()})
		}
	}
	for _, path := range forcing {
		m.Attributes = append(m.Attributes, Attribute{path, slices.ContainsFunc(byArgument[path.attribute()], func(d Difference) bool {
			return d.Path.overlaps(path) && !d.After.WhollyKnown()
		})})
	}
	var best candidate
	arguments := slices.Sorted(maps.Keys(byArgument))
	for _, name := range arguments {
		found := t.choose(m, byArgument[name], t.references.sources(m.block, name))
		if found.parent == nil && len(forcing) > 0 && !becameUnknown(byArgument[name]) {
			return // it would be replaced whatever happened upstream
		}
		found.link.Argument = name
		if found.parent != nil && found.beats(best) {
			best = found
		}
	}
	if m.attach(best) {
		m.Cause = CauseReference
	} else if slices.ContainsFunc(arguments, func(name string) bool {
		return becameUnknown(byArgument[name]) && t.references.opaque(m.block, name)
	}) {
		m.Cause = CauseUntraced
	}
}

func (m *member) attach(c candidate) bool {
	if c.parent == nil {
		return false
	}
	m.parent, m.top, m.Link = c.parent, c.parent.root(), c.link
	c.parent.children = append(c.parent.children, m)
	return true
}

// drifted reports whether m undoes something that was done outside the engine.
func (t *tracer) drifted(m *member) bool {
	drift, ok := t.drift[m.change.object]
	if !ok || drift.action == Delete {
		return ok
	}
	return slices.ContainsFunc(driftOf(drift), func(d Difference) bool {
		return slices.ContainsFunc(m.Attributes, func(a Attribute) bool { return a.Path.overlaps(d.Path) })
	})
}
