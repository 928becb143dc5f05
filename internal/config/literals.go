package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Literal is a constant string in a block.
type Literal struct {
	Block    target.Block
	Argument string // the argument that holds it, then any object keys, joined by dots
	Text     string
	Range    diag.Range
}

// Literals returns the constant strings that resources, data sources and
// module calls pass as values. It parses the files again.
func (t *Tree) Literals() ([]Literal, error) {
	parsed := map[*syntax.File]map[int]*hclsyntax.Block{}
	var found []Literal
	for node := range t.Graph.Nodes(target.Resource, target.Data, target.Module) {
		b := t.Declared(node.Block)
		if parsed[b.File] == nil {
			blocks, err := syntax.ParseBlocks(b.File)
			if err != nil {
				return nil, err
			}
			parsed[b.File] = map[int]*hclsyntax.Block{}
			for _, block := range blocks {
				parsed[b.File][block.Range().Start.Byte] = block
			}
		}
		if !b.InCheck {
			found = appendLiterals(found, node.Block, parsed[b.File][int(b.Top.Start)].Body)
		}
	}
	return found, nil
}

func appendLiterals(found []Literal, b target.Block, body *hclsyntax.Body) []Literal {
	var visit func(argument string, expr hclsyntax.Expression)
	visit = func(argument string, expr hclsyntax.Expression) {
		switch e := expr.(type) {
		case *hclsyntax.TemplateExpr:
			if text, ok := syntax.Literal(e); ok {
				found = append(found, Literal{b, argument, text, hclsafe.Range(e.Range())})
			}
		case *hclsyntax.TupleConsExpr:
			for _, element := range e.Exprs {
				visit(argument, element)
			}
		case *hclsyntax.ObjectConsExpr:
			for _, item := range e.Items {
				key := hcl.ExprAsKeyword(item.KeyExpr)
				if key == "" {
					key, _ = syntax.AddressText(item.KeyExpr, false)
				}
				visit(argument+"."+key, item.ValueExpr)
			}
		case *hclsyntax.FunctionCallExpr:
			for _, given := range e.Args {
				visit(argument, given)
			}
		case *hclsyntax.ConditionalExpr:
			visit(argument, e.TrueResult)
			visit(argument, e.FalseResult)
		}
	}
	for _, attribute := range syntax.AttributesOf(body) {
		visit(attribute.Name, attribute.Expr)
	}
	for _, nested := range body.Blocks {
		if nested.Type != "lifecycle" {
			found = appendLiterals(found, b, nested.Body)
		}
	}
	return found
}
