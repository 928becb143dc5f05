// Package uses finds which blocks read which outputs of another state.
package uses

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// Finder looks at one configuration.
type Finder struct {
	Tree   *config.Tree
	Source *values.Source
}

// Reader is a block that reads an output. An empty Output stands for any.
type Reader struct {
	Block  target.Block
	Output string
	// Key is that of the data source's instance, if the reference spells it out.
	Key string
}

// Definition is an expression or a body that defines a block, and the call in which it is written.
type Definition struct {
	In   *config.Call
	Node hclsyntax.Node
	// value is what the block gives, if it is a variable, a local value or an output.
	value hclsyntax.Expression
}

// Definitions returns all that defines a block.
func (f Finder) Definitions(b target.Block) []Definition {
	in := f.Tree.Calls[b.Module()]
	var found []Definition
	if body := f.Source.Body(in, b.Kind(), b.Name()); body != nil {
		own := Definition{In: in, Node: body}
		if value := body.Attributes["value"]; value != nil && (b.Kind() == target.Local || b.Kind() == target.Output) {
			own.value = value.Expr
		}
		found = append(found, own)
	}
	if b.Kind() == target.Variable && in.Parent != nil {
		call := f.Source.Body(in.Parent, target.Module, in.Block.Name)
		if argument := call.Attributes[b.Name()]; argument != nil && config.IsCallArgument(b.Name()) {
			found = append(found, Definition{In: in.Parent, Node: argument.Expr, value: argument.Expr})
		}
	}
	return found
}

// alias is a block whose value is a data source, or a part of it that still holds all outputs, as
// in locals { network = data.terraform_remote_state.network.outputs }. It reads none of them itself.
type alias struct {
	block target.Block
	// steps leads from the data source to the block's value.
	steps []string
}

// Readers returns the blocks that read a data source's outputs, each with the output that it names.
func (f Finder) Readers(data graph.Node) (readers []Reader) {
	// The steps to an output are the instance's key, if any, then "outputs" or "values", and then its name.
	nameAt := 1
	if data.Repetition != graph.Single {
		nameAt = 2
	}
	seen := map[target.Block]bool{}
	for pending := []alias{{block: data.Block}}; len(pending) > 0; pending = pending[1:] {
		current := pending[0]
		for _, dependent := range f.valueDependents(current.block) {
			uses := f.usesIn(dependent, current.block)
			if len(uses) == 0 { // in a form that is not understood here
				readers = append(readers, Reader{Block: dependent})
			}
			for _, use := range uses {
				steps := slices.Concat(current.steps, use.steps)
				isRootOutput := dependent.Kind() == target.Output && dependent.Module().IsRoot()
				if len(steps) <= nameAt && use.isValue && !isRootOutput && !seen[dependent] {
					seen[dependent] = true
					pending = append(pending, alias{dependent, steps})
					continue
				}
				r := Reader{Block: dependent}
				if len(steps) > nameAt {
					r.Output = steps[nameAt]
				}
				if len(steps) > 0 && data.Repetition == graph.ForEach {
					r.Key = steps[0]
				}
				readers = append(readers, r)
			}
		}
	}
	return readers
}

// valueDependents returns the blocks that use a block's value. Of all that is in a module, its caller sees only the outputs.
func (f Finder) valueDependents(b target.Block) (dependents []target.Block) {
	for edge := range f.Tree.Graph.Dependents(b) {
		onlyWaits := edge.Kind == graph.DependsOn || edge.Kind == graph.Module && b.Kind() != target.Output
		if !onlyWaits {
			dependents = append(dependents, edge.From)
		}
	}
	slices.SortFunc(dependents, target.Block.Compare)
	return slices.Compact(dependents)
}

// use is a reference with all the attributes and keys that follow it. One that is computed is empty.
type use struct {
	steps []string
	// isValue says that the referring block gives this, and nothing else.
	isValue bool
}

// usesIn returns the references of one block to another, without the steps that name the other.
func (f Finder) usesIn(dependent, used target.Block) (uses []use) {
	in, name := f.Tree.Calls[used.Module()], strings.Split(target.NewBlock(target.Address{}, used.Kind(), used.Name()).String(), ".")
	if used.Kind() == target.Output {
		name = []string{"module", in.Block.Name, used.Name()}
		if in.Block.Part("count") != nil || in.Block.Part("for_each") != nil {
			name = slices.Insert(name, 2, "")
		}
		in = in.Parent
	}
	for _, d := range f.Definitions(dependent) {
		if d.In != in {
			continue
		}
		for expr, steps := range chainsIn(d.Node) {
			if mayStartWith(steps, name) {
				rest := steps[min(len(name), len(steps)):]
				uses = append(uses, use{steps: rest, isValue: expr == d.value && len(steps) >= len(name)})
			}
		}
	}
	return uses
}

func mayStartWith(steps, name []string) bool {
	for i := range min(len(steps), len(name)) {
		if steps[i] != name[i] && steps[i] != "" && name[i] != "" {
			return false
		}
	}
	return true
}

// chainsIn returns the longest chains in an expression or a body.
func chainsIn(node hclsyntax.Node) map[hclsyntax.Expression][]string {
	chains := map[hclsyntax.Expression][]string{}
	inner := map[hclsyntax.Expression]bool{}
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics { // the visitor reports nothing
		expr, isExpression := node.(hclsyntax.Expression)
		if !isExpression || inner[expr] {
			return nil
		}
		if steps := chainOf(expr); len(steps) > 0 {
			chains[expr] = steps
			for link := expr; link != nil; link, _ = selection(link) {
				inner[link] = true
			}
		}
		return nil
	})
	return chains
}

// chainOf returns the names in a reference and in the selections from it.
func chainOf(expr hclsyntax.Expression) []string {
	source, more := selection(expr)
	if source == nil {
		return more
	}
	if steps := chainOf(source); len(steps) > 0 {
		return append(steps, more...)
	}
	return nil
}

// selection returns what an expression selects from, and by which steps. A reference has no source.
func selection(expr hclsyntax.Expression) (source hclsyntax.Expression, steps []string) {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		steps = namesIn(e.Traversal)
		steps[0] = e.Traversal.RootName()
		return nil, steps
	case *hclsyntax.RelativeTraversalExpr:
		return e.Source, namesIn(e.Traversal)
	case *hclsyntax.IndexExpr:
		key, _ := syntax.Literal(e.Key)
		return e.Collection, []string{key}
	case *hclsyntax.ParenthesesExpr:
		return e.Expression, nil
	case *hclsyntax.TemplateWrapExpr:
		return e.Wrapped, nil
	case *hclsyntax.FunctionCallExpr:
		if syntax.FunctionName(e) == "lookup" && len(e.Args) >= 2 && !e.ExpandFinal {
			hasConstantDefault := len(e.Args) == 2 || len(e.Args[2].Variables()) == 0
			if key, isLiteral := syntax.Literal(e.Args[1]); isLiteral && hasConstantDefault {
				return e.Args[0], []string{key}
			}
		}
	}
	return nil, nil
}

func namesIn(t hcl.Traversal) []string {
	names := make([]string, len(t))
	for i := range t {
		names[i] = syntax.AttributeAt(t, i)
	}
	return names
}
