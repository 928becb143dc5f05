package eval

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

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
	hasItems := false
	for _, argument := range arguments {
		hasItems = hasItems || argument.items != nil
	}
	if !hasItems {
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
	case len(arguments) != 1:
		return nil
	case name == "keys", name == "values":
		return f.keysOrValues(name, arguments[0])
	case name == "tomap", name == "tolist":
		return blurred(arguments[0], f.opaque(name, arguments[0]))
	case name == "toset":
		return f.setOfNames(arguments[0])
	}
	return nil
}

// setOfNames is toset for a list of known strings whose own type is not known, such as the keys of a block.
func (f *frame) setOfNames(list *Value) *Value {
	items, listed := list.listing()
	if !listed || !items.sequence || len(items.keys) == 0 {
		return nil
	}
	var names []cty.Value
	for _, e := range items.entries() {
		if !e.value.isKnown() || e.value.constant.Type() != cty.String {
			return nil
		}
		names = append(names, e.value.constant)
	}
	f.see(items.allReads())
	return derived(cty.SetVal(names), []*Value{list})
}

func (f *frame) length(v *Value) *Value {
	ty := v.constant.Type()
	switch {
	case v.items != nil && !v.items.open:
		f.see(v.items.shape)
		return known(cty.NumberIntVal(int64(len(v.items.keys)))).alsoReading(v.reads, v.items.shape)
	case !v.isKnown():
		return f.opaque("length", v).as(cty.Number)
	case !v.isNull() && (isSequence(ty) || isMapping(ty) || ty.IsSetType()):
		return known(cty.NumberIntVal(int64(v.constant.LengthInt()))).alsoReading(v.reads)
	case ty == cty.String:
		return f.compute("length", cty.Number, []*Value{v}, func(values []cty.Value) (cty.Value, bool) { return invoke(stringLength, values) })
	}
	return failure("length", v)
}

// lookup reads the whole map: the engines give an unknown if any element of it is one.
func (f *frame) lookup(arguments []*Value, e *hclsyntax.FunctionCallExpr) *Value {
	from, ty := arguments[0], arguments[0].constant.Type()
	key, keyKnown := toKey(arguments[1], false)
	isMap := from.items != nil && !from.items.sequence && !from.items.open || from.isKnown() && !from.isNull() && isMapping(ty)
	if !keyKnown || !isMap {
		return f.opaque("lookup", arguments...)
	}
	f.seeAll(arguments)
	f.forgiven++
	result := f.index(from, known(keyValue(key)), e.Range())
	f.forgiven--
	if result.failed && len(arguments) == 3 {
		result = arguments[2]
		if !ty.IsObjectType() { // a map converts the default to the type of its elements
			result = f.defaultFor(from, result)
		}
	}
	return result.alsoReading(readsOf(arguments))
}

func (f *frame) defaultFor(from, fallback *Value) *Value {
	if from.isKnown() && fallback.isKnown() {
		converted, err := convert.Convert(fallback.constant, from.constant.Type().ElementType())
		if err == nil {
			return fallback.part(converted)
		}
	}
	if fallback.isNull() || fallback.constant.Type() == cty.String {
		return fallback
	}
	return f.opaque("default", from, fallback)
}

// elementOf is the element function. An index that wraps round depends on the list's length.
func (f *frame) elementOf(list, index *Value, e *hclsyntax.FunctionCallExpr) *Value {
	if !index.isKnown() {
		result := f.opaque("element", list, index)
		result.reads = Union(list.Reads().forUnknownKey(e.Range()), index.Reads())
		return result
	}
	key, valid := toKey(index, true)
	items := list.items
	if !valid || items == nil || items.open || !items.sequence {
		return nil
	}
	if len(items.keys) == 0 {
		f.see(items.shape)
		return failure("element", list, index)
	}
	i, _ := key.AsInt()
	result := f.element(list, target.IntKey(i%len(items.keys))).alsoReading(index.reads)
	if i < len(items.keys) {
		return result
	}
	f.see(items.shape)
	return result.alsoReading(items.shape)
}

func (f *frame) merge(arguments []*Value) *Value {
	byKey := map[target.Key]entry{}
	var laterShapes, always *Reads // an element counts only while no later map has its key
	for i := len(arguments) - 1; i >= 0; i-- {
		always = Union(always, arguments[i].reads)
		if arguments[i].isNull() {
			continue
		}
		items, listed := arguments[i].listing()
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
	return untyped(object(byKey, laterShapes)).alsoReading(always)
}

// untyped returns the same elements, without the claim that they form a tuple or an object.
func untyped(v *Value) *Value {
	items, listed := v.listing()
	if !listed || !v.isKnown() {
		return v
	}
	return &Value{constant: cty.DynamicVal, items: items}
}

// concatenate is concat or flatten. The place of an element depends on the lengths of the lists.
func (f *frame) concatenate(name string, arguments []*Value) *Value {
	var entries []entry
	var lengths []*Reads
	var add func(list *Value) bool
	add = func(list *Value) bool {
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
		hasTuple = hasTuple || argument.constant.Type().IsTupleType()
	}
	f.see(Union(lengths...))
	result := untyped(tuple(entries, nil))
	if !hasTuple { // lists are converted to one type
		return blurred(result, f.opaque(name, arguments...))
	}
	return result.alsoReading(lengths...)
}

func (f *frame) keysOrValues(name string, v *Value) *Value {
	items, listed := v.listing()
	if !listed || items.sequence {
		return nil
	}
	f.see(items.shape)
	if name == "values" {
		return untyped(tuple(items.entries(), nil)).alsoReading(v.reads, items.shape)
	}
	keys := make([]*Value, len(items.keys))
	for i, key := range items.keys {
		keys[i] = known(keyValue(key))
	}
	return untyped(tupleOf(keys)).alsoReading(v.reads, items.shape)
}
