package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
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
	if !(&syntax.File{Name: name, Src: src}).HoldsJSONValues() {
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
		return nil, diag.Errorf(diag.InvalidConfig, "the variable file is not a JSON object").At(diag.Range{File: name})
	}
	for variable, v := range document.AsValueMap() {
		assignments[variable] = Assignment{Expr: literal(v), File: name}
	}
	return assignments, nil
}

// DecodeJSON is the engines' jsondecode.
func DecodeJSON(src []byte) (cty.Value, bool) {
	v, ok := invoke(functions["jsondecode"], []cty.Value{cty.StringVal(string(src))})
	return v, ok && v.IsKnown()
}

// variable evaluates a variable. An argument is evaluated in the calling module.
func (s *Scope) variable(name string, body *hclsyntax.Body) *Result {
	caller := s
	if s.call != nil {
		caller = s.call.scope
	}
	return caller.run(s.each, body.Range(), func(f *frame) *Value {
		v, fallback := s.given(f, name, body), body.Attributes["default"]
		switch {
		case v == nil && fallback == nil:
			return f.concealed(f.ofDeclaredType(Unknown("var."+name), body), body)
		case v == nil:
			v = f.declaredDefault(body)
		}
		v = f.ofDeclaredType(v, body)
		if fallback != nil && !f.isNullable(body) {
			v = f.unlessNull(v, f.declaredDefault(body))
		}
		return f.concealed(v, body)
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
		return Failure("var." + name)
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

func (f *frame) isNullable(body *hclsyntax.Body) bool {
	setting := body.Attributes["nullable"]
	if setting == nil {
		return true
	}
	nullable, _ := f.evaluate(setting.Expr).Truth()
	return nullable
}

// declaredDefault returns the default as the engines hold it. They convert it when they load
// it and again before they use it, which can matter where the type leaves a part open.
func (f *frame) declaredDefault(body *hclsyntax.Body) *Value {
	v := f.evaluate(body.Attributes["default"].Expr)
	if body.Attributes[firstType] == nil { // an overridden default has had the first conversion
		v = f.ofDeclaredType(v, body)
	}
	if c := f.constraintOf(body); c != nil && c.ty.HasDynamicTypes() {
		v = f.converted(v, constraint{ty: c.ty, signature: c.signature})
	}
	return v
}

func (f *frame) unlessNull(v, fallback *Value) *Value {
	switch {
	case v.isNull():
		return fallback.alsoReading(v.ownReads())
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
