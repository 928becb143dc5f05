package stack

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// alias is a block whose value is a data source, or a part of it that still holds all outputs, as
// in locals { network = data.terraform_remote_state.network.outputs }. It reads none of them itself.
type alias struct {
	block target.Block
	// steps leads from the data source to the block's value.
	steps []string
}

// readersOf returns the blocks that read a data source's outputs, each with the output that it names.
func (e *evaluation) readersOf(data graph.Node) (readers []reader) {
	// The steps to an output are the instance's key, if any, then "outputs" or "values", and then its name.
	nameAt := 1
	if data.Repetition != graph.Single {
		nameAt = 2
	}
	seen := map[target.Block]bool{}
	for pending := []alias{{block: data.Block}}; len(pending) > 0; pending = pending[1:] {
		current := pending[0]
		for _, dependent := range e.valueDependents(current.block) {
			uses := e.usesIn(dependent, current.block)
			if len(uses) == 0 { // in a form that is not understood here
				readers = append(readers, reader{block: dependent})
			}
			for _, use := range uses {
				steps := slices.Concat(current.steps, use.steps)
				isRootOutput := dependent.Kind() == target.Output && dependent.Module().IsRoot()
				if len(steps) <= nameAt && use.isValue && !isRootOutput && !seen[dependent] {
					seen[dependent] = true
					pending = append(pending, alias{dependent, steps})
					continue
				}
				r := reader{block: dependent}
				if len(steps) > nameAt {
					r.output = steps[nameAt]
				}
				if len(steps) > 0 && data.Repetition == graph.ForEach {
					r.key = steps[0]
				}
				readers = append(readers, r)
			}
		}
	}
	return readers
}

// valueDependents returns the blocks that use a block's value. Of all that is in a module, its caller sees only the outputs.
func (e *evaluation) valueDependents(b target.Block) (dependents []target.Block) {
	for edge := range e.tree.Graph.Dependents(b) {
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
func (e *evaluation) usesIn(dependent, used target.Block) (uses []use) {
	in, name := e.tree.Calls[used.Module()], strings.Split(target.NewBlock(target.Address{}, used.Kind(), used.Name()).String(), ".")
	if used.Kind() == target.Output {
		name = []string{"module", in.Block.Name, used.Name()}
		if in.Block.Part("count") != nil || in.Block.Part("for_each") != nil {
			name = slices.Insert(name, 2, "")
		}
		in = in.Parent
	}
	for _, d := range e.definitionsOf(dependent) {
		if d.in != in {
			continue
		}
		for expr, steps := range chainsIn(d.node) {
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
		if steps, links := chainOf(expr); len(steps) > 0 {
			chains[expr] = steps
			for _, link := range links {
				inner[link] = true
			}
		}
		return nil
	})
	return chains
}

// chainOf returns the names in a reference and in the selections from it, and the expressions that it is made of.
func chainOf(expr hclsyntax.Expression) (steps []string, links []hclsyntax.Expression) {
	source, more := selection(expr)
	if source == nil {
		return more, []hclsyntax.Expression{expr}
	}
	steps, links = chainOf(source)
	if len(steps) == 0 {
		return nil, nil
	}
	return append(steps, more...), append(links, expr)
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
			key, isLiteral := syntax.Literal(e.Args[1])
			if isLiteral && len(e.Args) == 2 || isLiteral && isConstant(e.Args[2]) {
				return e.Args[0], []string{key}
			}
		}
	}
	return nil, nil
}

func isConstant(expr hclsyntax.Expression) bool { return len(expr.Variables()) == 0 }

func namesIn(t hcl.Traversal) []string {
	names := make([]string, len(t))
	for i := range t {
		names[i] = syntax.AttributeAt(t, i)
	}
	return names
}
