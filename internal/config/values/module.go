package values

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// module implements eval.Module.
type module struct {
	call *config.Call
	*parser
}

func (m module) Dir() string { return m.call.Record.Dir }

func (m module) Child(name string) eval.Module {
	child := m.call.Children[name]
	if child == nil || child.Record.Dir == "" || m.isHidden != nil && m.isHidden(child) {
		return nil
	}
	return module{call: child, parser: m.parser}
}

func (m module) Outputs() []string { return m.call.Module.Names(target.Output) }

func (m module) Body(kind target.Kind, name string) *hclsyntax.Body {
	declared := m.call.Module.Lookup(kind, name)
	if declared == nil {
		return nil
	}
	return m.bodies.Get(declared, func() *hclsyntax.Body {
		body := m.bodyAt(declared, declared.Origin)
		declarations := []*hclsyntax.Body{body}
		for _, origin := range declared.Overrides {
			override := m.bodyAt(declared, origin)
			body, declarations = overridden(body, override), append(declarations, override)
		}
		if kind == target.Variable && len(declarations) > 1 {
			eval.OverrideVariable(body, declarations)
		}
		return body
	})
}

// Head answers from the summary where it can.
func (m module) Head(kind target.Kind, name string) *hclsyntax.Body {
	declared := m.call.Module.Lookup(kind, name)
	if declared == nil {
		return nil
	}
	const bits = 20 // a count that the evaluator may refuse needs its place in the file
	if count, err := strconv.ParseUint(declared.Text("count"), 10, bits); err == nil {
		argument := &hclsyntax.Attribute{Name: "count", Expr: &hclsyntax.LiteralValueExpr{Val: cty.NumberUIntVal(count)}}
		return &hclsyntax.Body{Attributes: hclsyntax.Attributes{argument.Name: argument}}
	}
	if declared.Part("count") == nil && declared.Part("for_each") == nil && declared.Part("lifecycle.enabled") == nil {
		return emptyBody
	}
	return m.Body(kind, name)
}

var emptyBody = &hclsyntax.Body{}

// parser parses blocks again, since a tree keeps only their summaries.
type parser struct {
	bodies   eval.Memo[*config.Block, *hclsyntax.Body]
	blocks   eval.Memo[firstByte, *hclsyntax.Block]
	isHidden func(*config.Call) bool
}

type firstByte struct {
	file   *syntax.File
	offset int
}

func (p *parser) blockAt(origin config.Origin) *hclsyntax.Block {
	wanted := firstByte{origin.File, int(origin.Top.Start)}
	if p.blocks[wanted] == nil {
		for _, block := range origin.Parse() {
			p.blocks.Set(firstByte{origin.File, block.Range().Start.Byte}, block)
		}
	}
	return p.blocks[wanted]
}

func (p *parser) bodyAt(declared *config.Block, origin config.Origin) *hclsyntax.Body {
	block := p.blockAt(origin)
	switch {
	case block == nil:
		return valueBody(&hclsyntax.Attribute{Expr: unreadable()})
	case declared.Kind == target.Local:
		return valueBody(block.Body.Attributes[declared.Name])
	case (declared.Kind == target.Variable || declared.Kind == target.Output) && origin.File.IsJSON():
		return jsonDeclaration(block.Body, origin.File)
	}
	if declared.InCheck {
		for _, nested := range block.Body.Blocks {
			if nested.Type == "data" {
				return nested.Body
			}
		}
	}
	return block.Body
}

func valueBody(attribute *hclsyntax.Attribute) *hclsyntax.Body {
	value := *attribute
	value.Name = "value"
	return &hclsyntax.Body{Attributes: hclsyntax.Attributes{value.Name: &value}, SrcRange: value.SrcRange}
}

// unreadable is an expression that the evaluator gives up on.
func unreadable() hclsyntax.Expression { return &hclsyntax.ExprSyntaxError{} }

// jsonDeclaration reads a variable or an output as JSON syntax means it: the type is an expression in a string, and the default holds no templates.
func jsonDeclaration(body *hclsyntax.Body, file *syntax.File) *hclsyntax.Body {
	read := &hclsyntax.Body{Attributes: maps.Clone(body.Attributes), Blocks: body.Blocks, SrcRange: body.SrcRange}
	replace := func(attribute *hclsyntax.Attribute, expr hclsyntax.Expression) {
		read.Attributes[attribute.Name] = &hclsyntax.Attribute{Name: attribute.Name, Expr: expr, SrcRange: attribute.SrcRange}
	}
	if declared := body.Attributes["type"]; declared != nil {
		text, _ := syntax.Literal(declared.Expr)
		if expr, err := hclsafe.ParseExpression([]byte(text), file.Name, declared.SrcRange.Start); err == nil {
			replace(declared, expr)
		}
	}
	if fallback := body.Attributes["default"]; fallback != nil {
		replace(fallback, unreadable())
		if v, ok := eval.DecodeJSON(fallback.SrcRange.SliceBytes(file.Src)); ok {
			replace(fallback, &hclsyntax.LiteralValueExpr{Val: v, SrcRange: fallback.SrcRange})
		}
	}
	return read
}

// overridden merges an override into a body. Conditions of both count, since engine versions differ on which wins.
func overridden(base, override *hclsyntax.Body) *hclsyntax.Body {
	merged := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: base.SrcRange}
	maps.Copy(merged.Attributes, base.Attributes)
	for name, attribute := range override.Attributes {
		if !isEmptyDependsOn(attribute) { // which the engines ignore
			merged.Attributes[name] = attribute
		}
	}
	for _, nested := range base.Blocks {
		name := syntax.GeneratedType(nested)
		addsUp := name == "lifecycle" || name == "validation" || name == "_"
		replaced := slices.ContainsFunc(override.Blocks, func(other *hclsyntax.Block) bool { return syntax.GeneratedType(other) == name })
		if addsUp || !replaced {
			merged.Blocks = append(merged.Blocks, nested)
		}
	}
	merged.Blocks = append(merged.Blocks, override.Blocks...)
	return merged
}

func isEmptyDependsOn(attribute *hclsyntax.Attribute) bool {
	list, isList := attribute.Expr.(*hclsyntax.TupleConsExpr)
	return attribute.Name == "depends_on" && isList && len(list.Exprs) == 0
}
