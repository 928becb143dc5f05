package slice

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// Doubts returns the ways in which the requested blocks could tell the mirror from the real
// tree. It is an error where they are sure to, and otherwise a warning.
func Doubts(t *config.Tree, request Request) diag.List {
	d := doubter{Tree: t, realRoot: request.RealRoot, templates: map[string]bool{}}
	d.usesTemplateString = slices.ContainsFunc(request.Blocks, func(b target.Block) bool {
		return bytes.Contains(sourceOf(t, b), []byte("templatestring"))
	})
	for _, b := range request.Blocks {
		d.check(b)
	}
	return d.found
}

// Programs warns of the blocks that run a program, for a plan whose providers work in the mirror.
func Programs(t *config.Tree, blocks []target.Block) diag.List {
	d := doubter{Tree: t}
	for _, b := range blocks {
		if b.Kind() == target.Data && strings.HasPrefix(b.Name(), "external.") {
			d.add(b, diag.Warningf(diag.Unproven, "without the relay, %s runs its program in a copy of the root module, which has links and only some .tf files", b).
				WithFix("if the program looks around, as git does, set working_dir = abspath(path.root)"))
		}
	}
	return d.found
}

type doubter struct {
	*config.Tree
	realRoot           RealRoot
	usesTemplateString bool            // so any string or file may be a template
	templates          map[string]bool // the files that have been checked
	found              diag.List
}

// sourceOf returns the text of the top-level block that declares b.
func sourceOf(t *config.Tree, b target.Block) []byte {
	declared := t.Declared(b)
	if declared == nil {
		return nil
	}
	return declared.File.Src[declared.Top.Start:declared.Top.End]
}

func (d *doubter) add(b target.Block, doubt diag.Diagnostic) {
	node, _ := d.Graph.Node(b)
	d.found = append(d.found, doubt.At(node.Range).About(b))
}

// escapedAbspath matches a string that holds a template which calls abspath.
var escapedAbspath = regexp.MustCompile(`(\$\$|%%)\{[^}]*\babspath\s*\(`)

func (d *doubter) check(b target.Block) {
	d.VisitParts(b, func(in *config.Call, p *summary.Part) {
		for _, r := range p.Reads {
			d.checkRead(b, p.Name, r.Kind, in.PathOf(r))
		}
	})
	if !d.usesTemplateString {
		return
	}
	text := sourceOf(d.Tree, b)
	// The values of one locals block share its text.
	if !d.templates[string(text)] && escapedAbspath.Match(text) {
		d.add(b, seesMirror("a template in the block of "+b.String(), diag.Error))
	}
	d.templates[string(text)] = true
}

func (d *doubter) checkRead(b target.Block, argument string, kind summary.ReadKind, name string) {
	switch kind {
	case summary.HandsOver:
		if argument != "working_dir" && ShowsSlice(name) {
			d.add(b, ReadsRoot(b.String(), argument))
		}
	case summary.ReadsListing, summary.ReadsOthers:
		// Without an absolute path, a listing from above comes back down through the mirror.
		if isAbove(name) && strings.HasPrefix(d.realRoot.Files, "..") {
			d.add(b, refusal("%s lists a directory above the root module, whose own path reads as a pattern", b).
				WithFix("rename the directory whose name has brackets, braces, * or ?"))
		}
	case summary.ReadsTemplate:
		d.checkTemplate(b, name)
	case summary.ReadsContent:
		if d.usesTemplateString {
			d.checkTemplate(b, name)
		}
	}
}

func (d *doubter) checkTemplate(b target.Block, name string) {
	if d.templates[name] {
		return
	}
	d.templates[name] = true
	src, err := d.Source.Read(name)
	if err != nil {
		return // the engine reports it
	}
	template, err := hclsafe.ParseTemplate(src, name, hcl.InitialPos)
	if err != nil {
		return
	}
	if severity := mirrorShowsIn(template); severity != "" {
		d.add(b, seesMirror("the template "+name, severity))
	}
}

// mirrorShowsIn returns an error for a template that is sure to see the mirror, a warning if only a computed path can tell, and else nothing.
func mirrorShowsIn(template hclsyntax.Expression) (severity diag.Severity) {
	_ = hclsyntax.VisitAll(template, func(node hclsyntax.Node) hcl.Diagnostics { // reports nothing
		call, isCall := node.(*hclsyntax.FunctionCallExpr)
		if !isCall {
			return nil
		}
		if _, isRedirected := (RealRoot{}).redirectionOf(call); !isRedirected {
			return nil
		}
		name, named := syntax.FunctionName(call), call.Args[0]
		if name == "fileset" {
			named = call.Args[len(call.Args)-1]
		}
		switch suffix := literalSuffix(named); {
		case name == "abspath", syntax.IsSourceFile(suffix):
			severity = diag.Error
		case !syntax.CannotBeSource(suffix):
			severity = cmp.Or(severity, diag.Warning)
		}
		return nil
	})
	return severity
}

func seesMirror(subject string, severity diag.Severity) diag.Diagnostic {
	d := diag.Errorf(diag.Unproven, "%s may use abspath or read a .tf file, and would then see a copy of the root module", subject).
		WithFix("compute that value outside the template, and pass it in")
	if d.Severity = severity; severity == diag.Error {
		return d.WithFix("accept the risk with %s", remedy.Unsafe)
	}
	return d.WithFix("compare with the full plan: %s", remedy.Verify)
}

func isAbove(name string) bool { return path.Base(name) == ".." }

// ShowsSlice reports whether a clean path from the root module names a file that a
// slice replaces or leaves out, or a directory that holds one.
func ShowsSlice(name string) bool {
	isRootSource := syntax.IsSourceFile(name) && path.Dir(name) == "."
	return isRootSource || name == "." || isAbove(name)
}

// ReadsRoot refuses a data source whose argument is such a path.
func ReadsRoot(dataSource, argument string) diag.Diagnostic {
	return refusal("%s may read the root module's own files through %s, and a slice has only some of them", dataSource, argument).
		WithFix("point it at a subdirectory")
}

func refusal(format string, args ...any) diag.Diagnostic {
	return diag.Errorf(diag.Unproven, format, args...).
		WithFix("use the engine's own plan and apply").WithFix("accept the risk with %s", remedy.Unsafe)
}
