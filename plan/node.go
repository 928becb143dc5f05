package plan

import (
	"bytes"
	"iter"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// members and elements yield nothing for a value of another shape, where the
// scanner itself would fail and so hide the rest of the document.
func members(s *jsonscan.Scanner) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if s.Peek() == '{' {
			s.Object()(yield)
		}
	}
}

func elements(s *jsonscan.Scanner) iter.Seq[int] {
	return func(yield func(int) bool) {
		if s.Peek() == '[' {
			s.Array()(yield)
		}
	}
}

// marks is the true part of a mask such as after_sensitive. Nil marks nothing.
type marks struct {
	all      bool
	list     bool
	children map[string]*marks // by key, or by index in decimal
}

func readMarks(mask []byte) *marks {
	if !bytes.Contains(mask, []byte("true")) {
		return nil
	}
	return scanMarks(jsonscan.New(mask), nil, isTrue)
}

func isTrue(_ []byte, first byte) bool { return first == 't' }

// scanMarks marks the values that pass a test of their key and their first byte.
func scanMarks(s *jsonscan.Scanner, key []byte, isMarked func(key []byte, first byte) bool) (m *marks) {
	switch first := s.Peek(); {
	case isMarked(key, first):
		return &marks{all: true}
	case first == '{':
		for key := range s.Object() {
			if child := scanMarks(s, key, isMarked); child != nil {
				m = m.with(string(key), child)
			}
		}
	case first == '[':
		for i := range s.Array() {
			if child := scanMarks(s, nil, isMarked); child != nil {
				m = m.with(strconv.Itoa(i), child)
				m.list = true
			}
		}
	}
	return m
}

// with and union change m, and never keep hold of a part of other.
func (m *marks) with(key string, child *marks) *marks {
	if m == nil {
		m = &marks{}
	}
	if m.children == nil {
		m.children = map[string]*marks{}
	}
	m.children[key] = child
	return m
}

func (m *marks) union(other *marks) *marks {
	if other == nil {
		return m
	}
	if m == nil {
		m = &marks{list: other.list}
	}
	m.all = m.all || other.all
	for key, child := range other.children {
		m.with(key, m.children[key].union(child))
	}
	return m
}

func (m *marks) whole() bool { return m != nil && m.all }

func (m *marks) attr(key []byte) *marks {
	if m == nil || m.all {
		return m
	}
	return m.children[string(key)]
}

func (m *marks) index(i int) *marks {
	if m == nil || m.all {
		return m
	}
	return m.children[strconv.Itoa(i)]
}

type nodeKind uint8

const (
	nullNode nodeKind = iota
	unknownNode
	boolNode
	numberNode
	stringNode
	listNode
	objectNode
)

// node is a decoded JSON value. Nil is an absent one.
type node struct {
	kind      nodeKind
	sensitive bool // by this value's own mask
	hidden    bool // by any mask on the same object, which is what printing goes by
	redacted  bool // it was partly known, and [Plan.Redact] has made it one unknown
	offset    int
	key       string // within the parent object
	text      string
	children  []*node // an object's are sorted by key
}

// masks go down a value side by side.
type masks struct{ unknown, sensitive, hidden *marks }

func (m masks) attr(key []byte) masks {
	return masks{m.unknown.attr(key), m.sensitive.attr(key), m.hidden.attr(key)}
}

func (m masks) index(i int) masks {
	return masks{m.unknown.index(i), m.sensitive.index(i), m.hidden.index(i)}
}

func decode(raw []byte, m masks) *node {
	if raw == nil && m.unknown == nil {
		return nil
	}
	return scanNode(jsonscan.New(raw), m)
}

func scanNode(s *jsonscan.Scanner, m masks) *node {
	first := s.Peek()
	n := &node{sensitive: m.sensitive.whole(), hidden: m.sensitive.whole() || m.hidden.whole(), offset: s.Offset()}
	switch {
	case m.unknown.whole():
		n.kind, n.redacted = unknownNode, first == '"' && s.Text() == RedactedText
	case first == '"':
		n.kind, n.text = stringNode, s.Text()
	case first == '[':
		n.kind = listNode
		for i := range s.Array() {
			n.children = append(n.children, scanNode(s, m.index(i)))
		}
	case first == '{':
		for key := range s.Object() {
			n.adopt(string(key), scanNode(s, m.attr(key)))
		}
		n.completeObject(m)
	case first == 't', first == 'f':
		n.kind, n.text = boolNode, string(s.Skip())
	case first != 'n' && first != 0:
		n.kind, n.text = numberNode, string(s.Skip())
	case m.unknown != nil && m.unknown.list:
		n.kind = unknownNode
	case m.unknown != nil:
		n.completeObject(m)
	}
	return n
}

func (n *node) adopt(key string, child *node) {
	child.key = key
	n.children = append(n.children, child)
}

// completeObject adds the unknown attributes, which the engines leave out.
func (n *node) completeObject(m masks) {
	n.kind = objectNode
	if m.unknown != nil {
		for key := range m.unknown.children {
			n.adopt(key, decode(nil, m.attr([]byte(key))))
		}
	}
	slices.SortStableFunc(n.children, func(a, b *node) int { return strings.Compare(a.key, b.key) })
	n.children = slices.CompactFunc(n.children, func(a, b *node) bool { return a.key == b.key })
}

func (n *node) is(kind nodeKind) bool { return n != nil && n.kind == kind }

func (n *node) isHidden() bool { return n != nil && n.hidden }

// isRedacted reports whether [Plan.Redact] has replaced the value, or a part of its text.
func (n *node) isRedacted() bool { return strings.Contains(n.str(), RedactedText) }

func (n *node) isTrue() bool { return n.is(boolNode) && n.text == "true" }

func (n *node) str() string {
	if !n.is(stringNode) {
		return ""
	}
	return n.text
}

func (n *node) all() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *node) attr(key string) *node {
	if !n.is(objectNode) {
		return nil
	}
	i, ok := slices.BinarySearchFunc(n.children, key, func(child *node, key string) int { return strings.Compare(child.key, key) })
	if !ok {
		return nil
	}
	return n.children[i]
}

func (n *node) index(i int) *node {
	if !n.is(listNode) || i < 0 || i >= len(n.children) {
		return nil
	}
	return n.children[i]
}

// any reports whether test holds for n or for something inside it.
func (n *node) any(test func(*node) bool) bool {
	return n != nil && (test(n) || slices.ContainsFunc(n.children, func(child *node) bool { return child.any(test) }))
}

// texts yields the strings and numbers in n, without the keys.
func (n *node) texts(yield func(string) bool) {
	n.any(func(n *node) bool { return (n.kind == stringNode || n.kind == numberNode) && !yield(n.text) })
}

// equal compares values alone, and not their sensitivity.
func equal(a, b *node) bool {
	switch {
	case a == nil || b == nil || a.kind != b.kind:
		return a == b
	case a.kind == numberNode && a.text != b.text: // at the precision that the engines use
		x, okX := parseNumber(a.text)
		y, okY := parseNumber(b.text)
		return okX && okY && x.Cmp(y) == 0
	}
	return a.text == b.text && slices.EqualFunc(a.children, b.children, func(x, y *node) bool { return x.key == y.key && equal(x, y) })
}

func parseNumber(text string) (*big.Float, bool) {
	if len(text) > 10_000 { // parsing is quadratic
		return nil, false
	}
	number, _, err := big.ParseFloat(text, 10, 512, big.ToNearestEven)
	return number, err == nil
}
