package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// Literal returns the text of a constant string or bool.
func Literal(expr hclsyntax.Expression) (string, bool) {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.Bool && !e.Val.IsNull() {
			return strconv.FormatBool(e.Val.True()), true
		}
		if e.Val.Type() == cty.String && !e.Val.IsNull() {
			return e.Val.AsString(), true
		}
	case *hclsyntax.ParenthesesExpr:
		return Literal(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return Literal(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		var b strings.Builder
		for _, piece := range e.Parts {
			text, ok := Literal(piece)
			if !ok {
				return "", false
			}
			b.WriteString(text)
		}
		return b.String(), true
	}
	return "", false
}

// AddressText returns an address as written, leaving out computed keys, whose
// expressions it also returns. Old configurations quote addresses.
func AddressText(expr hclsyntax.Expression, withKeys bool) (string, []hclsyntax.Expression) {
	var text string
	var computed []hclsyntax.Expression
	var steps hcl.Traversal
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		steps = e.Traversal
	case *hclsyntax.RelativeTraversalExpr:
		text, computed = AddressText(e.Source, withKeys)
		steps = e.Traversal
	case *hclsyntax.IndexExpr:
		text, computed = AddressText(e.Collection, withKeys)
		computed = append(computed, e.Key)
	case *hclsyntax.ObjectConsKeyExpr:
		return AddressText(e.Wrapped, withKeys)
	case *hclsyntax.LiteralValueExpr:
		text = hcl.ExprAsKeyword(e) // the provider called null is parsed as a value
		if text == "" {
			text, _ = Literal(e)
		}
	default:
		text, _ = Literal(expr)
	}
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			text += step.Name
		case hcl.TraverseAttr:
			text += "." + step.Name
		case hcl.TraverseIndex:
			if withKeys {
				text += keyOf(step.Key).String()
			}
		}
	}
	return text, computed
}

func keyOf(v cty.Value) target.Key {
	switch {
	case v.IsNull():
	case v.Type() == cty.String:
		return target.StringKey(v.AsString())
	case v.Type() == cty.Number:
		index, _ := v.AsBigFloat().Int64()
		return target.IntKey(int(index))
	}
	return target.Key{}
}

// AttributeAt returns the name at t[i], whether written .name or ["name"].
func AttributeAt(t hcl.Traversal, i int) string {
	if i < len(t) {
		switch step := t[i].(type) {
		case hcl.TraverseAttr:
			return step.Name
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String && !step.Key.IsNull() {
				return step.Key.AsString()
			}
		}
	}
	return ""
}

// FunctionName returns the name of the function, without the optional namespace of the built-in ones.
func FunctionName(call *hclsyntax.FunctionCallExpr) string {
	return strings.TrimPrefix(call.Name, "core::")
}

// OperatorIndex returns a number for an operator. Digests that are stored have it.
func OperatorIndex(op *hclsyntax.Operation) int { return slices.Index(operators, op) }

var operators = []*hclsyntax.Operation{
	hclsyntax.OpLogicalOr, hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalNot, hclsyntax.OpEqual, hclsyntax.OpNotEqual,
	hclsyntax.OpGreaterThan, hclsyntax.OpGreaterThanOrEqual, hclsyntax.OpLessThan, hclsyntax.OpLessThanOrEqual,
	hclsyntax.OpAdd, hclsyntax.OpSubtract, hclsyntax.OpMultiply, hclsyntax.OpDivide, hclsyntax.OpModulo, hclsyntax.OpNegate,
}

// IsContentFunction reports whether a function reads the file that its first argument names.
func IsContentFunction(name string) bool { return slices.Contains(contentFunctions, name) }

var contentFunctions = []string{
	"file", "fileexists", "filebase64", "filebase64sha256", "filebase64sha512",
	"filemd5", "filesha1", "filesha256", "filesha512", "templatefile",
}
