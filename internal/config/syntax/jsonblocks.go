package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

func jsonBlocks(f *File) (hclsyntax.Blocks, error) {
	root, err := ParseJSON(f)
	if err != nil {
		return nil, err
	}
	var c converter
	var blocks hclsyntax.Blocks
	root.TopLevel(func(typ string, labels []string, body JSONValue) {
		blocks = append(blocks, c.block(typ, labels, body))
	})
	return blocks, c.err
}

// nestedBlocks gives, for "owner.name", the labels of the nested blocks that matter here.
var nestedBlocks = map[string]int{
	"resource.lifecycle": 0, "data.lifecycle": 0, "ephemeral.lifecycle": 0, "module.lifecycle": 0, "removed.lifecycle": 0,
	"module._": 0, "lifecycle.action_trigger": 0, "variable.validation": 0, "check.data": 2, "dynamic.content": 0,
	"terraform.required_providers": 0, "terraform.backend": 1, "terraform.cloud": 0, "terraform.encryption": 0,
	"terraform.provider_meta": 1, "terraform.state_store": 1,
}

// holdsSyntax reports whether the argument's strings are expressions, not templates.
func holdsSyntax(owner, name string) bool {
	switch name {
	case "depends_on", "replace_triggered_by":
		return owner != "locals"
	case "provider":
		return blockTypes[owner].Labels == 2 || owner == "import"
	case "from", "to":
		return owner == "moved" || owner == "removed" || owner == "import"
	}
	return owner == "module" && name == "providers" || owner == "action_trigger" && name == "actions"
}

type converter struct{ err error }

func (c *converter) block(typ string, labels []string, v JSONValue) *hclsyntax.Block {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: v.At}
	hasSchema := typ != "module" && typ != "locals" && typ != "variable" && typ != "output"
	for _, member := range v.Children {
		labels, isBlock := nestedBlocks[typ+"."+member.Key]
		if hasSchema && !isBlock && member.holdsDynamic() {
			if isBlock = true; member.Key == "dynamic" {
				labels = 1
			}
		}
		switch {
		case member.Key == JSONComment:
		case isBlock:
			member.bodies(labels, nil, func(labels []string, nested JSONValue) {
				body.Blocks = append(body.Blocks, c.block(member.Key, labels, nested))
			})
		default:
			expr := c.expression(member, holdsSyntax(typ, member.Key))
			if earlier := body.Attributes[member.Key]; earlier != nil { // a repeated nested block
				expr = &hclsyntax.TupleConsExpr{Exprs: []hclsyntax.Expression{earlier.Expr, expr}, SrcRange: member.At}
			}
			body.Attributes[member.Key] = &hclsyntax.Attribute{Name: member.Key, Expr: expr, SrcRange: member.At, NameRange: member.At}
		}
	}
	return &hclsyntax.Block{Type: typ, Labels: labels, Body: body, TypeRange: v.At, OpenBraceRange: v.At, CloseBraceRange: v.At}
}

func (c *converter) expression(v JSONValue, syntax bool) hclsyntax.Expression {
	switch v.Kind {
	case '{':
		object := &hclsyntax.ObjectConsExpr{SrcRange: v.At}
		for _, member := range v.Children {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: c.text(member.Key, member.At, false), ValueExpr: c.expression(member, syntax),
			})
		}
		return object
	case '[':
		tuple := &hclsyntax.TupleConsExpr{SrcRange: v.At}
		for _, element := range v.Children {
			tuple.Exprs = append(tuple.Exprs, c.expression(element, syntax))
		}
		return tuple
	}
	return c.text(v.Text, v.At, syntax || v.Kind != '"')
}

func (c *converter) text(text string, at hcl.Range, syntax bool) hclsyntax.Expression {
	parse := hclsafe.ParseTemplate
	if syntax && !strings.HasPrefix(text, "${") {
		parse = hclsafe.ParseExpression
	}
	if syntax || IsTemplate(text) {
		expr, err := parse([]byte(text), at.Filename, at.Start)
		if wrap, ok := expr.(*hclsyntax.TemplateWrapExpr); ok {
			expr = wrap.Wrapped
		}
		if err == nil {
			return expr
		}
		// Some strings, such as defaults, are not templates; the engine judges the rest.
		if errors.Is(err, diag.InputTooLarge) {
			c.err = err
		}
	}
	content := &hclsyntax.LiteralValueExpr{Val: cty.StringVal(text), SrcRange: at}
	return &hclsyntax.TemplateExpr{Parts: []hclsyntax.Expression{content}, SrcRange: at}
}

func (v JSONValue) holdsDynamic() bool {
	found := false
	if v.Key == "dynamic" {
		v.bodies(1, nil, func(_ []string, body JSONValue) {
			found = found || slices.ContainsFunc(body.Children, func(m JSONValue) bool { return m.Key == "for_each" })
		})
	}
	return found || slices.ContainsFunc(v.Children, JSONValue.holdsDynamic)
}

// IsTemplate reports whether text holds an interpolation or a directive.
func IsTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "%{")
}
