package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/hclsafe"
)

// editor collects changes to a piece of source. None adds or removes a line.
type editor struct {
	scope
	filter
	src   []byte
	edits []edit
	// Old engines let a validation refer to nothing but its variable.
	inVariable bool
}

type edit struct {
	start, end int
	text       string
}

func (e *editor) newlines(r hcl.Range) string {
	return strings.Repeat("\n", bytes.Count(r.SliceBytes(e.src), []byte("\n")))
}

func (e *editor) replace(r hcl.Range, text string) {
	e.edits = append(e.edits, edit{r.Start.Byte, r.End.Byte, text})
}

func (e *editor) result() []byte {
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out []byte
	done := 0
	for _, change := range e.edits {
		out = append(append(out, e.src[done:change.start]...), change.text...)
		done = change.end
	}
	return append(out, e.src[done:]...)
}

// Enter implements hclsyntax.Walker. It makes paths mean what they mean in the
// real tree. They go through path.cwd, so a saved plan holds no absolute path.
func (e *editor) Enter(node hclsyntax.Node) hcl.Diagnostics {
	e.enter(node)
	if e.in != e.root && e.pathAttribute(node) == "module" {
		e.replace(node.Range(), quoted(e.in.record.Dir)+e.newlines(node.Range()))
	}
	call, ok := node.(*hclsyntax.FunctionCallExpr)
	if !ok || e.inVariable || len(call.Args) == 0 || call.ExpandFinal && len(call.Args) == 1 {
		return nil
	}
	// Other files are read through the mirror, where a provider may just have written them.
	var redirected string
	switch name := functionName(call); {
	case name == "abspath" || name == "fileset":
		redirected = `^($|[^/\\:]($|[^:]))`
	case slices.Contains(contentFunctions, name) && !cannotBeSource(literalSuffix(call.Args[0])):
		redirected = `^[^/\\~][^:]*(\.(tf|tofu)(\.json)?|\.lock\.hcl|\.tfstate)$`
	default:
		return nil
	}
	root := e.realRoot // spelled out, because a destroy provisioner may refer to no local value
	if slices.Contains(e.bound, "path") {
		root, e.usesLocal = "local."+realRootLocal, true
	}
	if r := call.Args[0].Range(); !bytes.Contains(r.SliceBytes(e.src), []byte("<<")) { // nothing may follow a heredoc's marker
		e.edits = append(e.edits, edit{r.Start.Byte, r.Start.Byte, "[for p in ["}, edit{r.End.Byte, r.End.Byte,
			"] : can(regex(" + quoted(redirected) + `, p)) ? "${` + root + `}/${p}" : p][0]`})
	}
	return nil
}

// Exit implements hclsyntax.Walker.
func (e *editor) Exit(node hclsyntax.Node) hcl.Diagnostics {
	e.exit(node)
	return nil
}

func literalSuffix(expr hclsyntax.Expression) string {
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && len(template.Parts) > 0 {
		expr = template.Parts[len(template.Parts)-1]
	}
	text, _ := literal(expr)
	return text
}

// hasPaths reports whether expressions below p are evaluated, and so rewritten.
func hasPaths(p []string) bool {
	return p[0] != "terraform" && (p[0] != "variable" || len(p) > 2 && p[2] == "validation")
}

func below(p []string, name string) []string { return append(slices.Clip(p), name) }

func firstLabel(labels []string) string { return append(slices.Clip(labels), "")[0] }

func writeNative(f *file, tops []span, keep filter) ([]byte, error) {
	var out []byte
	line := 1
	for _, top := range tops {
		e := editor{filter: keep, src: append(slices.Clip(f.src[top.start:top.end]), '\n')}
		body, err := hclsafe.Parse(e.src, f.name)
		if err != nil {
			return nil, err
		}
		for _, block := range body.Blocks {
			e.inVariable = block.Type == "variable"
			e.block(block, []string{block.Type, firstLabel(block.Labels)})
		}
		out = append(out, strings.Repeat("\n", max(int(top.line)-line, 0))...)
		out = append(out, e.result()...)
		line = int(top.line) + bytes.Count(e.src, []byte("\n"))
	}
	return out, nil
}

func (e *editor) block(block *hclsyntax.Block, p []string) {
	e.walkBlock(block, func(attribute *hclsyntax.Attribute) {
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
		if text, _ := addressText(name, false); e.keeps(below(p, text)) {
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
			name, _ := addressText(item.KeyExpr, false)
			e.value(item.ValueExpr, below(p, name))
		}
	case hasPaths(p):
		_ = hclsyntax.Walk(expr, e) // Enter and Exit report nothing
	}
}

// jsonWriter writes blocks as an array of one-block objects, each value on its original line.
type jsonWriter struct {
	filter
	out  []byte
	line int
}

func writeJSON(f *file, tops []span, keep filter) ([]byte, error) {
	root, err := parseJSON(f)
	w := jsonWriter{filter: keep, out: []byte("[{}"), line: 1}
	root.topLevel(func(typ string, labels []string, body jsonValue) {
		if _, kept := slices.BinarySearchFunc(tops, body.at.Start.Byte, func(s span, start int) int { return int(s.start) - start }); !kept {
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

func (w *jsonWriter) value(v jsonValue, p []string) {
	for ; w.line < v.at.Start.Line; w.line++ {
		w.out = append(w.out, '\n')
	}
	switch v.kind {
	case '"':
		w.text(v.text, p)
	case '{', '[':
		w.out = append(w.out, v.kind)
		separator := ""
		for _, child := range v.children {
			at := p
			if v.kind == '{' || child.kind == '"' {
				at = below(p, cmp.Or(child.key, child.text))
			}
			if len(at) > len(p) && mayCut(p) && !w.keeps(at) {
				continue
			}
			w.out, separator = append(w.out, separator...), ","
			if v.kind == '{' {
				w.text(child.key, p)
				w.out = append(w.out, ':')
			}
			w.value(child, at)
		}
		w.out = append(w.out, v.kind+2) // ] and } are two past their openers
	default:
		w.out = append(w.out, v.text...)
	}
}

func (w *jsonWriter) text(text string, p []string) {
	if p != nil && hasPaths(p) && isTemplate(text) {
		e := editor{filter: w.filter, src: []byte(text), inVariable: p[0] == "variable"}
		if expr, err := hclsafe.ParseTemplate(e.src, "", hcl.InitialPos); err == nil {
			_ = hclsyntax.Walk(expr, &e) // Enter and Exit report nothing
			text = string(e.result())
		}
	}
	encoded, _ := json.Marshal(text) // a string always encodes
	w.out = append(w.out, encoded...)
}
