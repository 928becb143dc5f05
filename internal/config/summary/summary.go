// Package summary reduces a source file to its declarations: what each one
// means, refers to and reads. A summary depends on the file's content alone, so it can be cached.
package summary

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// Of returns the declarations of a file.
func Of(f *syntax.File) ([]Decl, error) {
	blocks, err := syntax.ParseBlocks(f)
	if err != nil {
		return nil, err
	}
	decls := make([]Decl, 0, len(blocks))
	for _, block := range blocks {
		r := block.Range()
		if decls, err = appendDecls(decls, block, Span{int32(r.Start.Byte), int32(r.End.Byte), int32(r.Start.Line)}); err != nil {
			return nil, err
		}
	}
	return decls, nil
}

// OfExpression summarises an expression that is in no block, such as a variable's value.
func OfExpression(name string, expr hclsyntax.Expression) *Part {
	a := new(Decl).newPart(name)
	a.expression(expr)
	return a.part
}

func appendDecls(decls []Decl, block *hclsyntax.Block, top Span) ([]Decl, error) {
	typ, known := syntax.TypeOf(block.Type)
	switch at := hclsafe.Range(block.TypeRange); {
	case !known:
		return nil, diag.Errorf(diag.InvalidConfig, "blocks of type %q are not known", block.Type).At(at).
			WithFix("check the spelling; if only a newer engine knows it, run that engine's full plan")
	case len(block.Labels) != typ.Labels:
		return nil, diag.Errorf(diag.InvalidConfig, "a %s block takes %d labels, not %d", block.Type, typ.Labels, len(block.Labels)).At(at)
	case slices.ContainsFunc(block.Labels, func(label string) bool { return !isName(label) }):
		return nil, diag.Errorf(diag.InvalidConfig, "%q is not a valid name", strings.Join(block.Labels, ".")).At(at).
			WithFix("start with a letter or underscore, and use only letters, digits, underscores and dashes")
	}
	if typ.Kind == target.Local {
		for _, attribute := range syntax.AttributesOf(block.Body) {
			d := Decl{Kind: target.Local, Name: attribute.Name, At: positionOf(attribute.SrcRange), Span: top}
			d.addAttribute("", "value", attribute.Expr)
			decls = append(decls, d)
		}
		return decls, nil
	}

	d := Decl{Kind: typ.Kind, Name: strings.Join(block.Labels, "."), At: positionOf(block.Range()), Span: top}
	d.Parts = make([]Part, 0, len(block.Body.Attributes)+len(block.Body.Blocks))
	for _, attribute := range syntax.AttributesOf(block.Body) {
		d.addAttribute(block.Type, attribute.Name, attribute.Expr)
	}
	for _, nested := range block.Body.Blocks {
		var err error
		switch {
		case d.Kind == target.Check && nested.Type == "data":
			if decls, err = appendDecls(decls, nested, top); err != nil {
				return nil, err
			}
			decls[len(decls)-1].InCheck = true
		case d.Kind == syntax.SettingsKind && nested.Type == "required_providers":
			for _, attribute := range syntax.AttributesOf(nested.Body) {
				decls = append(decls, requirement(attribute, top))
			}
		default:
			d.addBlock("", nested)
		}
	}
	d.Name = cmp.Or(d.Name, d.Text("from"), d.Text("to"))
	if alias := d.Text("alias"); d.Kind == target.Provider && alias != "" {
		d.Name += "." + alias
	}
	return append(decls, d), nil
}

func isName(label string) bool {
	_, err := target.Join(target.Step{Kind: target.Module, Name: label})
	return err == nil && !strings.ContainsAny(label, ".[ \t\r\n")
}

func (d *Decl) newPart(name string) *analyser {
	d.Parts = append(d.Parts, Part{Name: name, Digest: EmptyDigest.Add(name)})
	return &analyser{part: &d.Parts[len(d.Parts)-1]}
}

// addAttribute adds an argument of a block of the type owner.
func (d *Decl) addAttribute(owner, name string, expr hclsyntax.Expression) {
	if name == "description" && (owner == "variable" || owner == "output") {
		return
	}
	a := d.newPart(name)
	// These are evaluated for each instance or provisioner, and there may be none. JSON makes a connection an argument.
	if owner == "import" || name == "lifecycle.replace_triggered_by" || owner == "resource" && name == "connection" {
		a.unchecked++
	}
	isAddress := (owner == "moved" || owner == "removed" || owner == "import") && (name == "from" || name == "to")
	switch {
	case isAddress, name == "provider" && owner != "module" && owner != "provider":
		a.address(expr, isAddress)
	case name == "providers" && owner == "module":
		if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok {
			for _, item := range object.Items {
				child, _ := syntax.AddressText(item.KeyExpr, false)
				d.newPart(PassedProvider+child).address(item.ValueExpr, false)
			}
		}
	case name == "lifecycle.replace_triggered_by":
		a.expression(expr)
		a.watchedAttributes(expr)
	case name == "depends_on":
		a.expression(expr)
		a.quotedReferences(expr)
	case owner == "variable", name == "lifecycle.ignore_changes", d.Kind == syntax.SettingsKind:
		a.expression(expr)
		a.part.Refs = nil
	default:
		a.expression(expr)
	}
	text, isLiteral := syntax.Literal(expr)
	switch {
	case name == "count":
		a.part.Text = wholeNumber(expr)
	case !isLiteral || a.part.Text != "":
	case (name == "source" || name == "version") && owner == "module", name == "alias", name == "sensitive", name == "ephemeral", strings.HasPrefix(name, "lifecycle."), d.Kind == syntax.SettingsKind:
		a.part.Text = text
		a.part.Reads = nil
	}
	if owner == "data" && (!isLiteral || text != "") {
		if r, _ := a.staticPath(expr); r.Kind == ReadsContent && (r.Path == "." || syntax.IsSourceFile(r.Path)) {
			r.Kind = HandsOver
			a.part.Reads = append(a.part.Reads, r)
		}
	}
}

// wholeNumber returns the digits of a literal whole number, and "" for any other expression.
func wholeNumber(expr hclsyntax.Expression) string {
	literal, isLiteral := expr.(*hclsyntax.LiteralValueExpr)
	if !isLiteral || literal.Val.Type() != cty.Number || literal.Val.IsNull() {
		return ""
	}
	number, accuracy := literal.Val.AsBigFloat().Int64()
	if accuracy != big.Exact {
		return ""
	}
	return strconv.FormatInt(number, 10)
}

func (a *analyser) address(expr hclsyntax.Expression, withKeys bool) {
	var keys []hclsyntax.Expression
	a.part.Text, keys = syntax.AddressText(expr, withKeys)
	written, _ := syntax.AddressText(expr, true)
	a.note(written)
	for _, key := range keys {
		a.expression(key)
	}
}

// watchedAttributes notes the attribute that each reference of replace_triggered_by ends in, if any.
func (a *analyser) watchedAttributes(expr hclsyntax.Expression) {
	triggers, _ := hcl.ExprList(expr)
	if len(triggers) != len(a.part.Refs) {
		return // the engines refuse such a list
	}
	for i, trigger := range triggers {
		ref := &a.part.Refs[i]
		text, _ := syntax.AddressText(trigger.(hclsyntax.Expression), false)
		if rest, ok := strings.CutPrefix(text, ref.Name+"."); ok {
			ref.Output, _, _ = strings.Cut(rest, ".")
		}
	}
}

// quotedReferences reads depends_on = ["a.b"], which the engines still accept.
func (a *analyser) quotedReferences(expr hclsyntax.Expression) {
	list, _ := hcl.ExprList(expr)
	for _, element := range list {
		if text, ok := syntax.Literal(element.(hclsyntax.Expression)); ok {
			if quoted, err := hclsafe.ParseExpression([]byte(text), "", element.Range().Start); err == nil {
				a.expression(quoted)
			}
		}
	}
}

func (d *Decl) addBlock(prefix string, block *hclsyntax.Block) {
	switch {
	case block.Type == "lifecycle" && prefix == "":
		for _, attribute := range syntax.AttributesOf(block.Body) {
			d.addAttribute("lifecycle", "lifecycle."+attribute.Name, attribute.Expr)
		}
		for _, nested := range block.Body.Blocks {
			d.addBlock("lifecycle.", nested)
		}
	case block.Type == "_" && prefix == "": // escapes arguments that are named like meta-arguments
		for _, attribute := range syntax.AttributesOf(block.Body) {
			d.newPart(EscapedArgument + attribute.Name).expression(attribute.Expr)
		}
		for _, nested := range block.Body.Blocks {
			d.addBlock(EscapedArgument, nested)
		}
	default:
		name := syntax.GeneratedType(block)
		a := d.newPart(prefix + name)
		a.block(block)
		if d.Kind == syntax.SettingsKind {
			a.part.Text, a.part.Refs = strings.Join(block.Labels, ""), nil
		}
		if d.Kind == syntax.SettingsKind && name == "encryption" {
			a.part.Reads = nil // a passphrase would pass for a path, and be cached
		}
	}
}

func (a *analyser) block(block *hclsyntax.Block) {
	a.note(block.Type)
	a.note(block.Labels...)
	// A dynamic block may never expand, and a connection is evaluated only for a provisioner.
	if block.Type == "content" || block.Type == "connection" {
		a.unchecked++
		defer func() { a.unchecked-- }()
	}
	a.WalkBlock(block, func(attribute *hclsyntax.Attribute) {
		a.note(attribute.Name)
		a.expression(attribute.Expr)
	}, a.block)
	a.note("}")
}

func requirement(attribute *hclsyntax.Attribute, top Span) Decl {
	d := Decl{Kind: syntax.RequirementKind, Name: attribute.Name, At: positionOf(attribute.SrcRange), Span: top}
	object, ok := attribute.Expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		d.newPart("version").address(attribute.Expr, false)
		return d
	}
	for _, item := range object.Items {
		name, _ := syntax.AddressText(item.KeyExpr, false)
		d.newPart(name).address(item.ValueExpr, false)
	}
	return d
}
