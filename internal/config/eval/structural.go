package eval

// Some functions move the elements of a collection without looking at them. In
//
//	merge(aws_subnet.public, aws_subnet.private)["a"].id
//
// no subnet is known, but the keys are, so the result reads one subnet. It also reads which keys aws_subnet.private has, as one of them could override it.

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfclosure/tfclosure/target"
)

// structural applies the functions that look only at the form of a collection,
// and so keep its elements apart. It returns nil where that does not work.
func (f *frame) structural(name string, arguments []*Value, e *hclsyntax.FunctionCallExpr) *Value {
	if name == "lookup" && (len(arguments) == 2 || len(arguments) == 3) {
		return f.lookup(arguments, e)
	}
	if name == "length" && len(arguments) == 1 {
		return f.length(arguments[0])
	}
	hasItems := func(argument *Value) bool { return argument.items != nil || argument.trait == unorderedList }
	if !slices.ContainsFunc(arguments, hasItems) {
		return nil
	}
	if name == "element" && len(arguments) == 2 {
		return f.elementOf(arguments[0], arguments[1], e)
	}
	if _, allKnown := constants(arguments); allKnown {
		return nil // the real function gives the exact type
	}
	switch {
	case name == "merge":
		return f.merge(arguments)
	case name == "concat", name == "flatten" && len(arguments) == 1:
		return f.concatenate(name, arguments)
	case name == "zipmap" && len(arguments) == 2:
		return f.zipmap(arguments[0], arguments[1])
	case name == "setproduct" && len(arguments) > 1:
		return f.product(arguments)
	case len(arguments) != 1:
		return nil
	case name == "keys", name == "values":
		return f.keysOrValues(name, arguments[0])
	case name == "tomap", name == "tolist":
		whole := f.opaque(name, arguments[0])
		if items, listed := arguments[0].listing(); !listed || items.sequence != (name == "tolist") {
			return whole
		}
		return f.ofOneType(arguments[0], text(name))
	case name == "toset":
		return f.toSet(arguments[0])
	}
	return nil
}

// toSet is toset for a list of collections that are partly known, or
// of known strings whose own type is not known, such as the keys of a block.
func (f *frame) toSet(list *Value) *Value {
	elements := list.Elements()
	if slices.ContainsFunc(elements, (*Value).IsListed) {
		return f.setOf(f.ofOneType(list, text("toset")), f.opaque("toset", list))
	}
	names, _ := constants(elements)
	if len(names) == 0 || slices.ContainsFunc(names, func(name cty.Value) bool { return name.Type() != cty.String || name.IsNull() }) {
		return nil
	}
	f.seeAll(list)
	return derived(cty.SetVal(names), []*Value{list})
}

func (f *frame) length(v *Value) *Value {
	ty := v.constant.Type()
	switch {
	case v.items != nil && !v.items.open:
		f.see(v.items.shape)
		return Constant(cty.NumberIntVal(int64(len(v.items.keys)))).alsoReading(v.reads, v.items.shape)
	case !v.isKnown():
		return f.opaque("length", v).as(cty.Number)
	case !v.isNull() && (isSequence(ty) || isMapping(ty) || ty.IsSetType()):
		return Constant(cty.NumberIntVal(int64(v.constant.LengthInt()))).alsoReading(v.reads)
	case ty == cty.String:
		return f.compute("length", cty.Number, []*Value{v}, func(values []cty.Value) (cty.Value, bool) { return invoke(stdlib.StrlenFunc, values) })
	}
	return Failure("length", v)
}

// lookup reads the whole map: the engines give an unknown if any element of it is one.
func (f *frame) lookup(arguments []*Value, e *hclsyntax.FunctionCallExpr) *Value {
	from, ty := arguments[0], arguments[0].constant.Type()
	name, keyKnown := toName(arguments[1])
	isMap := from.items != nil && !from.items.sequence && !from.items.open || from.isKnown() && !from.isNull() && isMapping(ty)
	if !keyKnown || !isMap {
		return f.opaque("lookup", arguments...)
	}
	f.seeAll(arguments...)
	f.forgiven++
	result := f.index(from, text(name), e.Range())
	f.forgiven--
	if len(arguments) == 3 {
		// A map converts the default to the type of its elements, and fails if it cannot, even if it has the key.
		if fallback := f.defaultFor(from, arguments[2]); result.failed || fallback.failed {
			result = fallback
		}
	}
	return result.alsoReading(readsOf(arguments))
}

func (f *frame) defaultFor(from, fallback *Value) *Value {
	switch {
	case from.isStructural():
		return fallback
	case from.isKnown() && fallback.isKnown():
		converted, err := convert.Convert(fallback.constant, from.constant.Type().ElementType())
		if err != nil {
			return Failure("default", from, fallback)
		}
		return fallback.part(converted)
	case fallback.isNull():
		return f.opaque("default", f.kind(from), fallback).with(null)
	}
	return f.opaque("default", f.kind(from), fallback)
}

// elementOf is the element function. An index that wraps round depends on the list's length.
func (f *frame) elementOf(list, index *Value, e *hclsyntax.FunctionCallExpr) *Value {
	if !index.isKnown() {
		result := f.opaque("element", list, index)
		result.reads = Union(list.Reads().forUnknownKey(e.Range()), index.Reads())
		return result
	}
	i, valid := toIndex(index)
	items := list.items
	if !valid || items == nil || items.open || !items.sequence {
		return nil
	}
	if len(items.keys) == 0 {
		f.see(items.shape)
		return Failure("element", list, index)
	}
	result := f.element(list, target.IntKey(i%len(items.keys))).alsoReading(index.reads)
	if i < len(items.keys) {
		return result
	}
	f.see(items.shape)
	return result.alsoReading(items.shape)
}

func (f *frame) merge(arguments []*Value) *Value {
	byKey := map[target.Key]entry{}
	var kinds []*Value
	isObject := false              // only maps of one type give a map
	var laterShapes, always *Reads // an element counts only while no later map has its key
	for _, argument := range slices.Backward(arguments) {
		always = Union(always, argument.reads)
		kinds = append(kinds, f.kind(argument))
		if argument.isNull() {
			if !argument.constant.RawEquals(cty.NullVal(cty.DynamicPseudoType)) { // its type may be refused
				f.risk(Unknown("merge", arguments...))
			}
			continue
		}
		isObject = isObject || argument.isStructural()
		items, listed := argument.listing()
		if !listed || items.sequence {
			return nil
		}
		for _, e := range items.entries() {
			if _, overridden := byKey[e.key]; !overridden {
				e.value = e.value.alsoReading(laterShapes)
				byKey[e.key] = e
			}
		}
		laterShapes = Union(laterShapes, items.shape)
	}
	merged := object(byKey, laterShapes).alsoReading(always)
	if isObject {
		return merged
	}
	return merged.inForm(Unknown("merge", kinds...))
}

// zipmap pairs known names with the elements of a list. Which element a name gets depends on the list's length.
func (f *frame) zipmap(names, list *Value) *Value {
	keys, keysListed := names.listing()
	items, listed := list.listing()
	if !keysListed || !listed || !keys.sequence || !items.sequence || len(keys.keys) != len(items.keys) {
		return nil
	}
	fields := map[string]*Value{}
	elements := items.values()
	for i, key := range keys.values() {
		name, isText := key.Text()
		if !isText {
			return nil
		}
		fields[name] = elements[i]
	}
	f.seeAll(names, list)
	zipped := Object(fields).alsoReading(names.Reads(), list.reads, items.shape)
	if list.isStructural() {
		return zipped
	}
	return zipped.inForm(Unknown("zipmap", f.kind(list)))
}

// product is setproduct for lists that are not empty, which gives a list. The place of an element depends on their lengths.
func (f *frame) product(lists []*Value) *Value {
	rows := [][]*Value{nil}
	var lengths []*Reads
	for _, list := range lists {
		items, listed := list.listing()
		if !listed || !items.sequence || len(items.keys) == 0 || len(rows)*len(items.keys) > maxProduct {
			return nil
		}
		lengths = append(lengths, list.reads, items.shape)
		elements := f.ofOneType(list, Unknown("factor")).Elements()
		longer := make([][]*Value, 0, len(rows)*len(elements))
		for _, row := range rows {
			for _, element := range elements {
				longer = append(longer, append(slices.Clip(row), element))
			}
		}
		rows = longer
	}
	f.opaque("setproduct", lists...) // the elements of a list may have no type in common
	tuples := make([]*Value, len(rows))
	for i, row := range rows {
		tuples[i] = tupleOf(row)
	}
	return tupleOf(tuples).inForm(Unknown("type list")).alsoReading(lengths...)
}

// concatenate is concat or flatten. The place of an element depends on the lengths of the lists.
func (f *frame) concatenate(name string, arguments []*Value) *Value {
	var entries []entry
	var lengths []*Reads
	isOrdered := true
	var add func(list *Value) bool
	add = func(list *Value) bool {
		if list.trait == unorderedList && name == "flatten" {
			list, isOrdered = list.members(), false
		}
		items, listed := list.listing()
		if !listed || !items.sequence {
			return false
		}
		lengths = append(lengths, list.reads, items.shape)
		for _, e := range items.entries() {
			ty := e.value.constant.Type()
			isLeaf := ty.IsPrimitiveType() || isMapping(ty) || e.value.items != nil && !e.value.items.sequence
			if name == "concat" || isLeaf {
				entries = append(entries, e)
			} else if !add(e.value) {
				return false
			}
		}
		return true
	}
	hasTuple := name == "flatten"
	for _, argument := range arguments {
		if !add(argument) {
			return nil
		}
		hasTuple = hasTuple || argument.isStructural()
	}
	f.see(Union(lengths...))
	result := tuple(entries, nil)
	if !hasTuple { // lists are converted to one type
		return blurred(result, f.opaque(name, arguments...))
	}
	if !isOrdered {
		return inAnyOrder(unorderedList, result.alsoReading(lengths...), f.opaque(name, arguments...))
	}
	return result.alsoReading(lengths...)
}

func (f *frame) keysOrValues(name string, v *Value) *Value {
	items, listed := v.listing()
	if !listed || items.sequence {
		return nil
	}
	f.see(items.shape)
	entries := make([]entry, len(items.keys))
	for i, key := range items.keys {
		if name == "values" {
			entries[i], _ = items.at(key)
		} else {
			entries[i].value = Constant(keyValue(key))
		}
	}
	result := tuple(entries, nil)
	if !v.isStructural() { // a map gives a list
		result = result.inForm(Unknown(name, f.kind(v)))
	}
	return result.alsoReading(v.reads, items.shape)
}
