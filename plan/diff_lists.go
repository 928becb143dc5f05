package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A plan does not say whether an array is a list or a set, and the engines sort
// a set by value, so one edit can shift or move any element. Hence elements are
// matched by content, and a change of order alone is a removal and an addition.

const noElement = -1

// elementPair holds the positions of one element in two lists. One of them may be noElement.
type elementPair struct{ before, after int }

func (p elementPair) position() int {
	if p.after == noElement {
		return p.before
	}
	return p.after
}

// unmatched returns the elements that are edited, removed or added, by position.
func unmatched(a, b []*node) []elementPair {
	if len(a) == 1 && len(b) == 1 { // most nested blocks
		return []elementPair{{0, 0}}
	}
	removed, added := withoutCommon(contents(a), contents(b))
	candidates := lookalikes(a, b, removed, added)
	for _, i := range positions(removed) { // failing that, it is edited in place
		candidates = append(candidates, elementPair{i, i})
	}
	var pairs []elementPair
	for _, pair := range candidates {
		if removed[pair.before] && pair.after < len(added) && added[pair.after] {
			removed[pair.before], added[pair.after] = false, false
			pairs = append(pairs, pair)
		}
	}
	for _, i := range positions(removed) {
		pairs = append(pairs, elementPair{i, noElement})
	}
	for _, i := range positions(added) {
		pairs = append(pairs, elementPair{noElement, i})
	}
	slices.SortStableFunc(pairs, func(x, y elementPair) int { return cmp.Compare(x.position(), y.position()) })
	return pairs
}

// contents returns a text for each element, which only identical elements share.
func contents(elements []*node) []string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = string(appendContent(nil, element))
	}
	return texts
}

func appendContent(out []byte, n *node) []byte {
	out = append(out, '0'+byte(n.kind))
	out = strconv.AppendBool(out, n.sensitive)
	out = appendString(out, n.text)
	for _, child := range n.children {
		out = appendString(out, child.key)
		out = appendContent(out, child)
	}
	return append(out, ';')
}

// withoutCommon flags the elements that are left once a longest common subsequence is taken out.
func withoutCommon(a, b []string) (removed, added []bool) {
	// The search gives up after a hundred edits, so it is spared those that are certain.
	sharedA, fromA, removed := shared(a, b)
	sharedB, fromB, added := shared(b, a)
	// Of repeated elements, it is the last that comes or goes.
	for len(sharedA) > 0 && len(sharedB) > 0 && sharedA[0] == sharedB[0] {
		sharedA, fromA = sharedA[1:], fromA[1:]
		sharedB, fromB = sharedB[1:], fromB[1:]
	}
	for _, edit := range lcs.DiffLines(sharedA, sharedB) {
		for _, i := range fromA[edit.Start:edit.End] {
			removed[i] = true
		}
		for _, i := range fromB[edit.ReplStart:edit.ReplEnd] {
			added[i] = true
		}
	}
	return removed, added
}

// shared returns the texts that other has too, with their positions, and flags the rest.
func shared(texts, other []string) (kept []string, from []int, alone []bool) {
	inOther := make(map[string]bool, len(other))
	for _, text := range other {
		inOther[text] = true
	}
	alone = make([]bool, len(texts))
	for i, text := range texts {
		alone[i] = !inOther[text]
		if inOther[text] {
			kept = append(kept, text)
			from = append(from, i)
		}
	}
	return kept, from, alone
}

func positions(flags []bool) (set []int) {
	for i, flagged := range flags {
		if flagged {
			set = append(set, i)
		}
	}
	return set
}

// lookalikes proposes which removed object has become which added one, the likeliest first.
func lookalikes(a, b []*node, removed, added []bool) []elementPair {
	const maxComparisons = 250_000
	from, to := positions(removed), positions(added)
	if len(from)*len(to) > maxComparisons {
		return nil
	}
	var pairs []elementPair
	likeness := map[elementPair]int{}
	for _, i := range from {
		for _, j := range to {
			same, different := compareAttributes(a[i], b[j])
			// An object without a difference has moved, which pairing it would conceal.
			if different > 0 && same >= different {
				pairs = append(pairs, elementPair{i, j})
				likeness[elementPair{i, j}] = same - different
			}
		}
	}
	distance := func(p elementPair) int { return max(p.before-p.after, p.after-p.before) }
	slices.SortStableFunc(pairs, func(x, y elementPair) int {
		return cmp.Or(likeness[y]-likeness[x], distance(x)-distance(y))
	})
	return pairs
}

// compareAttributes counts those that two objects share and those that differ. Empty ones say nothing.
func compareAttributes(a, b *node) (same, different int) {
	if !a.is(objectNode) || !b.is(objectNode) {
		return 0, 0
	}
	for _, attribute := range a.children {
		switch {
		case !identical(attribute, b.attr(attribute.key)):
			different++
		case !empty(attribute):
			same++
		}
	}
	for _, attribute := range b.children {
		if a.attr(attribute.key) == nil {
			different++
		}
	}
	return same, different
}
