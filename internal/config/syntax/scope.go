package syntax

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Scope tracks the names that for expressions and dynamic blocks bind.
type Scope struct{ Bound []string }

// Bind puts in scope the names that node binds.
func (s *Scope) Bind(node hclsyntax.Node) {
	if child, ok := node.(hclsyntax.ChildScope); ok {
		s.Bound = slices.AppendSeq(s.Bound, maps.Keys(child.LocalNames))
	}
}

// Unbind undoes [Scope.Bind].
func (s *Scope) Unbind(node hclsyntax.Node) {
	if child, ok := node.(hclsyntax.ChildScope); ok {
		s.Bound = s.Bound[:len(s.Bound)-len(child.LocalNames)]
	}
}

// PathAttribute returns "module" for path.module, and so on.
func (s *Scope) PathAttribute(node hclsyntax.Node) string {
	if e, ok := node.(*hclsyntax.ScopeTraversalExpr); ok && e.Traversal.RootName() == "path" && !slices.Contains(s.Bound, "path") {
		return AttributeAt(e.Traversal, 1)
	}
	return ""
}

// GeneratedType returns the type of a nested block or, for a dynamic one, of the blocks that it makes.
func GeneratedType(block *hclsyntax.Block) string {
	if block.Type == "dynamic" && len(block.Labels) == 1 {
		return block.Labels[0]
	}
	return block.Type
}

// iterator returns the name that a dynamic block binds, if block is one.
func iterator(block *hclsyntax.Block) []string {
	if block.Type != "dynamic" || len(block.Labels) != 1 {
		return nil
	}
	if named := block.Body.Attributes["iterator"]; named != nil {
		name, _ := AddressText(named.Expr, false)
		return []string{name}
	}
	return block.Labels
}

// WalkBlock visits a nested block's arguments, with iterators in scope where they apply.
func (s *Scope) WalkBlock(block *hclsyntax.Block, attribute func(*hclsyntax.Attribute), nested func(*hclsyntax.Block)) {
	outer := s.Bound
	inner := slices.Concat(outer, iterator(block))
	for _, name := range slices.Sorted(maps.Keys(block.Body.Attributes)) {
		if s.Bound = inner; name == "for_each" {
			s.Bound = outer
		}
		attribute(block.Body.Attributes[name])
	}
	for _, child := range block.Body.Blocks {
		s.Bound = inner
		nested(child)
	}
	s.Bound = outer
}
