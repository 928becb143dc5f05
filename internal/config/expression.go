package config

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/target"
)

// digest is an FNV-1a hash of meaning: comments, layout and parentheses do not count.
type digest uint64

const emptyDigest digest = 14695981039346656037

func (d digest) bytes(text string) digest {
	for i := range len(text) {
		d = (d ^ digest(text[i])) * 1099511628211
	}
	return d
}

func (d digest) add(text string) digest { return d.bytes(text).bytes("\xff") }

func (d digest) mix(other digest) digest {
	var raw [8]byte
	for i := range raw {
		raw[i] = byte(other >> (8 * i))
	}
	return d.bytes(string(raw[:]))
}

// scope tracks the names that for expressions and dynamic blocks bind.
type scope struct{ bound []string }

func (s *scope) enter(node hclsyntax.Node) {
	if child, ok := node.(hclsyntax.ChildScope); ok {
		for name := range child.LocalNames {
			s.bound = append(s.bound, name)
		}
	}
}

func (s *scope) exit(node hclsyntax.Node) {
	if child, ok := node.(hclsyntax.ChildScope); ok {
		s.bound = s.bound[:len(s.bound)-len(child.LocalNames)]
	}
}

// pathAttribute returns "module" for path.module, and so on.
func (s *scope) pathAttribute(node hclsyntax.Node) string {
	if e, ok := node.(*hclsyntax.ScopeTraversalExpr); ok && e.Traversal.RootName() == "path" && !slices.Contains(s.bound, "path") {
		return attributeAt(e.Traversal, 1)
	}
	return ""
}

// analyser collects what the expressions of one part mean, refer to and read.
type analyser struct {
	scope
	part    *part
	claimed hclsyntax.Node // a path.* expression that is already counted as a read
}

func (a *analyser) expression(expr hclsyntax.Expression) {
	_ = hclsyntax.Walk(expr, a) // Enter and Exit report nothing
}

func (a *analyser) note(texts ...string) {
	for _, text := range texts {
		a.part.digest = a.part.digest.add(text)
	}
}

var operations = []*hclsyntax.Operation{
	hclsyntax.OpLogicalOr, hclsyntax.OpLogicalAnd, hclsyntax.OpLogicalNot, hclsyntax.OpEqual, hclsyntax.OpNotEqual,
	hclsyntax.OpGreaterThan, hclsyntax.OpGreaterThanOrEqual, hclsyntax.OpLessThan, hclsyntax.OpLessThanOrEqual,
	hclsyntax.OpAdd, hclsyntax.OpSubtract, hclsyntax.OpMultiply, hclsyntax.OpDivide, hclsyntax.OpModulo, hclsyntax.OpNegate,
}

// Enter implements hclsyntax.Walker.
func (a *analyser) Enter(node hclsyntax.Node) hcl.Diagnostics {
	a.enter(node)
	switch e := node.(type) {
	case *hclsyntax.LiteralValueExpr:
		a.value(e.Val)
	case *hclsyntax.ScopeTraversalExpr:
		a.note("variable")
		a.traversal(e.Traversal)
		a.reference(e.Traversal)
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
		a.note("operator", string(rune(slices.Index(operations, e.Op))))
	case *hclsyntax.UnaryOpExpr:
		a.note("operator", string(rune(slices.Index(operations, e.Op))))
	case *hclsyntax.TemplateExpr:
		a.note("template")
		a.mention(e)
	case *hclsyntax.TupleConsExpr:
		a.note("tuple")
	case *hclsyntax.ObjectConsExpr:
		a.note("object")
	case *hclsyntax.ConditionalExpr:
		a.note("conditional")
	case *hclsyntax.IndexExpr:
		a.note("index")
	case *hclsyntax.SplatExpr:
		a.note("splat")
	case *hclsyntax.TemplateJoinExpr:
		a.note("join")
	case *hclsyntax.AnonSymbolExpr:
		a.note("element")
	}
	return nil
}

// Exit implements hclsyntax.Walker.
func (a *analyser) Exit(node hclsyntax.Node) hcl.Diagnostics {
	a.exit(node)
	switch node.(type) {
	case *hclsyntax.ParenthesesExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.ObjectConsKeyExpr, *hclsyntax.LiteralValueExpr:
	default:
		a.note(")")
	}
	return nil
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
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

// attributeAt returns the name at t[i], whether written .name or ["name"].
func attributeAt(t hcl.Traversal, i int) string {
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

var prefixedKinds = map[string]target.Kind{
	"resource": target.Resource, "data": target.Data, "ephemeral": target.Ephemeral, "action": target.Action,
}

func (a *analyser) reference(t hcl.Traversal) {
	root := t.RootName()
	r := ref{name: attributeAt(t, 1), at: positionOf(t.SourceRange())}
	if r.name == "" || slices.Contains(a.bound, root) {
		return
	}
	switch root {
	case "self", "each", "count", "path", "terraform", "tofu", "caller":
		return
	case "var":
		r.kind = target.Variable
	case "local":
		r.kind = target.Local
	case "module":
		r.kind = target.Module
		if rest := t[2:]; len(rest) > 0 {
			if _, r.keyed = rest[0].(hcl.TraverseIndex); r.keyed {
				rest = rest[1:]
			}
			if len(rest) > 0 {
				if attribute, ok := rest[0].(hcl.TraverseAttr); ok {
					r.output = attribute.Name
				}
			}
		}
	case "resource", "data", "ephemeral", "action":
		r.kind, r.name = prefixedKinds[root], r.name+"."+attributeAt(t, 2)
	default:
		r.kind, r.name = target.Resource, root+"."+r.name
	}
	a.part.refs = append(a.part.refs, r)
}

var contentFunctions = []string{
	"file", "fileexists", "filebase64", "filebase64sha256", "filebase64sha512",
	"filemd5", "filesha1", "filesha256", "filesha512", "templatefile",
}

func functionName(call *hclsyntax.FunctionCallExpr) string {
	return strings.TrimPrefix(call.Name, "core::")
}

func (a *analyser) call(call *hclsyntax.FunctionCallExpr) {
	name := functionName(call)
	if names := strings.Split(name, "::"); names[0] == "provider" && len(names) > 2 {
		provider := strings.Join(names[1:len(names)-1], ".")
		a.part.refs = append(a.part.refs, ref{kind: target.Provider, name: provider, at: positionOf(call.NameRange)})
	}
	switch name {
	case "timestamp", "plantimestamp", "uuid", "bcrypt":
		a.part.reads = append(a.part.reads, read{kind: readsClock})
	case "basename": // a directory's name says nothing of its files
		for _, argument := range call.Args {
			if a.pathAttribute(withoutAbspath(argument)) != "" {
				a.claimed = withoutAbspath(argument)
			}
		}
	}
	if len(call.Args) == 0 || name != "fileset" && !slices.Contains(contentFunctions, name) {
		return
	}
	r, _ := a.staticPath(call.Args[0])
	switch {
	case r.kind == readsUnknown:
	case name == "templatefile":
		r.kind = readsTemplate
	case name == "fileset":
		r.kind = readsListing
		pattern, _ := literal(call.Args[len(call.Args)-1])
		r.path = path.Join(r.path, path.Dir(pattern[:strings.IndexAny(pattern+"*", "*?[{")]+"x"))
		if cannotBeSource(pattern) {
			r.kind = readsOthers
		}
	}
	a.part.reads = append(a.part.reads, r)
}

// cannotBeSource reports whether a path or pattern that ends in suffix names
// no file that a slice replaces or leaves out.
func cannotBeSource(suffix string) bool {
	extension := path.Ext(suffix)
	return len(extension) > 1 && !strings.ContainsAny(extension, "*?[]{}") && !IsSourceFile(suffix) &&
		suffix != ".json" && extension != ".hcl" && extension != ".tfstate"
}

// mention counts a path that is written outside a file function.
func (a *analyser) mention(expr hclsyntax.Expression) {
	claimed := a.claimed
	r, rooted := a.staticPath(expr)
	switch {
	case rooted && a.claimed == claimed, !rooted && (r.kind == readsUnknown || !mayBePath(r.path)):
		return
	case r.path == ".": // anything may be appended to it elsewhere
		r = read{kind: readsUnknown}
	case r.kind == readsContent:
		r.kind = namesPath
	}
	a.part.reads = append(a.part.reads, r)
}

func mayBePath(text string) bool {
	const longest = 255
	return len(text) <= longest && strings.Trim(text, "./") != "" && text[0] != '/' &&
		!strings.ContainsAny(text, ":*{\n\x00") && !isWorkingData(path.Base(text))
}

// withoutAbspath returns the path that abspath is given, or else expr.
func withoutAbspath(expr hclsyntax.Expression) hclsyntax.Expression {
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && functionName(call) == "abspath" && len(call.Args) == 1 {
		return call.Args[0]
	}
	return expr
}

// staticPath resolves literal text, which may follow path.module, path.root or path.cwd.
func (a *analyser) staticPath(expr hclsyntax.Expression) (r read, rooted bool) {
	expr = withoutAbspath(expr)
	pieces := []hclsyntax.Expression{expr}
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && len(template.Parts) > 0 {
		pieces = template.Parts
	} else if wrap, ok := expr.(*hclsyntax.TemplateWrapExpr); ok {
		pieces[0] = wrap.Wrapped
	}
	if base := a.pathAttribute(withoutAbspath(pieces[0])); base != "" {
		a.claimed, rooted = withoutAbspath(pieces[0]), true
		r.inModule, r.path, pieces = base == "module", ".", pieces[1:]
	}
	for _, piece := range pieces {
		text, ok := literal(piece)
		if !ok {
			return read{kind: readsUnknown}, rooted
		}
		r.path += text
	}
	r.path = path.Clean(r.path)
	return r, rooted
}

// literal returns the text of a constant string or bool.
func literal(expr hclsyntax.Expression) (string, bool) {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.Bool && !e.Val.IsNull() {
			return map[bool]string{true: "true", false: "false"}[e.Val.True()], true
		}
		if e.Val.Type() == cty.String && !e.Val.IsNull() {
			return e.Val.AsString(), true
		}
	case *hclsyntax.ParenthesesExpr:
		return literal(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return literal(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		var b strings.Builder
		for _, piece := range e.Parts {
			text, ok := literal(piece)
			if !ok {
				return "", false
			}
			b.WriteString(text)
		}
		return b.String(), true
	}
	return "", false
}

// addressText returns an address as written, leaving out computed keys, whose
// expressions it also returns. Old configurations quote addresses.
func addressText(expr hclsyntax.Expression, withKeys bool) (string, []hclsyntax.Expression) {
	var text string
	var computed []hclsyntax.Expression
	var steps hcl.Traversal
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		steps = e.Traversal
	case *hclsyntax.RelativeTraversalExpr:
		text, computed = addressText(e.Source, withKeys)
		steps = e.Traversal
	case *hclsyntax.IndexExpr:
		text, computed = addressText(e.Collection, withKeys)
		computed = append(computed, e.Key)
	case *hclsyntax.ObjectConsKeyExpr:
		return addressText(e.Wrapped, withKeys)
	default:
		text, _ = literal(expr)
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
