package terragrunt

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// labelCounts holds the blocks that a file in JSON syntax must be read as, with the number of their labels.
var labelCounts = map[string]int{"locals": 0, "terraform": 0, "dependencies": 0, "include": 1, "dependency": 1, "feature": 1}

// parseJSON reads a file in JSON syntax as if it were native.
func parseJSON(f *syntax.File) (*hclsyntax.Body, error) {
	attributes, err := syntax.ParseValues(f)
	if err != nil {
		return nil, err
	}
	body := &hclsyntax.Body{Attributes: attributes}
	for _, attribute := range syntax.AttributesOf(body) {
		labels, isBlock := labelCounts[attribute.Name]
		if !isBlock {
			continue
		}
		delete(body.Attributes, attribute.Name)
		content := bodyOf(attribute.Expr)
		isBareInclude := attribute.Name == "include" && content.Attributes["path"] != nil
		if labels == 0 || isBareInclude {
			body.Blocks = append(body.Blocks, &hclsyntax.Block{Type: attribute.Name, Body: content, TypeRange: attribute.SrcRange})
			continue
		}
		for _, labelled := range syntax.AttributesOf(content) {
			body.Blocks = append(body.Blocks, &hclsyntax.Block{
				Type: attribute.Name, Labels: []string{labelled.Name}, Body: bodyOf(labelled.Expr), TypeRange: labelled.SrcRange,
			})
		}
	}
	return body, nil
}

func bodyOf(expr hclsyntax.Expression) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	object, isObject := expr.(*hclsyntax.ObjectConsExpr)
	if !isObject {
		return body
	}
	for _, item := range object.Items {
		if name, _ := syntax.Literal(item.KeyExpr); name != syntax.JSONComment {
			body.Attributes[name] = &hclsyntax.Attribute{Name: name, Expr: item.ValueExpr, SrcRange: item.ValueExpr.Range()}
		}
	}
	return body
}
