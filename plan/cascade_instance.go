package plan

import (
	"slices"

	"github.com/tfclosure/tfclosure/target"
)

// group is the changing instances of one block within one module instance.
type group struct {
	members []*member
	byKeys  map[string]*member
	byValue map[string]*member // nil for a value that several have
}

// grouping divides a block's changing instances by the keys of their first depth steps.
type grouping struct {
	block target.Block
	depth int
}

// splitKeys returns the keys of an address's first steps, and those of the rest.
func splitKeys(address target.Address, depth int) (shared, own string) {
	for step := range address.Steps() {
		depth--
		if depth >= 0 {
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
	by := grouping{block, depth}
	if t.groups[by] == nil {
		t.groups[by] = divide(t.byBlock[block], depth)
	}
	shared, own := splitKeys(m.Address, depth)
	return t.groups[by][shared], own
}

func divide(members []*member, depth int) map[string]*group {
	groups := map[string]*group{}
	for _, m := range members {
		shared, own := splitKeys(m.Address, depth)
		if groups[shared] == nil {
			groups[shared] = &group{byKeys: map[string]*member{}}
		}
		groups[shared].members = append(groups[shared].members, m)
		groups[shared].byKeys[own] = m
	}
	return groups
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
		if holder := g.withValue(text); holder != nil {
			return holder, true
		}
	}
	if sameKey := g.byKeys[own]; sameKey != nil {
		return sameKey, true
	}
	onlyPossibleCause := len(g.members) == 1 && becameUnknown(diffs)
	return g.members[0], diffs == nil || onlyPossibleCause
}
