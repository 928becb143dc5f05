package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A set sorts its elements by their values, so one that holds an id has no known order. With
//
//	variable "rules" { type = set(object({ name = string, group = string })) }
//	for_each = { for rule in var.rules : rule.name => rule }
//
// the order does not matter, and neither does it that a set drops repeats, as long as the keys differ. So such a set
// is an unknown that remembers its members. A list that a for expression makes of it is another, and flatten keeps it so.

// anyOrder is the operation of an unknown whose operands are a list of its members, and the value as a whole.
const anyOrder = "in any order"

func (v *Value) isUnordered() bool { return v.trait == unorderedSet || v.trait == unorderedList }

// members returns the elements of an unordered value as a list. Any other value is returned as it is.
func (v *Value) members() *Value {
	if v.isUnordered() {
		return v.operands[0]
	}
	return v
}

func inAnyOrder(kind trait, members, whole *Value) *Value {
	if items, listed := members.listing(); !listed || len(items.keys) == 0 || whole.failed {
		return whole
	}
	return Unknown(anyOrder, members, whole).with(kind)
}

// setOf returns the set of a list's elements. All of a set is sensitive if any part of it is.
func (f *frame) setOf(list, whole *Value) *Value {
	if causes := secrecyOf(list); len(causes) > 0 {
		secrecy := Unknown("secrecy", f.distinct(causes)...)
		list = list.alsoReading(readsOf(causes), aside(secrecy))
	}
	return inAnyOrder(unorderedSet, list, whole)
}

// secrecyOf returns what decides whether some part of a value is sensitive.
func secrecyOf(v *Value) []*Value {
	parts := v.elements()
	switch block, name := v.identifier(); {
	case v.reads.hasAsides():
		return []*Value{v}
	case block != nil && block.body().Attributes[name] == nil:
		return []*Value{Unknown("secrecy of an attribute", block.schema(), text(name))}
	case v.operation == "convert", v.operation == "template":
		parts = v.operands
	case len(parts) == 0 && !v.isKnown():
		return []*Value{v}
	}
	var causes []*Value
	for _, part := range parts {
		causes = append(causes, secrecyOf(part)...)
	}
	return causes
}

// loopInAnyOrder is a for expression, without grouping, over an unordered value.
func (f *frame) loopInAnyOrder(e *hclsyntax.ForExpr, source *Value) *Value {
	all, items, _ := rounds(source.members())
	for i := range all {
		all[i].iterator = all[i].value
		if source.trait == unorderedList {
			all[i].iterator = Unknown("place", Constant(cty.NumberIntVal(int64(i))), source)
		}
	}
	turns, decided := f.turns(e, all)
	whole := func() *Value { return f.unknownLoop(e, source, partsOf(turns...)...) }
	if !decided {
		return whole()
	}
	switch result := f.gathered(e, source.members(), items, turns); {
	case result.failed: // two members with one key may be the same
		return whole()
	case e.KeyExpr == nil:
		return inAnyOrder(unorderedList, result, whole())
	default:
		return result
	}
}
