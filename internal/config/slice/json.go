package slice

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// jsonWriter writes blocks as an array of one-block objects, each value on its original line.
type jsonWriter struct {
	filter
	out  []byte
	line int
}

func writeJSON(f *syntax.File, tops []summary.Span, keep filter) ([]byte, error) {
	root, err := syntax.ParseJSON(f)
	w := jsonWriter{filter: keep, out: []byte("[{}"), line: 1}
	root.TopLevel(func(typ string, labels []string, body syntax.JSONValue) {
		if _, kept := slices.BinarySearchFunc(tops, body.At.Start.Byte, func(s summary.Span, start int) int { return int(s.Start) - start }); !kept {
			return
		}
		w.out = append(w.out, ',')
		for _, name := range append([]string{typ}, labels...) {
			w.out = append(w.out, '{')
			w.text(name, nil)
			w.out = append(w.out, ':')
		}
		w.value(body, []string{typ, firstLabel(labels)})
		w.out = append(w.out, strings.Repeat("}", len(labels)+1)...)
	})
	return append(w.out, ']'), err
}

func (w *jsonWriter) value(v syntax.JSONValue, p []string) {
	for ; w.line < v.At.Start.Line; w.line++ {
		w.out = append(w.out, '\n')
	}
	switch v.Kind {
	case '"':
		w.text(v.Text, p)
	case '{', '[':
		w.out = append(w.out, v.Kind)
		separator := ""
		for _, child := range v.Children {
			at := p
			if v.Kind == '{' || child.Kind == '"' {
				at = below(p, cmp.Or(child.Key, child.Text))
			}
			if len(at) > len(p) && mayCut(p) && !w.keeps(at) {
				continue
			}
			w.out, separator = append(w.out, separator...), ","
			if v.Kind == '{' {
				w.text(child.Key, p)
				w.out = append(w.out, ':')
			}
			w.value(child, at)
		}
		w.out = append(w.out, v.Kind+2) // ] and } are two past their openers
	default:
		w.out = append(w.out, v.Text...)
	}
}

func (w *jsonWriter) text(text string, p []string) {
	if p != nil && hasPaths(p) && syntax.IsTemplate(text) {
		e := editor{filter: w.filter, src: []byte(text)}
		if expr, err := hclsafe.ParseTemplate(e.src, "", hcl.InitialPos); err == nil {
			_ = hclsyntax.Walk(expr, &e) // Enter and Exit report nothing
			text = string(e.result())
		}
	}
	encoded, _ := json.Marshal(text) // a string always encodes
	w.out = append(w.out, encoded...)
}
