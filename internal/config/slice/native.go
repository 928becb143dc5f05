package slice

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

func writeNative(f *syntax.File, tops []summary.Span, keep filter) ([]byte, error) {
	var out []byte
	line := 1
	for _, top := range tops {
		e := editor{filter: keep, src: append(slices.Clip(f.Src[top.Start:top.End]), '\n')}
		body, err := hclsafe.Parse(e.src, f.Name)
		if err != nil {
			return nil, err
		}
		for _, block := range body.Blocks {
			e.block(block, []string{block.Type, firstLabel(block.Labels)})
			e.filterKeys(block)
			e.anchor(block)
		}
		out = append(out, strings.Repeat("\n", max(int(top.Line)-line, 0))...)
		out = append(out, e.result()...)
		line = int(top.Line) + bytes.Count(e.src, []byte("\n"))
	}
	return out, nil
}

func (e *editor) block(block *hclsyntax.Block, p []string) {
	e.WalkBlock(block, func(attribute *hclsyntax.Attribute) {
		if at := below(p, attribute.Name); mayCut(p) && !e.keeps(at) {
			e.replace(attribute.SrcRange, e.newlines(attribute.SrcRange))
		} else {
			e.value(attribute.Expr, at)
		}
	}, func(nested *hclsyntax.Block) {
		at := below(p, nested.Type)
		if mayCut(p) && !e.keeps(at) || mayCut(at) && len(nested.Labels) > 0 && !e.keeps(below(at, nested.Labels[0])) {
			e.replace(nested.Range(), e.newlines(nested.Range()))
		} else if p[0] != "terraform" || len(nested.Labels) == 0 {
			e.block(nested, at)
		}
	})
}

// value filters a map of providers or a list of aliases, and rewrites any other expression.
func (e *editor) value(expr hclsyntax.Expression, p []string) {
	var kept []string
	keep := func(name hclsyntax.Expression, r hcl.Range) {
		if text, _ := syntax.AddressText(name, false); e.keeps(below(p, text)) {
			kept = append(kept, string(r.SliceBytes(e.src)))
		}
	}
	rewrite := func(opener, closer string) {
		text := opener + strings.Join(kept, ", ")
		e.replace(expr.Range(), text+e.newlines(expr.Range())[strings.Count(text, "\n"):]+closer)
	}
	object, isObject := expr.(*hclsyntax.ObjectConsExpr)
	tuple, isTuple := expr.(*hclsyntax.TupleConsExpr)
	switch {
	case mayCut(p) && isTuple:
		for _, element := range tuple.Exprs {
			keep(element, element.Range())
		}
		rewrite("[", "]")
	case mayCut(p) && isObject && p[0] == "module":
		for _, item := range object.Items {
			keep(item.KeyExpr, hcl.RangeBetween(item.KeyExpr.Range(), item.ValueExpr.Range()))
		}
		rewrite("{", "}")
	case mayCut(p) && isObject:
		for _, item := range object.Items {
			name, _ := syntax.AddressText(item.KeyExpr, false)
			e.value(item.ValueExpr, below(p, name))
		}
	case hasPaths(p):
		_ = hclsyntax.Walk(expr, e) // Enter and Exit report nothing
	}
}
