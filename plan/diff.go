package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
)

// Difference is one place where two values differ. It prints and marshals
// without secrets: its path stops at a sensitive value.
type Difference struct {
	Path   Path  `json:"path"`
	Before Value `json:"before"`
	After  Value `json:"after"`
}

// String returns the path and both values.
func (d Difference) String() string { return fmt.Sprintf("%s: %s -> %s", d.Path, d.Before, d.After) }

// InsideJSON looks into two strings that both hold a JSON object or array, such
// as an IAM policy, and otherwise reports false. The paths go on from d's. There
// are no differences if only the formatting changes.
//
// The strings are redacted first, so even [Value.Cty] gives no secret from
// inside them. A change to a secret is one sensitive difference at d's own path.
func (d Difference) InsideJSON() ([]Difference, bool) {
	a, b := d.Before.node, d.After.node
	if !a.is(stringNode) || !b.is(stringNode) || a.hidden || b.hidden {
		return nil, false
	}
	within := func(before, after string) ([]Difference, bool) {
		x, y := embeddedJSON(before), embeddedJSON(after)
		if x == nil || y == nil {
			return nil, false
		}
		inner := differ{view: d.Before} // which also finds the secrets that JSON escapes had disguised
		inner.compare(d.Path, x, y)
		return inner.found, true
	}
	before, after := d.Before.scrub(a.text), d.After.scrub(b.text)
	found, ok := within(before, after)
	if !ok {
		return nil, false
	}
	for i, inner := range found {
		x, y := inner.Before, inner.After
		if !vacant(x.node) && !vacant(y.node) && strings.Contains(x.String(), RedactedText) != strings.Contains(y.String(), RedactedText) {
			found[i].Before, found[i].After = x.with(hide(x.node)), y.with(hide(y.node))
		}
	}
	if before != a.text || after != b.text {
		if all, ok := within(a.text, b.text); !ok || len(all) > len(found) {
			secret := d.Before.with(&node{kind: stringNode, text: RedactedText, sensitive: true, hidden: true})
			found = append(found, Difference{d.Path, secret, secret})
		}
	}
	return found, true
}

// Differences returns the attributes that the change alters.
func (c Change) Differences() []Difference { return Diff(c.Before(), c.After()) }

// Diff returns the innermost places where two values differ, in value or in
// sensitivity. Two unknowns are alike. The values may be from different plans.
//
// The elements of lists and sets are matched by content. One that is removed has
// its old position in the path, and any other its new position.
func Diff(before, after Value) []Difference {
	d := differ{view: Value{secrets: [2]*scrub.Scrubber{before.secrets[0], after.secrets[0]}, origin: cmp.Or(after.origin, before.origin)}}
	if d.view.secrets[0] == d.view.secrets[1] {
		d.view.secrets[1] = nil
	}
	d.compare(Path{}, before.node, after.node)
	return d.found
}

type differ struct {
	view  Value
	found []Difference
}

func identical(a, b *node) bool { return equal(a, b) && sameMarks(a, b) }

func sameMarks(a, b *node) bool {
	return a == nil || a.sensitive == b.sensitive && slices.EqualFunc(a.children, b.children, sameMarks)
}

func (d *differ) compare(path Path, a, b *node) {
	switch {
	case identical(a, b):
	case a.isHidden() || b.isHidden():
		d.found = append(d.found, Difference{path, d.view.with(hide(a)), d.view.with(hide(b))})
	case a.is(objectNode) && b.is(objectNode):
		d.attributes(path, a, b)
	case a.is(listNode) && b.is(listNode):
		for _, pair := range unmatched(a.children, b.children) {
			d.compare(path.element(pair.position()), a.index(pair.before), b.index(pair.after))
		}
	default:
		d.found = append(d.found, Difference{path, d.view.with(a), d.view.with(b)})
	}
}

// hide copies n as hidden, since what is secret on one side gives away the other.
func hide(n *node) *node {
	if n == nil || n.hidden {
		return n
	}
	hidden := *n
	hidden.hidden, hidden.children = true, make([]*node, len(n.children))
	for i, child := range n.children {
		hidden.children[i] = hide(child)
	}
	return &hidden
}

func (d *differ) attributes(path Path, a, b *node) {
	for _, key := range keysOf(a, b) {
		if x, y := a.attr(key), b.attr(key); !identical(x, y) {
			d.compare(path.Attr(d.view.scrubKey(key)), x, y)
		}
	}
}

// keysOf returns the keys that either object has, in order.
func keysOf(a, b *node) (keys []string) {
	for _, child := range slices.Concat(a.all(), b.all()) {
		keys = append(keys, child.key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// ReplacePaths returns the attributes that force the replacement. Plans from
// before Terraform 0.15 do not say.
func (c Change) ReplacePaths() []Path {
	if c.replacePaths == nil {
		return nil
	}
	s := c.plan.secrets()
	var paths []Path
	for _, steps := range decode(c.replacePaths, masks{}).all() {
		if path := s.path(c.subject, steps); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// path converts the engine's list of steps, and ends it at a sensitive value.
func (s *secrets) path(subject string, steps *node) (path Path) {
	hidden, view := s.marked[subject], Value{secrets: [2]*scrub.Scrubber{s.copies}}
	if steps.is(stringNode) {
		return path.Attr(view.scrubKey(steps.text))
	}
	for _, step := range steps.all() {
		index, err := strconv.Atoi(step.text)
		switch {
		case hidden.whole():
			return path
		case step.is(stringNode):
			path, hidden = path.Attr(view.scrubKey(step.text)), hidden.attr([]byte(step.text))
		case step.is(numberNode) && err == nil:
			path, hidden = path.element(index), hidden.index(index)
		default: // an element of a set, which has no position
			return path
		}
	}
	return path
}
