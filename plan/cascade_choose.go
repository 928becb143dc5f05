package plan

import (
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/target"
)

// candidate is a possible parent. The zero candidate is none.
type candidate struct {
	parent *member
	link   Link
	rank   int
}

func becameUnknown(diffs []Difference) bool {
	return slices.ContainsFunc(diffs, func(d Difference) bool { return !d.After.WhollyKnown() })
}

// choose picks the changing instance that best explains diffs, which are m's
// in one argument. Without diffs, any change to a source explains m.
func (t *tracer) choose(m *member, diffs []Difference, sources []source) (best candidate) {
	unknown := becameUnknown(diffs)
	for _, s := range sources {
		parent, exact := t.instance(m, diffs, s)
		if parent == nil || parent.root() == m {
			continue
		}
		echo := echoes(diffs, parent.differences())
		if diffs != nil && (!t.carries(parent, s, unknown) || !unknown && !echo && (s.weak || s.guessed && t.relevantPaths(parent.Address) == nil)) {
			continue
		}
		proven := exact && !s.guessed
		// A known value that passed through locals may have changed for another reason.
		if diffs != nil && !unknown && !echo && s.attribute == "" && t.relevantPaths(parent.Address) == nil {
			proven = false
		}
		rank := 1
		for _, merit := range []bool{proven, echo, parent.Action.Replaces()} {
			if rank *= 2; merit {
				rank++
			}
		}
		if rank > best.rank {
			best = candidate{parent, Link{From: parent.Address, Reference: s.reference, Edges: s.edges, Proven: proven}, rank}
		}
	}
	return best
}

// carries reports whether what is read of parent changes, or becomes unknown.
func (t *tracer) carries(parent *member, s source, unknown bool) bool {
	read := t.relevantPaths(parent.Address)
	if s.attribute != "" {
		read = []Path{Path{}.Attr(s.attribute)}
	}
	return slices.ContainsFunc(parent.differences(), func(d Difference) bool {
		return (!unknown || !d.After.WhollyKnown()) && (read == nil || slices.ContainsFunc(read, d.Path.overlaps))
	})
}

// leaves returns the first few strings and numbers that diffs take away or bring in.
func leaves(diffs []Difference, after bool) (texts []string) {
	const most = 64
	for _, d := range diffs {
		n := d.Before.node
		if after {
			n = d.After.node
		}
		n.any(func(n *node) bool {
			if n.text != "" && n.kind != boolNode && len(texts) < most {
				texts = append(texts, n.text)
			}
			return len(texts) == most
		})
	}
	return texts
}

// echoes reports whether a value that changes upstream shows in one that changes downstream.
func echoes(downstream, upstream []Difference) bool {
	for _, after := range []bool{false, true} {
		sent := leaves(upstream, after)
		for _, text := range leaves(downstream, after) {
			if slices.ContainsFunc(sent, func(part string) bool { return part == text || len(part) >= 4 && strings.Contains(text, part) }) {
				return true
			}
		}
	}
	return false
}

// group is the changing instances of one block within one module instance.
type group struct {
	members []*member
	byKeys  map[string]*member
	byValue map[string]*member // nil for a value that several have
}

type groupKey struct {
	block  target.Block
	depth  int
	module string
}

// splitKeys returns the keys of an address's first steps, and those of the rest.
func splitKeys(address target.Address, depth int) (shared, own string) {
	for step := range address.Steps() {
		if depth--; depth >= 0 {
			shared += step.Key.String() + "."
		} else {
			own += step.Key.String()
		}
	}
	return shared, own
}

// group returns the instances of block that are in m's own module instance, as
// far as the two have modules in common, and m's remaining keys.
func (t *tracer) group(m *member, block target.Block) (*group, string) {
	ours, theirs := slices.Collect(m.block.Module().Steps()), slices.Collect(block.Module().Steps())
	depth := 0
	for depth < min(len(ours), len(theirs)) && ours[depth] == theirs[depth] {
		depth++
	}
	if built := (groupKey{block, depth, "built"}); t.groups[built] == nil {
		t.groups[built] = &group{}
		for _, other := range t.byBlock[block] {
			shared, own := splitKeys(other.Address, depth)
			key := groupKey{block, depth, shared}
			if t.groups[key] == nil {
				t.groups[key] = &group{byKeys: map[string]*member{}}
			}
			g := t.groups[key]
			g.members, g.byKeys[own] = append(g.members, other), other
		}
	}
	shared, own := splitKeys(m.Address, depth)
	return t.groups[groupKey{block, depth, shared}], own
}

func (g *group) withValue(text string) *member {
	if g.byValue == nil {
		g.byValue = map[string]*member{}
		for _, m := range g.members {
			for _, value := range slices.Concat(leaves(m.differences(), false), leaves(m.differences(), true)) {
				if other, taken := g.byValue[value]; taken && other != m {
					g.byValue[value] = nil
				} else {
					g.byValue[value] = m
				}
			}
		}
	}
	return g.byValue[text]
}

// instance picks the instance of a source that m reads, and says whether that is certain.
func (t *tracer) instance(m *member, diffs []Difference, s source) (parent *member, exact bool) {
	g, own := t.group(m, s.block)
	switch {
	case g == nil:
		return nil, false
	case g.byKeys[s.keys] != nil:
		return g.byKeys[s.keys], true
	case s.complete:
		return nil, false // it names an instance that does not change
	}
	for _, text := range slices.Concat(leaves(diffs, false), leaves(diffs, true)) {
		if parent = g.withValue(text); parent != nil {
			return parent, true
		}
	}
	if parent = g.byKeys[own]; parent != nil {
		return parent, true
	}
	return g.members[0], diffs == nil || len(g.members) == 1 && becameUnknown(diffs)
}

// relevantPaths returns the attributes of an instance that the engine says
// feed the planned changes, or nil.
func (t *tracer) relevantPaths(address target.Address) []Path {
	if t.relevant == nil {
		t.relevant = t.plan.relevant()
	}
	return relevantTo(t.relevant, address)
}
