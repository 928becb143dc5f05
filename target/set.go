package target

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// Set is an immutable set of selectors, none of which contains another.
// The zero Set selects nothing.
type Set struct {
	members []Address
	root    *trie
}

// trie holds members step by step, so that a query costs its own depth.
type trie struct {
	member   bool
	children map[Step]*trie
	// keyed lists the siblings that have this step with a key. A node may exist only for that.
	keyed []*trie
}

// NewSet returns the set of what the addresses select.
func NewSet(addresses ...Address) Set {
	if len(addresses) == 0 {
		return Set{}
	}
	// In this order a selector comes before everything that it contains.
	sorted := slices.SortedFunc(slices.Values(addresses), Address.Compare)
	set := Set{members: sorted[:0], root: &trie{}}
	for _, address := range sorted {
		if !set.root.contains(address.text) {
			set.root.insert(address)
			set.members = append(set.members, address)
		}
	}
	return set
}

// ParseSet parses each text as an address.
func ParseSet(texts ...string) (Set, error) {
	addresses := make([]Address, len(texts))
	for i, text := range texts {
		var err error
		if addresses[i], err = Parse(text); err != nil {
			return Set{}, err
		}
	}
	return NewSet(addresses...), nil
}

// Len returns the number of selectors.
func (s Set) Len() int { return len(s.members) }

// All yields the selectors in natural order.
func (s Set) All() iter.Seq[Address] { return slices.Values(s.members) }

// Contains reports whether one selector contains address.
func (s Set) Contains(address Address) bool { return s.root.contains(address.text) }

// Overlaps reports whether one selector overlaps address.
func (s Set) Overlaps(address Address) bool { return s.root.overlaps(address.text) }

// Union returns what either set selects.
func (s Set) Union(other Set) Set { return NewSet(slices.Concat(s.members, other.members)...) }

// Equal reports whether the sets hold the same selectors.
func (s Set) Equal(other Set) bool { return slices.Equal(s.members, other.members) }

// String lists the selectors, separated by commas.
func (s Set) String() string { return quote.List(s.members, len(s.members)) }

// everything spells the root in a set's JSON, where a stray empty string must not select it.
const everything = "*"

// MarshalJSON writes an array of addresses. The root is "*".
func (s Set) MarshalJSON() ([]byte, error) {
	if s.Contains(Address{}) {
		return json.Marshal([]string{everything})
	}
	return json.Marshal(append([]Address{}, s.members...))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Set) UnmarshalJSON(data []byte) (err error) {
	var texts []string
	if err := json.Unmarshal(data, &texts); err != nil {
		return err
	}
	if *s = NewSet(Address{}); !slices.Equal(texts, []string{everything}) {
		*s, err = ParseSet(texts...)
	}
	return err
}

func (t *trie) insert(address Address) {
	for step := range address.Steps() {
		t = t.child(step)
	}
	t.member = true
}

// child returns the node for a step, and makes one if there is none.
func (t *trie) child(step Step) *trie {
	if child := t.children[step]; child != nil {
		return child
	}
	if t.children == nil {
		t.children = map[Step]*trie{}
	}
	child := &trie{}
	t.children[step] = child
	if !step.Key.IsZero() {
		whole := t.child(step.unkeyed())
		whole.keyed = append(whole.keyed, child)
	}
	return child
}

func (t *trie) contains(text string) bool {
	if t == nil || t.member || text == "" {
		return t != nil && t.member
	}
	step, rest := nextStep(text)
	return t.children[step.unkeyed()].contains(rest) || !step.Key.IsZero() && t.children[step].contains(rest)
}

func (t *trie) overlaps(text string) bool {
	if t == nil || t.member || text == "" {
		return t != nil && (t.member || len(t.children) > 0)
	}
	step, rest := nextStep(text)
	whole := t.children[step.unkeyed()]
	switch {
	case whole == nil:
		return false
	case whole.overlaps(rest):
		return true
	case !step.Key.IsZero():
		return t.children[step].overlaps(rest)
	}
	return slices.ContainsFunc(whole.keyed, func(sibling *trie) bool { return sibling.overlaps(rest) })
}
