package plan

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/target"
)

// Suspect is the likely cause of a perpetual diff. Later releases may add suspects.
type Suspect string

// The suspects.
const (
	SuspectCase        Suspect = "case"
	SuspectTrailingDot Suspect = "trailing-dot"
	SuspectWhitespace  Suspect = "whitespace"
	SuspectOrder       Suspect = "order"
	SuspectJSON        Suspect = "json-formatting"
	SuspectOtherOwner  Suspect = "other-owner"    // something else sets the field, or deletes the object
	SuspectUnstable    Suspect = "always-unknown" // as with timestamp() or uuid()
	SuspectUnexplained Suspect = "unexplained"
)

// Perpetual is a change that was applied, and is planned again. Before is what
// the remote object has, and After is what the configuration asks for.
type Perpetual struct {
	Address target.Address `json:"address"`
	Action  Action         `json:"action"`
	Difference
	Suspect Suspect `json:"suspect"`
}

// String returns the address, what comes back and the suspect.
func (p Perpetual) String() string {
	if p.Action == Create {
		return fmt.Sprintf("%s: created again (%s)", p.Address, p.Suspect)
	}
	return fmt.Sprintf("%s %s (%s)", p.Address, p.Difference, p.Suspect)
}

// PerpetualDiffs yields the changes of the plan that was applied which come
// back in the next one. A new value that the configuration asks for is not one.
func PerpetualDiffs(applied, next *Plan) iter.Seq[Perpetual] {
	return func(yield func(Perpetual) bool) {
		if applied == nil || next == nil {
			return
		}
		drift := map[target.Object]Change{}
		for _, c := range next.drift {
			drift[c.object] = c
		}
		for again := range next.Mutations() {
			first, ok := applied.Change(again.object)
			if ok && writes(first.action) && writes(again.action) {
				for _, found := range recurrences(first, again, drift[again.object]) {
					if !yield(found) {
						return
					}
				}
			}
		}
	}
}

func writes(a Action) bool { return a == Create || a == Update || a.Replaces() }

type recurrence struct {
	again   Change
	view    Value
	drifted []Difference

	found, unknown []Perpetual
	edited         bool
}

func recurrences(first, again, drift Change) []Perpetual {
	if again.action == Create {
		return []Perpetual{{Address: again.Address(), Action: Create, Suspect: SuspectOtherOwner}}
	}
	asked, wanted := first.After(), again.After()
	r := recurrence{again: again, drifted: driftOf(drift), view: Value{secrets: [2]*secrets{asked.secrets[0], wanted.secrets[0]}}}
	r.compare(Path{}, again.Before().node, wanted.node, asked.node)
	if len(r.found) > 0 || r.edited || again.reason == ReasonTainted || again.reason == ReasonRequested || again.reason == ReasonTriggered {
		return r.found // any unknowns follow from something else
	}
	forcing := again.ReplacePaths()
	return slices.DeleteFunc(r.unknown, func(p Perpetual) bool { return forcing != nil && !slices.ContainsFunc(forcing, p.Path.overlaps) })
}

// compare walks what the object has, what is wanted now, and what was asked for before.
func (r *recurrence) compare(path Path, has, wanted, asked *node) {
	if equal(has, wanted) {
		return
	}
	open := !has.isHidden() && !wanted.isHidden() && !asked.isHidden()
	suspect := suspectOf(has, wanted)
	switch {
	case open && has.is(objectNode) && wanted.is(objectNode):
		keys := make([]string, 0, len(has.children))
		for _, child := range slices.Concat(has.children, wanted.children) {
			keys = append(keys, child.key)
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			r.compare(path.Attr(r.view.scrubKey(key)), has.attr(key), wanted.attr(key), asked.attr(key))
		}
		return
	case open && suspect != SuspectOrder && has.is(listNode) && wanted.is(listNode) && len(has.children) == len(wanted.children):
		for i := range has.children {
			r.compare(path.Index(i), has.index(i), wanted.index(i), asked.index(i))
		}
		return
	case !equal(wanted, asked) && (!vacant(wanted) || !vacant(asked)):
		r.edited = r.edited || !wanted.is(unknownNode)
		return
	case !open:
		has, wanted = hide(has), hide(wanted)
	}
	found := Perpetual{r.again.Address(), r.again.action, Difference{path, r.view.with(has), r.view.with(wanted)}, suspect}
	if wanted.is(unknownNode) {
		found.Suspect = SuspectUnstable
		r.unknown = append(r.unknown, found)
		return
	}
	if suspect == SuspectUnexplained && (vacant(wanted) || slices.ContainsFunc(r.drifted, func(d Difference) bool { return d.Path.overlaps(path) })) {
		found.Suspect = SuspectOtherOwner
	}
	r.found = append(r.found, found)
}

func suspectOf(has, wanted *node) Suspect {
	if has.is(listNode) && wanted.is(listNode) && canonical(has, true) == canonical(wanted, true) {
		if slices.EqualFunc(has.children, wanted.children, func(a, b *node) bool { return canonical(a, true) == canonical(b, true) }) {
			return SuspectUnexplained // the order differs further in
		}
		return SuspectOrder
	}
	if !has.is(stringNode) || !wanted.is(stringNode) {
		return SuspectUnexplained
	}
	a, b := has.text, wanted.text
	x, y := embeddedJSON(a), embeddedJSON(b)
	switch {
	case x != nil && y != nil && (equal(x, y) || canonical(x, false) == canonical(y, false)):
		return SuspectJSON
	case strings.EqualFold(a, b):
		return SuspectCase
	case strings.EqualFold(strings.TrimSuffix(a, "."), strings.TrimSuffix(b, ".")):
		return SuspectTrailingDot
	case slices.Equal(strings.Fields(a), strings.Fields(b)):
		return SuspectWhitespace
	case slices.Equal(slices.Sorted(strings.SplitSeq(a, ",")), slices.Sorted(strings.SplitSeq(b, ","))):
		return SuspectOrder
	}
	return SuspectUnexplained
}

func embeddedJSON(text string) *node {
	s := jsonscan.New([]byte(text))
	if first := s.Peek(); first != '{' && first != '[' {
		return nil
	}
	n := scanNode(s, masks{})
	if s.End(); s.Err() != nil {
		return nil
	}
	return n
}

// canonical spells a value regardless of the order of its lists. Unless strict,
// a list of one is that one element, as IAM policies have it.
func canonical(n *node, strict bool) string {
	if !strict && n.kind == listNode && len(n.children) == 1 {
		return canonical(n.children[0], strict)
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = string(appendString(nil, child.key)) + canonical(child, strict)
	}
	slices.Sort(parts)
	return string(appendString([]byte{'0' + byte(n.kind)}, n.text)) + "(" + strings.Join(parts, ",") + ")"
}
