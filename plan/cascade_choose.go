package plan

import (
	"slices"
	"strings"
)

// candidate is a possible parent. The zero candidate is none.
type candidate struct {
	parent *member
	link   Link
	// echoed says that a value which changes in the parent shows in the child.
	echoed bool
}

// beats prefers a proven link, then a value that shows downstream, then a replacement. Of equals, the first stays.
func (c candidate) beats(other candidate) bool {
	switch {
	case other.parent == nil:
		return true
	case c.link.Proven != other.link.Proven:
		return c.link.Proven
	case c.echoed != other.echoed:
		return c.echoed
	}
	return c.parent.Action.Replaces() && !other.parent.Action.Replaces()
}

func becameUnknown(diffs []Difference) bool {
	return slices.ContainsFunc(diffs, func(d Difference) bool { return !d.After.WhollyKnown() })
}

// choose picks the changing instance that best explains diffs, which are m's
// in one argument. Without diffs, any change to a source explains m.
func (t *tracer) choose(m *member, diffs []Difference, sources []source) (best candidate) {
	for _, s := range sources {
		if c, explains := t.weigh(m, diffs, s); explains && c.beats(best) {
			best = c
		}
	}
	return best
}

// weigh says whether a source can explain diffs, and how surely.
func (t *tracer) weigh(m *member, diffs []Difference, s source) (c candidate, explains bool) {
	parent, exact := t.instance(m, diffs, s)
	if parent == nil || parent.root() == m { // the second would close a loop
		return candidate{}, false
	}
	c = candidate{
		parent: parent,
		link:   Link{From: parent.Address, Reference: s.reference, Edges: s.edges, Proven: exact && !s.guessed},
		echoed: echoes(diffs, parent.differences()),
	}
	if diffs == nil {
		return c, true
	}
	unknown := becameUnknown(diffs)
	if !t.carries(parent, s, unknown) {
		return candidate{}, false
	}
	if unknown || c.echoed {
		return c, true
	}

	// The new value is known, and shows nothing of the parent's. So it may have changed for another reason.
	engineNamesIt := t.relevant().of(parent.Address) != nil
	if s.weak || s.guessed && !engineNamesIt {
		return candidate{}, false
	}
	readsAttributeDirectly := s.attribute != ""
	c.link.Proven = c.link.Proven && (readsAttributeDirectly || engineNamesIt)
	return c, true
}

// carries reports whether what is read of parent changes, or becomes unknown.
func (t *tracer) carries(parent *member, s source, unknown bool) bool {
	read := t.relevant().of(parent.Address)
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
		side := d.Before
		if after {
			side = d.After
		}
		for text := range side.node.texts {
			if len(texts) == most {
				return texts
			}
			if text != "" {
				texts = append(texts, text)
			}
		}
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
