package stack

import (
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/target"
)

// computedPaths narrows a path such as "../teams/${each.key}.json" to the files that fit it.
// Otherwise any edit in the repository would affect every root that has one.
func (a *analysis) computedPaths(r *root, tree *config.Tree) compare.ComputedPaths {
	evaluated := sync.OnceValue(func() *evaluation { return a.evaluateForAnyInput(r, tree) })
	return func(b target.Block, inTemplate bool) string {
		paths := []string{pattern.Any}
		if !inTemplate {
			paths = evaluated().pathsIn(b)
		}
		for _, written := range paths {
			for _, dir := range slices.Compact([]string{r.view.dir, r.dir}) {
				located, isInside := snapshot.Locate(dir, written)
				if !isInside {
					continue
				}
				if name := a.diff.Matching(located); name != "" {
					return snapshot.Relative(r.view.dir, name)
				}
			}
		}
		return ""
	}
}

// pathsIn returns patterns for the paths that a block reads or names, relative to the root module.
func (e *evaluation) pathsIn(b target.Block) []string {
	anywhere := []string{pattern.Any}
	var paths []string
	for _, d := range e.definitionsOf(b) {
		scopes, ok := e.scopesOf(d.in, 1)
		if !ok {
			return anywhere
		}
		finder := pathFinder{scope: scopes[0]}
		_ = hclsyntax.VisitAll(d.node, finder.visit) // it reports nothing
		paths = append(paths, finder.paths...)
	}
	if len(paths) == 0 {
		return anywhere
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

type pathFinder struct {
	scope *eval.Scope
	paths []string
	// counted holds the expressions whose path.module, or the like, is part of a path already.
	counted []hcl.Range
}

func (f *pathFinder) visit(node hclsyntax.Node) hcl.Diagnostics {
	switch e := node.(type) {
	case *hclsyntax.FunctionCallExpr:
		f.call(e)
	case *hclsyntax.TemplateExpr:
		for i, part := range e.Parts {
			if f.isBase(part) && i+1 < len(e.Parts) {
				f.counted = append(f.counted, part.Range())
				f.mention(&hclsyntax.TemplateExpr{Parts: e.Parts[i:], SrcRange: e.SrcRange})
			}
		}
	case *hclsyntax.ScopeTraversalExpr:
		if f.isBase(e) { // what is appended to it is not known
			f.paths = append(f.paths, pattern.Any)
		}
	}
	return nil
}

func (f *pathFinder) call(call *hclsyntax.FunctionCallExpr) {
	name := syntax.FunctionName(call)
	isReader := name == "fileset" || syntax.IsContentFunction(name)
	if len(call.Args) == 0 || !isReader && name != "basename" {
		return
	}
	if isReader || f.isBase(call.Args[0]) {
		f.counted = append(f.counted, call.Args[0].Range())
	}
	if !isReader {
		return
	}
	for _, p := range f.scope.Evaluate(call.Args[0]).Value.Patterns() {
		if name != "fileset" {
			f.paths = append(f.paths, p)
			continue
		}
		for _, glob := range f.scope.Evaluate(call.Args[len(call.Args)-1]).Value.Patterns() {
			f.paths = append(f.paths, p+"/"+widened(glob))
		}
	}
}

// widened returns a pattern for all that a glob of fileset can match.
func widened(glob string) string {
	const special = `*?[]{}\`
	first, last := strings.IndexAny(glob, special), strings.LastIndexAny(glob, special)
	if first < 0 {
		return glob
	}
	return glob[:first] + pattern.Any + glob[last+1:]
}

// mention counts a path that a provider may open. In a command, it ends with the word.
func (f *pathFinder) mention(template *hclsyntax.TemplateExpr) {
	for _, p := range f.scope.Evaluate(template).Value.Patterns() {
		if end := strings.IndexAny(p, " \t\r\n\"';&|)"); end >= 0 {
			p = p[:end] + pattern.Any // a name may hold those too
		}
		f.paths = append(f.paths, p)
	}
}

// isBase reports whether an expression is path.module or the like, and is not counted yet.
func (f *pathFinder) isBase(expr hclsyntax.Expression) bool {
	if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && syntax.FunctionName(call) == "abspath" && len(call.Args) == 1 {
		expr = call.Args[0]
	}
	isCounted := slices.ContainsFunc(f.counted, func(r hcl.Range) bool { return r.ContainsOffset(expr.Range().Start.Byte) })
	return new(syntax.Scope).PathAttribute(expr) != "" && !isCounted
}
