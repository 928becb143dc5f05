package summary

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

func (a *analyser) call(call *hclsyntax.FunctionCallExpr) {
	name := syntax.FunctionName(call)
	if names := strings.Split(name, "::"); names[0] == "provider" && len(names) > 2 {
		provider := strings.Join(names[1:len(names)-1], ".")
		a.refer(Ref{Kind: target.Provider, Name: provider, At: positionOf(call.NameRange)})
	}
	switch name {
	case "timestamp", "plantimestamp", "uuid", "bcrypt":
		a.part.Reads = append(a.part.Reads, Read{Kind: ReadsClock})
	case "templatestring":
		a.rendersUnknown(call)
	case "basename": // a directory's name says nothing of its files
		for _, argument := range call.Args {
			if a.PathAttribute(withoutAbspath(argument)) != "" {
				a.claimed = withoutAbspath(argument)
			}
		}
	}
	if len(call.Args) == 0 || name != "fileset" && !syntax.IsContentFunction(name) {
		return
	}
	r, _ := a.staticPath(call.Args[0])
	switch {
	case r.Kind == ReadsUnknown && name == "templatefile":
		a.rendersUnknown(call)
	case r.Kind == ReadsUnknown:
	case name == "templatefile":
		r.Kind = ReadsTemplate
	case name == "fileset":
		r.Kind = ReadsListing
		pattern, _ := syntax.Literal(call.Args[len(call.Args)-1])
		r.Path = path.Join(r.Path, path.Dir(pattern[:strings.IndexAny(pattern+"*", "*?[{")]+"x"))
		if syntax.CannotBeSource(pattern) {
			r.Kind = ReadsOthers
		}
	}
	a.part.Reads = append(a.part.Reads, r)
}

// rendersUnknown notes a template that cannot be read here. It may call any provider's functions.
func (a *analyser) rendersUnknown(call *hclsyntax.FunctionCallExpr) {
	a.refer(Ref{Kind: target.Provider, Name: AnyProvider, At: positionOf(call.NameRange)})
}

// mention counts a path that is written outside a file function.
func (a *analyser) mention(expr hclsyntax.Expression) {
	claimed := a.claimed
	r, rooted := a.staticPath(expr)
	switch {
	case rooted && a.claimed == claimed, !rooted && (r.Kind == ReadsUnknown || !MayBePath(r.Path)):
		return
	case r.Path == ".": // anything may be appended to it elsewhere
		r = Read{Kind: ReadsUnknown}
	case r.Kind == ReadsContent:
		r.Kind = NamesPath
	}
	a.part.Reads = append(a.part.Reads, r)
}

// MayBePath reports whether a string could be a relative path that a provider opens.
func MayBePath(text string) bool {
	const longest = 255
	return len(text) <= longest && strings.Trim(text, "./") != "" && text[0] != '/' &&
		!strings.ContainsAny(text, ":*{\n\x00") && !syntax.IsWorkingData(path.Base(text))
}

// withoutAbspath returns the path that abspath is given, or else expr.
func withoutAbspath(expr hclsyntax.Expression) hclsyntax.Expression {
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && syntax.FunctionName(call) == "abspath" && len(call.Args) == 1 {
		return call.Args[0]
	}
	return expr
}

// staticPath resolves literal text, which may follow path.module, path.root or path.cwd.
func (a *analyser) staticPath(expr hclsyntax.Expression) (r Read, rooted bool) {
	expr = withoutAbspath(expr)
	pieces := []hclsyntax.Expression{expr}
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && len(template.Parts) > 0 {
		pieces = template.Parts
	} else if wrap, ok := expr.(*hclsyntax.TemplateWrapExpr); ok {
		pieces[0] = wrap.Wrapped
	}
	if base := a.PathAttribute(withoutAbspath(pieces[0])); base != "" {
		a.claimed, rooted = withoutAbspath(pieces[0]), true
		r.InModule, r.Path, pieces = base == "module", ".", pieces[1:]
	}
	for _, piece := range pieces {
		text, ok := syntax.Literal(piece)
		if !ok {
			return Read{Kind: ReadsUnknown}, rooted
		}
		r.Path += text
	}
	r.Path = path.Clean(r.Path)
	return r, rooted
}
