package eval

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// Patterns returns what a string may be, with pattern.Any for its unknown
// and sensitive parts. A null gives none.
func (v *Value) Patterns() []string {
	o := outliner{stepsLeft: outlineSteps}
	return o.patterns(v)
}

const (
	maxPatterns  = 64 // alternatives for one string
	outlineSteps = 2000
)

type outliner struct {
	stepsLeft int
	// isPath lets an attribute of a resource stand for its argument. A provider may rewrite an ID, but gives a path back.
	isPath bool
}

func (o *outliner) patterns(v *Value) (all []string) {
	for _, choice := range o.choices(v) {
		all = append(all, o.patternsOfOne(choice)...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	if len(all) > maxPatterns {
		return []string{pattern.Any}
	}
	return all
}

func (o *outliner) patternsOfOne(v *Value) (found []string) {
	switch {
	case v.isNull():
		return nil
	case v.isKnown():
		if text, ok := toName(v); ok {
			return []string{text}
		}
	case o.stepsLeft < 0 || len(v.operands) == 0:
	case v.operation == "template":
		found = o.concatenation(v.operands)
	case v.operation == "format":
		found = o.concatenation(formatted(v.operands))
	case v.operation == "join":
		found = o.concatenation(joined(v.operands))
	}
	if len(found) == 0 {
		return []string{pattern.Any}
	}
	return found
}

// choices returns values of which v is one.
func (o *outliner) choices(v *Value) (found []*Value) {
	o.stepsLeft--
	if o.stepsLeft < 0 || v.isKnown() || v.isNull() || v.items != nil || len(v.operands) == 0 {
		return []*Value{v}
	}
	last := v.operands[len(v.operands)-1]
	element := func(r round) *Value { return r.value }
	switch operation := v.operation; {
	case operation == "conditional":
		found = v.operands[1:]
	case slices.Contains([]string{oneOf, "try", "coalesce", "unless null"}, operation):
		found = v.operands
	case slices.Contains([]string{"convert", "unify", "tostring", "toset", "abspath()", "pathexpand()"}, operation):
		found = v.operands[:1]
	case operation == "each value":
		found = o.parts(v.operands[0], element)
	case operation == "any element":
		found = o.parts(last, element)
	case strings.HasPrefix(operation, "any key"):
		found = o.parts(last, func(r round) *Value { return r.iterator })
	case (operation == indexing || operation == "lookup") && len(v.operands) > 1:
		found = slices.Concat(o.selected(v.operands[0], v.operands[1]), v.operands[2:])
	}
	var all []*Value
	for _, choice := range found {
		all = append(all, o.choices(choice)...)
	}
	if len(all) == 0 {
		return []*Value{v}
	}
	return all
}

// parts returns one part of each element of a collection.
func (o *outliner) parts(collection *Value, part func(round) *Value) (found []*Value) {
	for _, whole := range o.choices(collection) {
		all, _, listed := rounds(whole)
		for _, r := range all {
			found = append(found, part(r))
		}
		if whole.operation == unknownFileSet && len(whole.operands) == 2 {
			for _, name := range pattern.Glob(o.patterns(whole.operands[1])...) {
				found = append(found, text(name))
			}
		} else if !listed {
			found = append(found, Unknown("a part"))
		}
	}
	return found
}

// selected returns what an index may give.
func (o *outliner) selected(collection, key *Value) (found []*Value) {
	if !key.isKnown() {
		return o.parts(collection, func(r round) *Value { return r.value })
	}
	for _, whole := range o.choices(collection) {
		part := Unknown("a part")
		if items, listed := whole.listing(); listed {
			chosen, isValid := toKey(key, items.sequence)
			if e, present := items.at(chosen); isValid && present {
				part = e.value
			}
		} else if o.isPath {
			part = cmp.Or(pathAttribute(whole, key), part)
		}
		found = append(found, part)
	}
	return found
}

// Hole returns the operation of the one unknown from which a string is put together, or "".
func (v *Value) Hole() (operation string) {
	for pending := []*Value{v}; len(pending) > 0; pending = pending[1:] {
		switch next := pending[0]; {
		case next.isKnown():
		case (next.operation == "template" || next.operation == oneOf) && len(pending) < outlineSteps:
			pending = append(pending, next.operands...)
		case len(next.operands) > 0, operation != "" && operation != next.operation:
			return ""
		default:
			operation = next.operation
		}
	}
	return operation
}

func (o *outliner) concatenation(pieces []*Value) []string {
	if len(pieces) == 0 {
		return nil
	}
	starts := []string{""}
	for _, piece := range pieces {
		ends := o.patterns(piece)
		if len(starts)*len(ends) > maxPatterns {
			ends = []string{pattern.Any}
		}
		var longer []string
		for _, start := range starts {
			for _, end := range ends {
				longer = append(longer, start+end)
			}
		}
		starts = longer
	}
	return starts
}

var plainVerb = regexp.MustCompile(`%[sv]`)

// formatted returns the pieces of a call of format, if it has only plain verbs.
func formatted(arguments []*Value) []*Value {
	format, _ := toName(arguments[0])
	between := plainVerb.Split(format, -1)
	if len(between) != len(arguments) || strings.Count(format, "%") != len(arguments)-1 || format == "" {
		return nil
	}
	pieces := []*Value{text(between[0])}
	for i, argument := range arguments[1:] {
		pieces = append(pieces, argument, text(between[i+1]))
	}
	return pieces
}

// joined returns the pieces of a call of join on one list.
func joined(arguments []*Value) (pieces []*Value) {
	if len(arguments) != 2 {
		return nil
	}
	for i, element := range arguments[1].Elements() {
		if i > 0 {
			pieces = append(pieces, arguments[0])
		}
		pieces = append(pieces, element)
	}
	return pieces
}

// Elements returns the elements of a sequence. It returns nil unless their number is known.
func (v *Value) Elements() []*Value {
	if items, listed := v.listing(); listed && items.sequence {
		return items.values()
	}
	return nil
}

// Fields returns the attributes of an object or a map, as far as they are
// known. If there may be others, rest is what decides them. A null has none.
func (v *Value) Fields() (fields map[string]*Value, rest *Value) {
	fields = map[string]*Value{}
	if v.isNull() {
		return fields, nil
	}
	if items, listed := v.listing(); listed && !items.sequence {
		for _, e := range items.entries() {
			fields[nameOf(e.key)] = e.value
		}
		return fields, nil
	}
	if v.operation != "merge" {
		return fields, v
	}
	var others []*Value
	for _, operand := range v.operands {
		later, unlisted := operand.Fields()
		if unlisted != nil {
			others = append(others, unlisted)
			for name, earlier := range fields {
				fields[name] = Unknown("unless overridden", earlier, unlisted)
			}
		}
		maps.Copy(fields, later)
	}
	if len(others) == 0 {
		return fields, nil
	}
	return fields, Unknown("one of", others...)
}
