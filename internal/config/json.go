package config

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/internal/jsonscan"
)

// JSON syntax is turned into native syntax trees, so that one analysis serves
// both. hcl/v2/json cannot do that: it needs a provider's schema to tell a
// dynamic block from an object, and gives no positions to cut blocks by.

// jsonValue keeps order, repeated keys and positions.
type jsonValue struct {
	kind     byte   // the first character
	key      string // within an object
	text     string // a string's content, or another scalar's source
	children []jsonValue
	at       hcl.Range
}

func parseJSON(f *file) (jsonValue, error) {
	s := jsonscan.New(f.src)
	pos, lineStart := hcl.InitialPos, 0
	here := func() hcl.Pos {
		passed := f.src[pos.Byte:max(s.Offset(), pos.Byte)]
		if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
			pos.Line, lineStart = pos.Line+bytes.Count(passed, []byte("\n")), pos.Byte+last+1
		}
		pos.Byte += len(passed)
		pos.Column = pos.Byte - lineStart + 1
		return pos
	}
	var read func(key string) jsonValue
	read = func(key string) jsonValue {
		v := jsonValue{kind: s.Peek(), key: key}
		v.at = hcl.Range{Filename: f.name, Start: here()}
		switch v.kind {
		case '{':
			for key := range s.Object() {
				v.children = append(v.children, read(string(key)))
			}
		case '[':
			for range s.Array() {
				v.children = append(v.children, read(""))
			}
		case '"':
			v.text = s.Text()
		default:
			v.text = string(s.Skip())
		}
		v.at.End = here()
		return v
	}
	if c := s.Peek(); c != '{' && c != '[' {
		s.Fail("an object")
	}
	root := read("")
	s.End()
	if bad, ok := errors.AsType[*jsonscan.SyntaxError](s.Err()); ok {
		code := diag.InvalidConfig
		if bad.TooDeep {
			code = diag.InputTooLarge
		}
		return root, diag.Errorf(code, "the file is not valid JSON: %w", bad).At(diag.Range{File: f.name, Line: bad.Line})
	}
	return root, nil
}

// members returns the properties of an object, or of an array of objects.
func (v jsonValue) members() []jsonValue {
	if v.kind == '{' {
		return v.children
	}
	var all []jsonValue
	for _, element := range v.children {
		all = append(all, element.members()...)
	}
	return all
}

// bodies calls visit for each block that v holds behind that many labels.
func (v jsonValue) bodies(count int, labels []string, visit func(labels []string, body jsonValue)) {
	switch {
	case count > 0:
		for _, member := range v.members() {
			if member.key != jsonComment {
				member.bodies(count-1, append(slices.Clip(labels), member.key), visit)
			}
		}
	case v.kind == '{':
		visit(labels, v)
	default:
		for _, element := range v.children {
			element.bodies(0, labels, visit)
		}
	}
}

const jsonComment = "//"

func (v jsonValue) topLevel(visit func(typ string, labels []string, body jsonValue)) {
	for _, member := range v.members() {
		if member.key != jsonComment {
			member.bodies(blockTypes[member.key].labels, nil, func(labels []string, body jsonValue) { visit(member.key, labels, body) })
		}
	}
}

func jsonBlocks(f *file) (hclsyntax.Blocks, error) {
	root, err := parseJSON(f)
	if err != nil {
		return nil, err
	}
	var c converter
	var blocks hclsyntax.Blocks
	root.topLevel(func(typ string, labels []string, body jsonValue) {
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
		return blockTypes[owner].labels == 2 || owner == "import"
	case "from", "to":
		return owner == "moved" || owner == "removed" || owner == "import"
	}
	return owner == "module" && name == "providers" || owner == "action_trigger" && name == "actions"
}

type converter struct{ err error }

func (c *converter) block(typ string, labels []string, v jsonValue) *hclsyntax.Block {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: v.at}
	hasSchema := typ != "module" && typ != "locals" && typ != "variable" && typ != "output"
	for _, member := range v.children {
		labels, isBlock := nestedBlocks[typ+"."+member.key]
		if hasSchema && !isBlock && member.holdsDynamic() {
			if isBlock = true; member.key == "dynamic" {
				labels = 1
			}
		}
		switch {
		case member.key == jsonComment:
		case isBlock:
			member.bodies(labels, nil, func(labels []string, nested jsonValue) {
				body.Blocks = append(body.Blocks, c.block(member.key, labels, nested))
			})
		default:
			expr := c.expression(member, holdsSyntax(typ, member.key))
			if earlier := body.Attributes[member.key]; earlier != nil { // a repeated nested block
				expr = &hclsyntax.TupleConsExpr{Exprs: []hclsyntax.Expression{earlier.Expr, expr}, SrcRange: member.at}
			}
			body.Attributes[member.key] = &hclsyntax.Attribute{Name: member.key, Expr: expr, SrcRange: member.at, NameRange: member.at}
		}
	}
	return &hclsyntax.Block{Type: typ, Labels: labels, Body: body, TypeRange: v.at, OpenBraceRange: v.at, CloseBraceRange: v.at}
}

func (v jsonValue) holdsDynamic() bool {
	found := false
	if v.key == "dynamic" {
		v.bodies(1, nil, func(_ []string, body jsonValue) {
			found = found || slices.ContainsFunc(body.children, func(m jsonValue) bool { return m.key == "for_each" })
		})
	}
	return found || slices.ContainsFunc(v.children, jsonValue.holdsDynamic)
}

func (c *converter) expression(v jsonValue, syntax bool) hclsyntax.Expression {
	switch v.kind {
	case '{':
		object := &hclsyntax.ObjectConsExpr{SrcRange: v.at}
		for _, member := range v.children {
			if member.key != jsonComment {
				object.Items = append(object.Items, hclsyntax.ObjectConsItem{
					KeyExpr: c.text(member.key, member.at, false), ValueExpr: c.expression(member, syntax),
				})
			}
		}
		return object
	case '[':
		tuple := &hclsyntax.TupleConsExpr{SrcRange: v.at}
		for _, element := range v.children {
			tuple.Exprs = append(tuple.Exprs, c.expression(element, syntax))
		}
		return tuple
	}
	return c.text(v.text, v.at, syntax || v.kind != '"')
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "%{")
}

func (c *converter) text(text string, at hcl.Range, syntax bool) hclsyntax.Expression {
	parse := hclsafe.ParseTemplate
	if syntax && !strings.HasPrefix(text, "${") {
		parse = hclsafe.ParseExpression
	}
	if syntax || isTemplate(text) {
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
