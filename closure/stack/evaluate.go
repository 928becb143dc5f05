package stack

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// evaluation is a loaded root, ready for the evaluator.
type evaluation struct {
	tree   *config.Tree
	source *values.Source
	scope  *eval.Scope
	root   *root
}

func (a *analysis) newEvaluation(r *root, tree *config.Tree) *evaluation {
	given := values.Given{AbsoluteDir: snapshot.Absolute(r.view.dir), StartDir: snapshot.Absolute(r.view.dir)}
	for _, name := range tree.Options.VarFiles {
		given.Vars = append(given.Vars, values.Var{File: name})
	}
	source := values.Of(tree, given)
	source.Share(&a.parsed)
	return &evaluation{tree: tree, source: source, root: r}
}

// evaluate takes a root variable from its default, its files and Terragrunt's
// inputs. One that some other variable file sets may have any value.
func (a *analysis) evaluate(r *root, tree *config.Tree) *evaluation {
	e := a.newEvaluation(r, tree)
	assigned := e.source.Inputs.Variables
	var inputs map[string]terragrunt.Setting
	if r.unit != nil {
		inputs = r.unit.Inputs
	}
	_, hasOtherInputs := inputs[terragrunt.OtherInputs]
	for _, name := range tree.Root.Module.Names(target.Variable) {
		_, isInFile := assigned[name]
		input, isInput := inputs[name]
		switch {
		case a.loose.sets(r.dir, name):
			assigned[name] = unknownAssignment()
		case isInFile:
		case isInput && input.Constant.IsKnown():
			assigned[name] = eval.Assignment{Expr: &hclsyntax.LiteralValueExpr{Val: input.Constant}}
		case isInput || hasOtherInputs:
			assigned[name] = unknownAssignment()
		}
	}
	e.scope = e.source.Root()
	return e
}

// evaluateForAnyInput takes every root variable as unknown.
func (a *analysis) evaluateForAnyInput(r *root, tree *config.Tree) *evaluation {
	e := a.newEvaluation(r, tree)
	for _, name := range tree.Root.Module.Names(target.Variable) {
		e.source.Inputs.Variables[name] = unknownAssignment()
	}
	e.scope = e.source.Root()
	return e
}

func unknownAssignment() eval.Assignment {
	return eval.Assignment{Expr: &hclsyntax.FunctionCallExpr{Name: "given_elsewhere"}}
}

// maxInstances limits how many instances of a block or a module are evaluated one by one.
const maxInstances = 500

// keysOf returns the keys of a block's instances, or the zero key, which stands for any.
// A block with no instances counts too, since a variable may give it some.
func keysOf(b *eval.Block, limit int) []target.Key {
	keys, areKnown := b.Keys()
	if !areKnown || len(keys) == 0 || len(keys) > limit {
		return []target.Key{{}}
	}
	return keys
}

// scopesOf returns at most limit scopes, which together stand for all instances of a call.
// It reports false if some instance cannot be evaluated.
func (e *evaluation) scopesOf(call *config.Call, limit int) ([]*eval.Scope, bool) {
	if call.Parent == nil {
		return []*eval.Scope{e.scope}, true
	}
	parents, ok := e.scopesOf(call.Parent, limit)
	var scopes []*eval.Scope
	for _, parent := range parents {
		block := parent.Block(target.Module, call.Block.Name)
		for _, key := range keysOf(block, limit/len(parents)) {
			child := block.Child(key)
			if child == nil {
				return nil, false
			}
			scopes = append(scopes, child)
		}
	}
	return scopes, ok
}

// definition is an expression or a body that defines a block, and the call in which it is written.
type definition struct {
	in   *config.Call
	node hclsyntax.Node
	// value is what the block gives, if it is a variable, a local value or an output.
	value hclsyntax.Expression
}

func (e *evaluation) definitionsOf(b target.Block) []definition {
	in := e.tree.Calls[b.Module()]
	var found []definition
	if body := e.source.Body(in, b.Kind(), b.Name()); body != nil {
		own := definition{in: in, node: body}
		if value := body.Attributes["value"]; value != nil && (b.Kind() == target.Local || b.Kind() == target.Output) {
			own.value = value.Expr
		}
		found = append(found, own)
	}
	if b.Kind() == target.Variable && in.Parent != nil {
		call := e.source.Body(in.Parent, target.Module, in.Block.Name)
		if argument := call.Attributes[b.Name()]; argument != nil && config.IsCallArgument(b.Name()) {
			found = append(found, definition{in: in.Parent, node: argument.Expr, value: argument.Expr})
		}
	}
	return found
}
