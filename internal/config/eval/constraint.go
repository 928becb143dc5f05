package eval

// A variable or an output converts its value to its type, after it has filled in the optional attributes. With
//
//	type = map(object({ zone = optional(string, "a"), vpc = string }))
//
// the value { web = { vpc = aws_vpc.main.id } } keeps its key, and its zone is known to be "a", though its vpc is unknown.

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfclosure/tfclosure/target"
)

// constraint is the type of a variable or an output.
type constraint struct {
	ty       cty.Type
	defaults *typeexpr.Defaults
	// mismatched says that the defaults are those of another type.
	mismatched bool
	// signature stands for the whole declaration of the type in a digest.
	signature *Value
}

func readConstraint(declared *hclsyntax.Attribute) (constraint, bool) {
	if declared == nil {
		return constraint{ty: cty.DynamicPseudoType}, true
	}
	switch hcl.ExprAsKeyword(declared.Expr) {
	case "list":
		return constraint{ty: cty.List(cty.DynamicPseudoType)}, true
	case "map":
		return constraint{ty: cty.Map(cty.DynamicPseudoType)}, true
	}
	ty, defaults, problems := typeexpr.TypeConstraintWithDefaults(declared.Expr)
	return constraint{ty: ty, defaults: defaults}, !problems.HasErrors()
}

func (c constraint) apply(v cty.Value) (cty.Value, bool) {
	if c.defaults != nil && !v.IsNull() {
		v = c.defaults.Apply(v)
	}
	result, err := convert.Convert(v, c.ty)
	return result, err == nil
}

// firstType names the type of an overridden variable's first declaration. No argument can have that name.
const firstType = "first type"

// OverrideVariable completes the merged body of a variable from its declarations, the first one first. The engines keep
// the optional() defaults of the first type, and convert the default to each type in turn.
func OverrideVariable(merged *hclsyntax.Body, declarations []*hclsyntax.Body) {
	first := declarations[0].Attributes["type"]
	if first == nil {
		first = &hclsyntax.Attribute{Expr: &hclsyntax.ScopeTraversalExpr{Traversal: hcl.Traversal{hcl.TraverseRoot{Name: "any"}}}}
	}
	merged.Attributes[firstType] = first
	if fallback := merged.Attributes["default"]; fallback != nil {
		converted := *fallback
		converted.Expr = &hclsyntax.ExprSyntaxError{SrcRange: fallback.SrcRange}
		if v, ok := overriddenDefault(declarations); ok {
			converted.Expr = &hclsyntax.LiteralValueExpr{Val: v, SrcRange: fallback.SrcRange}
		}
		merged.Attributes["default"] = &converted
	}
}

func overriddenDefault(declarations []*hclsyntax.Body) (v cty.Value, ok bool) {
	defer func() { ok = recover() == nil && ok }() // cty panics on some values that no sound configuration has
	current, isSet := constraint{ty: cty.DynamicPseudoType}, false
	for _, body := range declarations {
		own, ok := readConstraint(body.Attributes["type"])
		if body.Attributes["type"] != nil {
			current.ty = own.ty
		}
		if fallback := body.Attributes["default"]; ok && fallback != nil {
			if v, ok = byHCL(fallback.Expr); ok {
				v, ok = own.apply(v)
			}
			isSet = true
		}
		if ok && isSet {
			v, ok = current.apply(v)
		}
		if !ok {
			return cty.NilVal, false
		}
	}
	return v, v.IsWhollyKnown()
}

// constraintOf returns nil for a type that cannot be read.
func (f *frame) constraintOf(body *hclsyntax.Body) *constraint {
	return f.typed.Get(body, func() *constraint {
		declared := body.Attributes["type"]
		c, ok := readConstraint(declared)
		if declared != nil {
			c.signature = f.evaluate(declared.Expr)
		}
		if first := body.Attributes[firstType]; first != nil && declared != nil && first != declared {
			kept, readable := readConstraint(first)
			c.defaults, c.mismatched, ok = kept.defaults, kept.defaults != nil, ok && readable
			c.signature = Unknown("overridden type", c.signature, f.evaluate(first.Expr))
		}
		if !ok {
			return nil
		}
		return &c
	})
}

// ofDeclaredType converts the value of a variable or an output.
func (f *frame) ofDeclaredType(v *Value, body *hclsyntax.Body) *Value {
	if body.Attributes["type"] == nil {
		return v
	}
	c := f.constraintOf(body)
	if c == nil {
		return f.opaque("a type that cannot be read", v).with(volatile)
	}
	return f.converted(v, *c)
}

// converted converts a value element by element, where the type allows that.
func (f *frame) converted(v *Value, c constraint) *Value {
	if c.ty == cty.DynamicPseudoType && !c.mismatched || v.failed {
		return v
	}
	if v.isKnown() {
		return f.compute("convert", cty.DynamicPseudoType, []*Value{v}, func(values []cty.Value) (cty.Value, bool) {
			return c.apply(values[0])
		}).unlessKnown(c.signature)
	}
	if c.ty.IsSetType() && !c.ty.ElementType().IsPrimitiveType() && !c.ty.HasDynamicTypes() && !c.mismatched && !v.isNull() {
		return f.convertedSet(v, c)
	}
	items, listed := v.listing()
	fits := listed && !c.mismatched && (items.sequence && c.ty.IsListType() || !items.sequence && isMapping(c.ty))
	switch {
	case v.isNull() && c.ty.IsPrimitiveType():
		return Constant(cty.NullVal(c.ty)).alsoReading(v.ownReads())
	case v.isNull():
		return f.opaque("convert", v, c.signature).with(null)
	case !fits && c.ty.IsPrimitiveType():
		return f.opaque("convert", v, text(c.ty.FriendlyName())).as(c.ty)
	case !fits:
		return f.opaque("convert", v, c.signature)
	case c.ty.IsObjectType():
		return f.convertedObject(v, c)
	case c.ty.ElementType() == cty.DynamicPseudoType:
		f.seeAll(v)
		return f.ofOneType(v, c.signature)
	case c.ty.HasDynamicTypes():
		return blurred(v, f.opaque("convert", v, c.signature))
	}
	inner := c.inner("", c.ty.ElementType())
	form := Unknown("type " + typeText(c.ty.WithoutOptionalAttributesDeep()))
	return items.mapped(form, func(e entry) *Value { return f.converted(e.value, inner) }).alsoReading(v.reads)
}

func (c constraint) inner(name string, ty cty.Type) constraint {
	inner := constraint{ty: ty, signature: Unknown(strconv.Quote(name), c.signature)}
	if c.defaults != nil {
		inner.defaults = c.defaults.Children[name]
	}
	return inner
}

func (f *frame) convertedSet(v *Value, c constraint) *Value {
	whole, list := f.opaque("convert", v, c.signature), v.members()
	items, listed := list.listing()
	if !listed || !items.sequence {
		return whole
	}
	inner := c.inner("", c.ty.ElementType())
	return f.setOf(items.mapped(nil, func(e entry) *Value { return f.converted(e.value, inner) }).alsoReading(list.reads), whole)
}

func (f *frame) convertedObject(v *Value, c constraint) *Value {
	fields := map[string]*Value{}
	for _, name := range slices.Sorted(maps.Keys(c.ty.AttributeTypes())) {
		attribute := f.element(v, target.StringKey(name))
		if attribute.failed && !c.ty.AttributeOptional(name) {
			return Failure("convert", v, c.signature)
		}
		if attribute.failed {
			attribute = Constant(cty.NullVal(cty.DynamicPseudoType)).alsoReading(attribute.reads)
		}
		if c.defaults != nil {
			if fallback, has := c.defaults.DefaultValues[name]; has {
				attribute = f.unlessNull(attribute, Constant(fallback))
			}
		}
		fields[name] = f.converted(attribute, c.inner(name, c.ty.AttributeType(name)))
	}
	return Object(fields)
}
