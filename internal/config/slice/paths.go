package slice

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// Enter implements hclsyntax.Walker. It makes paths mean what they mean in the
// real tree. They go through path.cwd, so a saved plan holds no absolute path.
func (e *editor) Enter(node hclsyntax.Node) hcl.Diagnostics {
	e.Bind(node)
	if e.in != e.Root && e.PathAttribute(node) == "module" {
		e.replace(node.Range(), quoted(e.in.Record.Dir)+e.newlines(node.Range()))
	}
	call, ok := node.(*hclsyntax.FunctionCallExpr)
	if !ok || e.inVariable || len(call.Args) == 0 || call.ExpandFinal && len(call.Args) == 1 {
		return nil
	}
	// Other files are read through the mirror, where a provider may just have written them.
	var redirected string
	switch name := syntax.FunctionName(call); {
	case name == "abspath" || name == "fileset":
		redirected = `^($|[^/\\:]($|[^:]))`
	case syntax.IsContentFunction(name) && !syntax.CannotBeSource(literalSuffix(call.Args[0])):
		redirected = `^[^/\\~][^:]*(\.(tf|tofu)(\.json)?|\.lock\.hcl|\.tfstate)$`
	default:
		return nil
	}
	root := e.realRoot // spelled out, because a destroy provisioner may refer to no local value
	if slices.Contains(e.Bound, "path") {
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
	e.Unbind(node)
	return nil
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
