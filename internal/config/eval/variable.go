package eval

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Assignment is the value that is given for a root variable.
type Assignment struct {
	// Expr comes from the variable file File. If it is nil, Text comes from -var
	// or the environment, and the variable's type says whether it is a string or an expression.
	Expr hclsyntax.Expression
	File string
	Text string
}

// ReadAssignments parses a variable file in either syntax.
func ReadAssignments(name string, src []byte) (map[string]Assignment, error) {
	assignments := map[string]Assignment{}
	if !strings.HasSuffix(name, ".json") {
		body, err := hclsafe.Parse(src, name)
		if err != nil {
			return nil, err
		}
		for variable, attribute := range body.Attributes {
			assignments[variable] = Assignment{Expr: attribute.Expr, File: name}
		}
		return assignments, nil
	}
	document, ok := DecodeJSON(src)
	if !ok || document.IsNull() || !document.Type().IsObjectType() {
		return nil, errNotAnObject(name)
	}
	for variable, v := range document.AsValueMap() {
		assignments[variable] = Assignment{Expr: literal(v), File: name}
	}
	return assignments, nil
}

func errNotAnObject(name string) error {
	return diag.Errorf(diag.InvalidConfig, "the variable file is not a JSON object").At(diag.Range{File: name})
}

// DecodeJSON is the engines' jsondecode.
func DecodeJSON(src []byte) (cty.Value, bool) {
	v, ok := invoke(functions["jsondecode"], []cty.Value{cty.StringVal(string(src))})
	return v, ok && v.IsKnown()
}

// constraint is a variable's type.
type constraint struct {
	ty       cty.Type
	defaults *typeexpr.Defaults
	// signature stands for the whole declaration of the type in a digest.
	signature *Value
}

// constraintOf returns nil for a type that cannot be read.
func (f *frame) constraintOf(body *hclsyntax.Body) *constraint {
	c, found := f.typed[body]
	if found {
		return c
	}
	c = &constraint{ty: cty.DynamicPseudoType}
	if declared := body.Attributes["type"]; declared != nil {
		ty, defaults, problems := typeexpr.TypeConstraintWithDefaults(declared.Expr)
		c = &constraint{ty: ty, defaults: defaults, signature: f.evaluate(declared.Expr)}
		switch keyword := hcl.ExprAsKeyword(declared.Expr); {
		case keyword == "list":
			c.ty = cty.List(cty.DynamicPseudoType)
		case keyword == "map":
			c.ty = cty.Map(cty.DynamicPseudoType)
		case problems.HasErrors():
			c = nil
		}
	}
	f.typed[body] = c
	return c
}

// variable evaluates a variable. An argument is evaluated in the calling module.
func (s *Scope) variable(name string, body *hclsyntax.Body) *Result {
	caller := s
	if s.call != nil {
		caller = s.call.scope
	}
	return caller.run(s.each, body.Range(), func(f *frame) *Value {
		c := f.constraintOf(body)
		v := s.given(f, name, body)
		if fallback := body.Attributes["default"]; fallback != nil {
			v = f.orDefault(v, f.evaluate(fallback.Expr), body)
		}
		if v == nil {
			return unknown("var." + name)
		}
		if c == nil {
			return f.opaque("a variable whose type cannot be read", v).with(volatile)
		}
		return f.concealed(f.converted(v, *c), body)
	})
}

// given returns what is passed for a variable, or nil.
func (s *Scope) given(f *frame, name string, body *hclsyntax.Body) *Value {
	if s.call != nil {
		if argument := s.call.argumentFor(name); argument != nil {
			return f.evaluate(argument.Expr)
		}
		return nil
	}
	assignment, assigned := s.inputs.Variables[name]
	switch c := f.constraintOf(body); {
	case !assigned:
		return nil
	case assignment.Expr != nil:
		f.files = append(f.files, assignment.File)
		return f.evaluate(assignment.Expr)
	case body.Attributes["type"] == nil || c == nil || c.ty.IsPrimitiveType():
		return text(assignment.Text)
	}
	expr, err := hclsafe.ParseExpression([]byte(assignment.Text), "", hcl.InitialPos)
	if err != nil || len(expr.Variables()) > 0 {
		return failure("var." + name)
	}
	return f.evaluate(expr)
}

// argumentFor returns what a module call passes for a variable. A block
// named _ holds the arguments that are named like meta-arguments.
func (b *Block) argumentFor(name string) *hclsyntax.Attribute {
	for _, nested := range slices.Backward(b.body().Blocks) {
		if escaped := nested.Body.Attributes[name]; nested.Type == "_" && escaped != nil {
			return escaped
		}
	}
	switch name {
	case "source", "version", "count", "for_each", "depends_on", "providers":
		return nil
	}
	return b.body().Attributes[name]
}

func (f *frame) orDefault(v, fallback *Value, body *hclsyntax.Body) *Value {
	if v == nil {
		return fallback
	}
	if setting := body.Attributes["nullable"]; setting != nil {
		if nullable, _ := toBool(f.evaluate(setting.Expr)); !nullable {
			return f.unlessNull(v, fallback)
		}
	}
	return v
}

func (f *frame) unlessNull(v, fallback *Value) *Value {
	switch {
	case v.isNull():
		return fallback.alsoReading(v.reads)
	case v.isKnown() || v.items != nil:
		return v
	}
	return f.opaque("unless null", v, fallback)
}

// validated adds what a variable's validations read, since the engine cannot use it without them.
func (s *Scope) validated(result *Result, body *hclsyntax.Body) *Result {
	if len(body.Blocks) == 0 {
		return result
	}
	checked := s.run(nil, body.Range(), func(f *frame) *Value { return result.Value.alsoReading(f.conditions(body)) })
	return &Result{Value: checked.Value, Needs: Union(result.Needs, checked.Needs), Sees: Union(result.Sees, checked.Sees), Files: result.Files}
}

// converted converts a value to a variable's type, element by element where the type allows that.
func (f *frame) converted(v *Value, c constraint) *Value {
	if c.ty == cty.DynamicPseudoType || v.failed {
		return v
	}
	if v.isKnown() {
		return f.convertedConstant(v, c)
	}
	items, listed := v.listing()
	fits := listed && (items.sequence && c.ty.IsListType() || !items.sequence && isMapping(c.ty))
	switch {
	case !fits && c.ty.IsPrimitiveType():
		return f.opaque("convert", v, text(c.ty.FriendlyName())).as(c.ty)
	case !fits:
		return f.opaque("convert", v, c.signature)
	case c.ty.IsObjectType():
		return f.convertedObject(v, c)
	case c.ty.HasDynamicTypes():
		return blurred(v, f.opaque("convert", v, c.signature))
	}
	inner := c.inner("", c.ty.ElementType())
	return items.mapped(func(e entry) *Value { return f.converted(e.value, inner) }).alsoReading(v.reads)
}

func (c constraint) inner(name string, ty cty.Type) constraint {
	inner := constraint{ty: ty, signature: unknown(strconv.Quote(name), c.signature)}
	if c.defaults != nil {
		inner.defaults = c.defaults.Children[name]
	}
	return inner
}

func (f *frame) convertedConstant(v *Value, c constraint) *Value {
	return f.compute("convert", cty.DynamicPseudoType, []*Value{v}, func(values []cty.Value) (cty.Value, bool) {
		given := values[0]
		if c.defaults != nil && !given.IsNull() {
			given = c.defaults.Apply(given)
		}
		result, err := convert.Convert(given, c.ty)
		return result, err == nil
	})
}

func (f *frame) convertedObject(v *Value, c constraint) *Value {
	byKey := map[target.Key]entry{}
	for name, ty := range c.ty.AttributeTypes() {
		key := target.StringKey(name)
		attribute := f.element(v, key)
		if attribute.failed {
			attribute = known(cty.NullVal(cty.DynamicPseudoType)).alsoReading(attribute.reads)
		}
		if c.defaults != nil {
			if fallback, has := c.defaults.DefaultValues[name]; has {
				attribute = f.unlessNull(attribute, known(fallback))
			}
		}
		byKey[key] = entry{key: key, value: f.converted(attribute, c.inner(name, ty))}
	}
	return object(byKey, nil)
}
