package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

var prefixedKinds = map[string]target.Kind{"resource": target.Resource, "data": target.Data, "ephemeral": target.Ephemeral}

// blockAt returns the resource or module call that a traversal starts with, if any, and the steps after it.
func (s *Scope) blockAt(t hcl.Traversal) (*Block, hcl.Traversal) {
	root, name := t.RootName(), syntax.AttributeAt(t, 1)
	if kind, prefixed := prefixedKinds[root]; prefixed {
		return s.Block(kind, name+"."+syntax.AttributeAt(t, 2)), t[min(3, len(t)):]
	}
	if root == "module" {
		return s.Block(target.Module, name), t[min(2, len(t)):]
	}
	return s.Block(target.Resource, root+"."+name), t[min(2, len(t)):]
}

// reference resolves the start of a traversal, and returns the steps that are left.
func (f *frame) reference(t hcl.Traversal) (*Value, hcl.Traversal) {
	root, name := t.RootName(), syntax.AttributeAt(t, 1)
	for b := f.bound; b != nil; b = b.outer {
		if b.name == root {
			return b.value, t[1:]
		}
	}
	if f.inputs.Dialect != nil && f.templates == 0 {
		return f.inputs.Dialect.Reference(t)
	}
	if name == "" || f.templates > 0 {
		return f.opaque("name " + root), t[1:]
	}
	var v *Value
	switch root {
	case "var":
		v = f.namedValue(target.Variable, name)
	case "local":
		v = f.namedValue(target.Local, name)
	case "each", "count":
		v = f.each.get(root, name)
	case "path":
		v = f.path(name)
	case "terraform", "tofu":
		if name == "workspace" && f.inputs.Workspace != "" {
			v = text(f.inputs.Workspace)
		}
	default:
		if block, rest := f.blockAt(t); block != nil {
			return f.referenceTo(block, t.SourceRange()), rest
		}
	}
	if v == nil { // self, a type, a provider's name, or something undeclared
		v = f.opaque("name " + root + "." + name)
	}
	return v, t[2:]
}

func (s *Scope) namedValue(kind target.Kind, name string) *Value {
	if result := s.Named(kind, name); result != nil {
		return result.Value
	}
	return nil
}

func (f *frame) path(name string) *Value {
	var dir string
	switch name {
	case "module":
		dir = f.module.Dir()
	case "root":
		dir = "."
	case "cwd":
		dir = f.inputs.StartDir
	}
	if dir == "" {
		return f.opaque("path." + name).with(readsAnyFile)
	}
	return &Value{constant: cty.StringVal(dir), rooted: true}
}

func (f *frame) referenceTo(b *Block, at hcl.Range) *Value {
	v := b.values.Get(at, func() *Value { return b.value(at) })
	if b.kind != target.Module && b.repetition == once {
		f.see(v.reads)
	}
	return v
}

// namesOutput reports whether the steps after a module call that is not repeated lead straight to one output.
func (b *Block) namesOutput(rest hcl.Traversal) bool {
	if b.kind != target.Module || b.repetition != once || len(rest) == 0 {
		return false
	}
	_, isAttribute := rest[0].(hcl.TraverseAttr)
	return isAttribute
}

// dependsOn reads every instance of what a list names, whatever keys it gives.
func (f *frame) dependsOn(list hclsyntax.Expression) *Value {
	var values []*Value
	for _, t := range waitedFor(list) {
		b, rest := f.blockAt(t)
		if b == nil || b.namesOutput(rest) {
			values = append(values, f.traverse(f.reference(t)))
		} else {
			values = append(values, b.whole(t.SourceRange()))
		}
	}
	f.see(readsOf(values))
	return Unknown("depends_on", values...)
}

// waitedFor returns the references in a depends_on list, quoted ones too.
func waitedFor(list hclsyntax.Expression) []hcl.Traversal {
	references := list.Variables()
	elements, _ := hcl.ExprList(list)
	for _, element := range elements {
		quoted, ok := element.(*hclsyntax.TemplateExpr)
		if !ok || !quoted.IsStringLiteral() {
			continue
		}
		source, _ := quoted.Value(nil)
		if expr, err := hclsafe.ParseExpression([]byte(source.AsString()), list.Range().Filename, quoted.Range().Start); err == nil {
			references = append(references, expr.Variables()...)
		}
	}
	return references
}
