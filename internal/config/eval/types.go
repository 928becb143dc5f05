package eval

// A map or a list holds elements of one type, so the engines convert each element to the type that all have in common. In
//
//	for_each = var.create ? { a = { port = 80, vpc = aws_vpc.main.id }, b = { port = 81, vpc = aws_vpc.main.id } } : {}
//
// the entry a would change if the port of b became a string, but not if it became 82. So an element depends on the
// types of the others, and on their values only where the type cannot be told without them.

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// exactType returns the type that the engines give the value or, if it fails, what they put in its place.
func (v *Value) exactType() (cty.Type, bool) {
	ty := v.constant.Type()
	return ty, v.isKnown() || ty.IsPrimitiveType() || v.failed && v.typed
}

// kind stands for what makes a collection a list or a tuple, or a map or an object.
func (e *evaluator) kind(v *Value) *Value {
	ty := v.constant.Type()
	switch {
	case !v.isKnown() && v.items != nil:
		return e.kindOfItems(v.items)
	case !v.isKnown():
		return v
	case ty.IsCollectionType() || v.isNull():
		return e.label("type " + typeText(ty))
	}
	return e.label("type " + kindOf(ty))
}

func (e *evaluator) kindOfItems(c *collection) *Value {
	switch {
	case c.form != nil:
		return c.form
	case c.sequence:
		return e.label("type tuple")
	}
	return e.label("type object")
}

// isStructural reports whether the value is sure to be a tuple or an object.
func (v *Value) isStructural() bool {
	if v.isKnown() {
		return v.constant.Type().IsTupleType() || v.constant.Type().IsObjectType()
	}
	return v.items != nil && v.items.form == nil
}

// identifier returns the resource and the attribute, if the value is the id or the arn of an instance.
func (v *Value) identifier() (*Block, string) {
	if v.operation != indexing || v.operands[0].instance == nil {
		return nil, ""
	}
	if name, _ := toName(v.operands[1]); name == "id" || name == "arn" {
		return v.operands[0].instance.block, name
	}
	return nil, ""
}

// typeOf returns an unknown that stands for the type of a value, and reads what may change that.
func (e *evaluator) typeOf(v *Value) *Value {
	if ty, exact := v.exactType(); exact {
		return e.label("type " + typeText(ty))
	}
	if block, name := v.identifier(); block != nil { // other attributes may take any type, as the output of a terraform_data does
		return Unknown("type of an attribute", block.schema(), e.key(target.StringKey(name)))
	}
	if v.items == nil || v.items.open || v.items.summary != nil {
		return v
	}
	parts := append(make([]*Value, 0, 1+2*len(v.items.keys)), e.kind(v))
	for _, element := range v.items.entries() {
		parts = append(parts, e.key(element.key), e.typeOf(element.value))
	}
	return Unknown("type of a collection", parts...).alsoReading(v.items.shape)
}

// ofOneType returns the elements of v as the engines convert them, for a map or a list of any type. Its keys must be known.
func (f *frame) ofOneType(v, conversion *Value) *Value {
	items, _ := v.listing()
	types := make([]*Value, len(items.keys))
	for i, e := range items.entries() {
		types[i] = f.typeOf(e.value)
	}
	distinct := f.distinct(types)
	common := Unknown("common type", append([]*Value{conversion, f.kind(v)}, distinct...)...).alsoReading(readsOf(types), items.shape)
	return items.mapped(common, func(e entry) *Value {
		if len(distinct) == 1 {
			return e.value
		}
		return Unknown("convert", e.value, common)
	}).alsoReading(v.reads)
}

// distinct returns one value for each digest, in the order of those.
func (f *frame) distinct(values []*Value) []*Value {
	bySum := map[Sum]*Value{}
	for _, v := range values {
		bySum[f.digestOf(v).Sum] = v
	}
	found := make([]*Value, 0, len(bySum))
	for _, sum := range slices.SortedFunc(maps.Keys(bySum), Sum.compare) {
		found = append(found, bySum[sum])
	}
	return found
}

// blurred returns the keys of v, with elements that each depend on all of whole.
// That is what is left of a conversion in which any element may change any other.
func blurred(v, whole *Value) *Value {
	items, listed := v.listing()
	if !listed {
		return whole
	}
	element := func(e entry) *Value { return Unknown("converted element", Constant(keyValue(e.key)), whole) }
	return items.mapped(whole, element).alsoReading(whole.Reads())
}
