package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

type blockType struct {
	kind   target.Kind
	labels int
}

var blockTypes = map[string]blockType{
	"resource": {target.Resource, 2}, "data": {target.Data, 2}, "ephemeral": {target.Ephemeral, 2},
	"action": {target.Action, 2}, "module": {target.Module, 1}, "variable": {target.Variable, 1},
	"locals": {target.Local, 0}, "output": {target.Output, 1}, "provider": {target.Provider, 1},
	"check": {target.Check, 1}, "moved": {target.Moved, 0}, "removed": {target.Removed, 0},
	"import": {target.Import, 0}, "terraform": {settingsKind, 0}, "language": {settingsKind, 0},
}

// parseBlocks returns the top-level blocks of a file in either syntax.
func parseBlocks(f *file) (hclsyntax.Blocks, error) {
	if f.isJSON() {
		return jsonBlocks(f)
	}
	body, err := hclsafe.Parse(f.src, f.name)
	if err != nil {
		return nil, err
	}
	for _, stray := range attributesOf(body) {
		return nil, diag.Errorf(diag.InvalidConfig, "the argument %s is outside any block", stray.Name).
			At(hclsafe.Range(stray.NameRange)).WithFix("move it into a block, or into a .tfvars file")
	}
	return body.Blocks, nil
}

func summarise(f *file) ([]decl, error) {
	blocks, err := parseBlocks(f)
	if err != nil {
		return nil, err
	}
	decls := make([]decl, 0, len(blocks))
	for _, block := range blocks {
		r := block.Range()
		if decls, err = appendDecls(decls, block, span{int32(r.Start.Byte), int32(r.End.Byte), int32(r.Start.Line)}); err != nil {
			return nil, err
		}
	}
	return decls, nil
}

func appendDecls(decls []decl, block *hclsyntax.Block, top span) ([]decl, error) {
	typ, known := blockTypes[block.Type]
	switch at := hclsafe.Range(block.TypeRange); {
	case !known:
		return nil, diag.Errorf(diag.InvalidConfig, "blocks of type %q are not known", block.Type).At(at).
			WithFix("check the spelling; if only a newer engine knows it, run that engine's full plan")
	case len(block.Labels) != typ.labels:
		return nil, diag.Errorf(diag.InvalidConfig, "a %s block takes %d labels, not %d", block.Type, typ.labels, len(block.Labels)).At(at)
	case slices.ContainsFunc(block.Labels, func(label string) bool { return !isName(label) }):
		return nil, diag.Errorf(diag.InvalidConfig, "%q is not a valid name", strings.Join(block.Labels, ".")).At(at).
			WithFix("start with a letter or underscore, and use only letters, digits, underscores and dashes")
	}
	if typ.kind == target.Local {
		for _, attribute := range attributesOf(block.Body) {
			d := decl{kind: target.Local, name: attribute.Name, at: positionOf(attribute.SrcRange), span: top}
			d.addAttribute("", "value", attribute.Expr)
			decls = append(decls, d)
		}
		return decls, nil
	}

	d := decl{kind: typ.kind, name: strings.Join(block.Labels, "."), at: positionOf(block.Range()), span: top}
	d.parts = make([]part, 0, len(block.Body.Attributes)+len(block.Body.Blocks))
	for _, attribute := range attributesOf(block.Body) {
		d.addAttribute(block.Type, attribute.Name, attribute.Expr)
	}
	for _, nested := range block.Body.Blocks {
		var err error
		switch {
		case d.kind == target.Check && nested.Type == "data":
			if decls, err = appendDecls(decls, nested, top); err != nil {
				return nil, err
			}
			decls[len(decls)-1].inCheck = true
		case d.kind == settingsKind && nested.Type == "required_providers":
			for _, attribute := range attributesOf(nested.Body) {
				decls = append(decls, requirement(attribute, top))
			}
		default:
			d.addBlock("", nested)
		}
	}
	d.name = cmp.Or(d.name, d.text("from"), d.text("to"))
	if alias := d.text("alias"); d.kind == target.Provider && alias != "" {
		d.name += "." + alias
	}
	return append(decls, d), nil
}

func isName(label string) bool {
	_, err := target.Join(target.Step{Kind: target.Module, Name: label})
	return err == nil && !strings.ContainsAny(label, ".[ \t\r\n")
}

func attributesOf(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Or(a.SrcRange.Start.Byte-b.SrcRange.Start.Byte, strings.Compare(a.Name, b.Name))
	})
}

func (d *decl) newPart(name string) *analyser {
	d.parts = append(d.parts, part{name: name, digest: emptyDigest.add(name)})
	return &analyser{part: &d.parts[len(d.parts)-1]}
}

// addAttribute adds an argument of a block of the type owner.
func (d *decl) addAttribute(owner, name string, expr hclsyntax.Expression) {
	if name == "description" && (owner == "variable" || owner == "output") {
		return
	}
	a := d.newPart(name)
	isAddress := (owner == "moved" || owner == "removed" || owner == "import") && (name == "from" || name == "to")
	switch {
	case isAddress, name == "provider" && owner != "module" && owner != "provider":
		a.address(expr, isAddress)
	case name == "providers" && owner == "module":
		if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok {
			for _, item := range object.Items {
				child, _ := addressText(item.KeyExpr, false)
				d.newPart(passedProvider+child).address(item.ValueExpr, false)
			}
		}
	case name == "depends_on":
		a.expression(expr)
		a.quotedReferences(expr)
	case owner == "variable", name == "lifecycle.ignore_changes", d.kind == settingsKind:
		a.expression(expr)
		a.part.refs = nil
	default:
		a.expression(expr)
	}
	text, isLiteral := literal(expr)
	switch {
	case !isLiteral || a.part.text != "":
	case name == "source" && owner == "module", name == "alias", name == "sensitive", name == "ephemeral", strings.HasPrefix(name, "lifecycle."), d.kind == settingsKind:
		a.part.text = text
		a.part.reads = nil
	}
	if owner == "data" && (!isLiteral || text != "") {
		if r, _ := a.staticPath(expr); r.kind == readsContent && (r.path == "." || IsSourceFile(r.path)) {
			r.kind = handsOver
			a.part.reads = append(a.part.reads, r)
		}
	}
}

const passedProvider = "providers."

func (a *analyser) address(expr hclsyntax.Expression, withKeys bool) {
	var keys []hclsyntax.Expression
	a.part.text, keys = addressText(expr, withKeys)
	written, _ := addressText(expr, true)
	a.note(written)
	for _, key := range keys {
		a.expression(key)
	}
}

// quotedReferences reads depends_on = ["a.b"], which the engines still accept.
func (a *analyser) quotedReferences(expr hclsyntax.Expression) {
	list, _ := hcl.ExprList(expr)
	for _, element := range list {
		if text, ok := literal(element.(hclsyntax.Expression)); ok {
			if quoted, err := hclsafe.ParseExpression([]byte(text), "", element.Range().Start); err == nil {
				a.expression(quoted)
			}
		}
	}
}

func (d *decl) addBlock(prefix string, block *hclsyntax.Block) {
	switch {
	case block.Type == "lifecycle" && prefix == "":
		for _, attribute := range attributesOf(block.Body) {
			d.addAttribute("lifecycle", "lifecycle."+attribute.Name, attribute.Expr)
		}
		for _, nested := range block.Body.Blocks {
			d.addBlock("lifecycle.", nested)
		}
	case block.Type == "_" && prefix == "": // escapes arguments that are named like meta-arguments
		for _, attribute := range attributesOf(block.Body) {
			d.newPart(escapedArgument + attribute.Name).expression(attribute.Expr)
		}
		for _, nested := range block.Body.Blocks {
			d.addBlock(escapedArgument, nested)
		}
	default:
		name := block.Type
		if name == "dynamic" && len(block.Labels) == 1 {
			name = block.Labels[0]
		}
		a := d.newPart(prefix + name)
		a.block(block)
		if d.kind == settingsKind {
			a.part.text, a.part.refs = strings.Join(block.Labels, ""), nil
		}
	}
}

const escapedArgument = "_."

// iterator returns the name that a dynamic block binds, if block is one.
func iterator(block *hclsyntax.Block) []string {
	if block.Type != "dynamic" || len(block.Labels) != 1 {
		return nil
	}
	if named := block.Body.Attributes["iterator"]; named != nil {
		name, _ := addressText(named.Expr, false)
		return []string{name}
	}
	return block.Labels
}

// walkBlock visits a nested block's arguments, with iterators in scope where they apply.
func (s *scope) walkBlock(block *hclsyntax.Block, attribute func(*hclsyntax.Attribute), nested func(*hclsyntax.Block)) {
	outer := s.bound
	inner := slices.Concat(outer, iterator(block))
	for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		if s.bound = inner; name == "for_each" {
			s.bound = outer
		}
		attribute(block.Body.Attributes[name])
	}
	for _, child := range block.Body.Blocks {
		s.bound = inner
		nested(child)
	}
	s.bound = outer
}

func (a *analyser) block(block *hclsyntax.Block) {
	a.note(block.Type)
	a.note(block.Labels...)
	a.walkBlock(block, func(attribute *hclsyntax.Attribute) {
		a.note(attribute.Name)
		a.expression(attribute.Expr)
	}, a.block)
	a.note("}")
}

func requirement(attribute *hclsyntax.Attribute, top span) decl {
	d := decl{kind: requirementKind, name: attribute.Name, at: positionOf(attribute.SrcRange), span: top}
	object, ok := attribute.Expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		d.newPart("version").address(attribute.Expr, false)
		return d
	}
	for _, item := range object.Items {
		name, _ := addressText(item.KeyExpr, false)
		d.newPart(name).address(item.ValueExpr, false)
	}
	return d
}
