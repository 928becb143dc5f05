package eval

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// Patterns returns what a string may be, with pattern.Any for its unknown
// and sensitive parts. A null gives none.
func (v *Value) Patterns() []string {
	o := outliner{stepsLeft: 1000}
	return o.patterns(v)
}

// maxPatterns limits the alternatives for one string.
const maxPatterns = 16

type outliner struct{ stepsLeft int }

func (o *outliner) patterns(v *Value) []string {
	anything := []string{pattern.Any}
	o.stepsLeft--
	if v.isNull() {
		return nil
	}
	if v.isKnown() {
		text, err := convert.Convert(v.constant, cty.String)
		if err != nil {
			return anything
		}
		return []string{text.AsString()}
	}
	if o.stepsLeft < 0 || len(v.operands) == 0 {
		return anything
	}
	var found []string
	switch v.operation {
	case "template":
		found = o.concatenation(v.operands)
	case "format":
		found = o.concatenation(formatted(v.operands))
	case "join":
		found = o.concatenation(joined(v.operands))
	case "conditional":
		found = o.alternatives(v.operands[1:])
	case "try", "coalesce", "unless null":
		found = o.alternatives(v.operands)
	case "convert", "unify", "tostring", "abspath()":
		found = o.patterns(v.operands[0])
	}
	if len(found) == 0 || len(found) > maxPatterns {
		return anything
	}
	return found
}

func (o *outliner) alternatives(values []*Value) (all []string) {
	for _, v := range values {
		all = append(all, o.patterns(v)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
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
	key, _ := toKey(arguments[0], false)
	format, _ := key.AsString()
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
	items, listed := v.listing()
	if !listed || !items.sequence {
		return nil
	}
	elements := make([]*Value, len(items.keys))
	for i, e := range items.entries() {
		elements[i] = e.value
	}
	return elements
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
			name, _ := e.key.AsString()
			fields[name] = e.value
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
				fields[name] = unknown("unless overridden", earlier, unlisted)
			}
		}
		maps.Copy(fields, later)
	}
	if len(others) == 0 {
		return fields, nil
	}
	return fields, unknown("one of", others...)
}
