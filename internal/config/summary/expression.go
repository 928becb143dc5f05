package summary

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// analyser collects what the expressions of one part mean, refer to and read.
type analyser struct {
	syntax.Scope
	part    *Part
	claimed hclsyntax.Node // a path.* expression that is already counted as a read
	splatOf hclsyntax.Node // the source of the last splat
	// comments holds the values of "//" keys. In JSON syntax only a schema could tell whether they are comments.
	comments  []hclsyntax.Expression
	unchecked int // the number of constructs around the cursor that the engines may never evaluate
	choosing  int // the number of those that may use only some of what is in them
}

func (a *analyser) refer(r Ref) {
	r.Unchecked = a.unchecked > 0
	r.Used = a.unchecked == 0 && a.choosing == 0
	a.part.Refs = append(a.part.Refs, r)
}

// usesAllArguments lists the functions that most often take the instances of a resource.
var usesAllArguments = []string{"compact", "concat", "flatten", "format", "join", "jsonencode", "tolist", "toset"}

// mayChoose reports whether an expression may use only some of its operands, or only a part of one.
func mayChoose(node hclsyntax.Node) bool {
	switch e := node.(type) {
	case *hclsyntax.ScopeTraversalExpr, *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.ParenthesesExpr,
		*hclsyntax.TupleConsExpr, *hclsyntax.ObjectConsExpr:
		return false
	case *hclsyntax.SplatExpr:
		_, isOfReference := e.Source.(*hclsyntax.ScopeTraversalExpr)
		return !isOfReference
	case *hclsyntax.FunctionCallExpr:
		return !slices.Contains(usesAllArguments, e.Name)
	}
	return true
}

func (a *analyser) isComment(node hclsyntax.Node) bool {
	return len(a.comments) > 0 && node == hclsyntax.Node(a.comments[len(a.comments)-1])
}

// noteComments stacks an object's comments so that the first to be visited is on top.
func (a *analyser) noteComments(object *hclsyntax.ObjectConsExpr) {
	for _, item := range slices.Backward(object.Items) {
		if key, _ := syntax.Literal(item.KeyExpr); key == syntax.JSONComment {
			a.comments = append(a.comments, item.ValueExpr)
		}
	}
}

func (a *analyser) expression(expr hclsyntax.Expression) {
	_ = hclsyntax.Walk(expr, a) // Enter and Exit report nothing
}

func (a *analyser) note(texts ...string) {
	for _, text := range texts {
		a.part.Digest = a.part.Digest.Add(text)
	}
}

// Enter implements hclsyntax.Walker.
func (a *analyser) Enter(node hclsyntax.Node) hcl.Diagnostics {
	a.Bind(node)
	if a.isComment(node) {
		a.unchecked++
	}
	if mayChoose(node) {
		a.choosing++
	}
	switch e := node.(type) {
	case *hclsyntax.LiteralValueExpr:
		a.value(e.Val)
	case *hclsyntax.ScopeTraversalExpr:
		a.note("variable")
		a.traversal(e.Traversal)
		a.reference(e.Traversal, node == a.splatOf)
		a.mention(e)
	case *hclsyntax.RelativeTraversalExpr:
		a.note("relative")
		a.traversal(e.Traversal)
	case *hclsyntax.FunctionCallExpr:
		a.note("call", e.Name, flag(e.ExpandFinal))
		a.call(e)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e); name != "" { // the same as the quoted name
			a.note("template")
			a.value(cty.StringVal(name))
			a.note(")")
		}
	case *hclsyntax.ForExpr:
		a.note("for", e.KeyVar, e.ValVar, flag(e.KeyExpr != nil), flag(e.CondExpr != nil), flag(e.Group))
	case *hclsyntax.BinaryOpExpr:
		a.note("operator", string(rune(syntax.OperatorIndex(e.Op))))
	case *hclsyntax.UnaryOpExpr:
		a.note("operator", string(rune(syntax.OperatorIndex(e.Op))))
	case *hclsyntax.TemplateExpr:
		a.note("template")
		a.mention(e)
	case *hclsyntax.TupleConsExpr:
		a.note("tuple")
	case *hclsyntax.ObjectConsExpr:
		a.note("object")
		a.noteComments(e)
	case *hclsyntax.ConditionalExpr:
		a.note("conditional")
	case *hclsyntax.IndexExpr:
		a.note("index")
	case *hclsyntax.SplatExpr:
		a.note("splat")
		a.splatOf = e.Source
	case *hclsyntax.TemplateJoinExpr:
		a.note("join")
	case *hclsyntax.AnonSymbolExpr:
		a.note("element")
	}
	return nil
}

// Exit implements hclsyntax.Walker.
func (a *analyser) Exit(node hclsyntax.Node) hcl.Diagnostics {
	a.Unbind(node)
	if mayChoose(node) {
		a.choosing--
	}
	if a.isComment(node) {
		a.unchecked--
		a.comments = a.comments[:len(a.comments)-1]
	}
	switch node.(type) {
	case *hclsyntax.ParenthesesExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.ObjectConsKeyExpr, *hclsyntax.LiteralValueExpr:
	default:
		a.note(")")
	}
	return nil
}

func (a *analyser) value(v cty.Value) {
	switch {
	case v.IsNull() || !v.IsKnown():
		a.note("null")
	case v.Type() == cty.String:
		a.note("string", v.AsString())
	case v.Type() == cty.Bool:
		a.note("bool", flag(v.True()))
	case v.Type() == cty.Number:
		a.note("number", v.AsBigFloat().Text('p', 0)) // decimal could be endless for 1e999999999
	}
}

func (a *analyser) traversal(t hcl.Traversal) {
	for _, step := range t {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			a.note(step.Name)
		case hcl.TraverseAttr:
			a.note(step.Name)
		case hcl.TraverseIndex:
			a.note("[")
			a.value(step.Key)
		}
	}
}

func (a *analyser) reference(t hcl.Traversal, isSplat bool) {
	root := t.RootName()
	r := Ref{Name: syntax.AttributeAt(t, 1), Bare: len(t) == 2, Splat: isSplat, At: positionOf(t.SourceRange())}
	if r.Name == "" || slices.Contains(a.Bound, root) {
		return
	}
	switch root {
	case "self", "each", "count", "path", "terraform", "tofu", "caller":
		return
	case "var":
		r.Kind = target.Variable
	case "local":
		r.Kind = target.Local
	case "module":
		r.Kind = target.Module
		if rest := t[2:]; len(rest) > 0 {
			if _, r.Keyed = rest[0].(hcl.TraverseIndex); r.Keyed {
				rest = rest[1:]
			}
			if len(rest) > 0 {
				if attribute, ok := rest[0].(hcl.TraverseAttr); ok {
					r.Output, r.Then = attribute.Name, syntax.AttributeAt(rest, 1)
				}
			}
		}
	case "resource", "data", "ephemeral", "action":
		typ, _ := syntax.TypeOf(root)
		r.Kind, r.Name = typ.Kind, r.Name+"."+syntax.AttributeAt(t, 2)
		r.Bare = len(t) == 3
	default:
		r.Kind, r.Name = target.Resource, root+"."+r.Name
	}
	a.refer(r)
}
