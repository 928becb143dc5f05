package slice

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// MirrorDir must be the name of a directory above the one in which a slice is
// planned. Paths are redirected only there: a saved plan is applied in the real
// root module, perhaps that of another clone, where they are right as written.
const MirrorDir = "tfclosure-mirror"

const (
	inMirror = `can(regex("/` + MirrorDir + `(/|$)", abspath(".")))`

	anyRelativePath = `^($|[^/\\:]($|[^:]))`
	// Other files are read through the mirror, where a provider may just have written them.
	replacedFile = `^[^/\\~][^:]*(\.(tf|tofu)(\.json)?|\.lock\.hcl|\.tfstate)$`
)

// RealRoot says, with forward slashes, where the real root module is.
type RealRoot struct {
	// Absolute is what abspath(".") gives there. It may lead through links.
	Absolute string
	// Files leads there from the mirror. It holds nothing that fileset would take for a pattern.
	Files string
}

// redirection sends the paths that match a pattern to the real root module.
type redirection struct{ pattern, root string }

// redirectionOf says how a call's first argument is redirected, if it is.
func (r RealRoot) redirectionOf(call *hclsyntax.FunctionCallExpr) (redirection, bool) {
	name := syntax.FunctionName(call)
	switch {
	case len(call.Args) == 0:
		return redirection{}, false
	case name == "abspath":
		return redirection{anyRelativePath, r.Absolute}, true
	case name == "fileset":
		return redirection{anyRelativePath, r.Files}, true
	case syntax.IsContentFunction(name) && !syntax.CannotBeSource(literalSuffix(call.Args[0])):
		return redirection{replacedFile, r.Files}, true
	}
	return redirection{}, false
}

// expression gives the redirected form of a variable p. It refers to nothing
// else, so it may stand in a validation or a destroy provisioner.
func (r redirection) expression() string {
	joined := strings.TrimSuffix(quoted(r.root+"/"), `"`) + `${p}"`
	return fmt.Sprintf("%s && can(regex(%s, p)) ? %s : p", inMirror, quoted(r.pattern), joined)
}

// Enter implements hclsyntax.Walker. It makes paths mean what they mean in the real tree.
func (e *editor) Enter(node hclsyntax.Node) hcl.Diagnostics {
	e.Bind(node)
	if e.in != e.Root && e.PathAttribute(node) == "module" {
		e.replace(node.Range(), quoted(e.in.Record.Dir)+e.newlines(node.Range()))
	}
	if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
		e.redirect(call)
	}
	return nil
}

// Exit implements hclsyntax.Walker.
func (e *editor) Exit(node hclsyntax.Node) hcl.Diagnostics {
	e.Unbind(node)
	return nil
}

func (e *editor) redirect(call *hclsyntax.FunctionCallExpr) {
	r, redirected := e.realRoot.redirectionOf(call)
	if !redirected {
		return
	}
	argument := call.Args[0].Range()
	if call.ExpandFinal && len(call.Args) == 1 {
		// The list holds all the arguments. The inner loop numbers the elements of a set.
		e.wrap(argument, "[for i, p in [for v in (", ") : v] : [try("+r.expression()+", p), p][min(i, 1)]]")
		return
	}
	e.wrap(argument, "[for p in [", "] : "+r.expression()+"][0]")
}

// wrap puts text around a function's argument.
func (e *editor) wrap(argument hcl.Range, before, after string) {
	start, end := argument.Start.Byte, argument.End.Byte
	// Nothing may follow a heredoc's marker on its line.
	for end < len(e.src) && (e.src[end] == '\r' || e.src[end] == '\n') {
		end++
	}
	e.edits = append(e.edits, edit{start, start, before}, edit{end, end, after})
}

func literalSuffix(expr hclsyntax.Expression) string {
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && len(template.Parts) > 0 {
		expr = template.Parts[len(template.Parts)-1]
	}
	text, _ := syntax.Literal(expr)
	return text
}

// hasPaths reports whether expressions below p are evaluated, and so rewritten.
func hasPaths(p []string) bool {
	return p[0] != "terraform" && (p[0] != "variable" || len(p) > 2 && p[2] == "validation")
}
