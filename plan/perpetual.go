package plan

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/target"
)

// Suspect is a guess at the cause of a perpetual diff, in a word such as "trailing-dot". Later releases may add suspects.
type Suspect string

const (
	suspectCase        Suspect = "case"
	suspectTrailingDot Suspect = "trailing-dot"
	suspectWhitespace  Suspect = "whitespace"
	suspectOrder       Suspect = "order"
	suspectJSON        Suspect = "json-formatting"
	suspectOtherOwner  Suspect = "other-owner"    // something else sets the field, or deletes the object
	suspectUnstable    Suspect = "always-unknown" // as with timestamp() or uuid()
	suspectUnexplained Suspect = "unexplained"
)

var advice = map[Suspect]string{
	suspectCase:        "the API changes its case; write it as the API does",
	suspectTrailingDot: "the API adds or drops a trailing dot; write it as the API does",
	suspectWhitespace:  "the API changes its white space; write it as the API does",
	suspectOrder:       "the API reorders it; use the API's order",
	suspectJSON:        "the API reformats the JSON; write it with jsonencode, in the API's form",
	suspectOtherOwner:  "something else sets it; stop that, or use ignore_changes",
	suspectUnstable:    "it is unknown in every plan, as with timestamp() or uuid()",
}

// Advice says for people what happens, and how to stop it. It is empty for "unexplained".
func (s Suspect) Advice() string { return advice[s] }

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
		drift := next.driftByObject()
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
		return []Perpetual{{Address: again.Address(), Action: Create, Suspect: suspectOtherOwner}}
	}
	asked, wanted := first.After(), again.After()
	r := recurrence{again: again, drifted: driftOf(drift), view: Value{secrets: [2]*scrub.Scrubber{asked.secrets[0], wanted.secrets[0]}}}
	r.compare(Path{}, again.Before().node, wanted.node, asked.node)
	if len(r.found) > 0 || r.edited || again.reason == reasonTainted || again.reason == reasonRequested || again.reason == reasonTriggered {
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
		for _, key := range keysOf(has, wanted) {
			r.compare(path.Attr(r.view.scrubKey(key)), has.attr(key), wanted.attr(key), asked.attr(key))
		}
		return
	case open && suspect != suspectOrder && has.is(listNode) && wanted.is(listNode) && len(has.children) == len(wanted.children):
		for i := range has.children {
			r.compare(path.element(i), has.index(i), wanted.index(i), asked.index(i))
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
		found.Suspect = suspectUnstable
		r.unknown = append(r.unknown, found)
		return
	}
	if suspect == suspectUnexplained && (vacant(wanted) || slices.ContainsFunc(r.drifted, func(d Difference) bool { return d.Path.overlaps(path) })) {
		found.Suspect = suspectOtherOwner
	}
	r.found = append(r.found, found)
}

func suspectOf(has, wanted *node) Suspect {
	if has.is(listNode) && wanted.is(listNode) && canonical(has, true) == canonical(wanted, true) {
		if slices.EqualFunc(has.children, wanted.children, func(a, b *node) bool { return canonical(a, true) == canonical(b, true) }) {
			return suspectUnexplained // the order differs further in
		}
		return suspectOrder
	}
	if !has.is(stringNode) || !wanted.is(stringNode) {
		return suspectUnexplained
	}
	a, b := has.text, wanted.text
	x, y := embeddedJSON(a), embeddedJSON(b)
	switch {
	case x != nil && y != nil && (equal(x, y) || canonical(x, false) == canonical(y, false)):
		return suspectJSON
	case strings.EqualFold(a, b):
		return suspectCase
	case strings.EqualFold(strings.TrimSuffix(a, "."), strings.TrimSuffix(b, ".")):
		return suspectTrailingDot
	case slices.Equal(strings.Fields(a), strings.Fields(b)):
		return suspectWhitespace
	case slices.Equal(slices.Sorted(strings.SplitSeq(a, ",")), slices.Sorted(strings.SplitSeq(b, ","))):
		return suspectOrder
	}
	return suspectUnexplained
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
