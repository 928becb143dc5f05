package plan

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfclosure/tfclosure/target"
)

// Drifted is an object that was changed or deleted outside the engine.
type Drifted struct {
	target.Object
	Action Action `json:"action"` // Update or Delete
	// Relevant is set if the drift bears on what the plan does.
	Relevant bool `json:"relevant"`
	// MayBeRelevant is set instead if a planned change reads the whole resource, as a splat
	// does, and none of the drifted values turns up in the plan.
	MayBeRelevant bool               `json:"may_be_relevant,omitempty"`
	Attributes    []DriftedAttribute `json:"attributes,omitempty"`
}

// DriftedAttribute is one value that was changed outside the engine.
type DriftedAttribute struct {
	Difference
	// Relevant is set if the plan changes the attribute again, or if it feeds a planned change.
	Relevant bool `json:"relevant"`
}

// Ignore selects objects or attributes: drift that is expected, changes that a no-op
// check excuses, or values to withhold. The zero Ignore selects nothing.
type Ignore struct {
	Address Pattern
	// Path selects attributes. The zero Path selects the whole object, its deletion included.
	Path Path
}

var ignoreParts = regexp.MustCompile(`(?s)^((?:[^:"]|"` + keyCharacters + `")*):(.*\S.*)$`)

// ParseIgnore reads PATTERN or PATTERN:PATH, as in *.aws_autoscaling_group.*:desired_capacity.
// The error matches [diag.InvalidPattern].
func ParseIgnore(text string) (rule Ignore, err error) {
	if parts := ignoreParts.FindStringSubmatch(text); parts != nil {
		if rule.Path, err = ParsePath(parts[2]); err != nil {
			return Ignore{}, err
		}
		text = parts[1]
	}
	rule.Address, err = ParsePattern(text)
	return rule, err
}

// ExplainDrift yields the objects that drifted, without what the rules ignore.
// A null that the provider reads back as an empty string, list or map is not
// drift, and nor is a change in sensitivity alone; [Plan.Drift] has those too.
// An object that only moved, or has nothing left to show, is not among them.
func (p *Plan) ExplainDrift(ignore ...Ignore) iter.Seq[Drifted] {
	return func(yield func(Drifted) bool) {
		if len(p.drift) == 0 {
			return
		}
		relevant, planned := p.relevant(), sync.OnceValue(p.plannedTexts)
		for _, c := range p.drift {
			if d, ok := p.explainDrift(c, relevant.of(c.Address()), planned, ignore); ok && !yield(d) {
				return
			}
		}
	}
}

func (p *Plan) explainDrift(c Change, relevant []Path, plannedTexts func() texts, ignore []Ignore) (Drifted, bool) {
	ignored := func(path Path) bool {
		return slices.ContainsFunc(ignore, func(rule Ignore) bool { return rule.Path.Contains(path) && rule.Address.Matches(c.Address()) })
	}
	d := Drifted{Object: c.object, Action: c.action}
	planned, ok := p.Change(c.object)
	if c.action != Update && c.action != NoOp {
		d.Relevant = relevant != nil || ok && planned.action.Mutates()
		return d, !ignored(Path{})
	}
	// For a splat or a computed index the engine names no attribute.
	isReadWhole := slices.Contains(relevant, Path{})
	relevant = slices.DeleteFunc(slices.Clone(relevant), func(path Path) bool { return path == Path{} })
	if ok && (planned.action == Update || planned.action.Replaces()) {
		for _, diff := range planned.Differences() {
			if diff.After.Presence() != UnknownValue || slices.ContainsFunc(planned.ReplacePaths(), diff.Path.overlaps) {
				relevant = append(relevant, diff.Path)
			}
		}
	}
	for _, diff := range driftOf(c) {
		if !ignored(diff.Path) {
			feeds := slices.ContainsFunc(relevant, diff.Path.overlaps) || isReadWhole && plannedTexts().holdsPartOf(diff)
			d.Attributes = append(d.Attributes, DriftedAttribute{diff, feeds})
			d.Relevant = d.Relevant || feeds
		}
	}
	d.MayBeRelevant = isReadWhole && !d.Relevant
	return d, len(d.Attributes) > 0
}

// texts are strings and numbers, each between two NULs.
type texts string

// plannedTexts returns what the plan sets or takes away, in objects and in outputs.
func (p *Plan) plannedTexts() texts {
	var differences []Difference
	for c := range p.Mutations() {
		if c.action != Delete {
			differences = append(differences, c.Differences()...)
		}
	}
	for _, o := range p.outputs {
		differences = append(differences, Diff(o.Before(), o.After())...)
	}
	var all []string
	for _, d := range differences {
		all = slices.AppendSeq(slices.AppendSeq(all, d.Before.node.texts), d.After.node.texts)
	}
	return texts("\x00" + strings.Join(all, "\x00") + "\x00")
}

// holdsPartOf reports whether an old or a new value is among the texts or, unless it is short, inside one.
func (t texts) holdsPartOf(d Difference) bool {
	const distinctive = 6
	isThere := func(n *node) bool {
		if len(n.text) >= distinctive {
			return strings.Contains(string(t), n.text)
		}
		return n.text != "" && strings.Contains(string(t), "\x00"+n.text+"\x00")
	}
	return d.Before.node.any(isThere) || d.After.node.any(isThere)
}

// driftOf returns what really changed in an entry of resource_drift.
func driftOf(c Change) []Difference {
	// An element of a list comes or goes as a whole, whereas a map's keys have different owners.
	return slices.DeleteFunc(spread(c.Differences(), Path.isElement), func(d Difference) bool {
		before, after := d.Before.node, d.After.node
		if before == nil || after == nil {
			// A key or an element counts even if it is empty. An attribute may be new to the schema.
			return !d.Path.isElement() && vacant(before) && vacant(after) || d.Path == Path{}.Attr(d.Path.attribute()) && empty(before) && empty(after)
		}
		return alike(before, after)
	})
}

// alike is [equal], but takes null for an empty value, as providers on the older SDK do.
func alike(a, b *node) bool {
	if a.kind != b.kind || len(a.children) == 0 {
		return equal(a, b) || empty(a) && empty(b)
	}
	return slices.EqualFunc(a.children, b.children, func(x, y *node) bool { return x.key == y.key && alike(x, y) })
}

func empty(n *node) bool {
	return n == nil || n.kind != unknownNode && n.text == "" && len(n.children) == 0
}

// spread splits an object that comes or goes into its attributes, so that each
// has a path. It leaves those for which whole, if given, holds.
func spread(diffs []Difference, whole func(Path) bool) (all []Difference) {
	isOpen := func(n *node) bool { return n.is(objectNode) && !n.hidden && len(n.children) > 0 }
	for _, d := range diffs {
		before, after := d.Before.node, d.After.node
		comesOrGoes := vacant(before) && isOpen(after) || vacant(after) && isOpen(before)
		if !comesOrGoes || whole != nil && whole(d.Path) {
			all = append(all, d)
			continue
		}
		inner := differ{view: d.Before}
		inner.attributes(d.Path, before, after)
		all = append(all, spread(inner.found, whole)...)
	}
	return all
}

func vacant(n *node) bool { return n == nil || n.kind == nullNode }

func (p *Plan) driftByObject() map[target.Object]Change {
	drift := make(map[target.Object]Change, len(p.drift))
	for _, c := range p.drift {
		drift[c.object] = c
	}
	return drift
}

// relevance has the attributes that feed the planned changes, as relevant_attributes lists them.
type relevance map[target.Address][]Path

func (p *Plan) relevant() relevance {
	paths := relevance{}
	for _, entry := range decode(p.relevantAttributes, masks{}).all() {
		if address, err := target.Parse(entry.attr("resource").str()); err == nil {
			paths[address] = append(paths[address], p.secrets().path(address.String(), entry.attr("attribute")))
		}
	}
	return paths
}

// of returns an instance's paths, or nil. It adds those of the whole resource, which a splat or a computed index gives.
func (r relevance) of(address target.Address) []Path {
	if whole := address.WithKey(target.Key{}); whole != address {
		return append(slices.Clip(r[address]), r[whole]...)
	}
	return r[address]
}
