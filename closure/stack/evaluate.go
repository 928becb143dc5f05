package stack

import (
	"iter"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/uses"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/target"
)

// evaluation is a loaded root, ready for the evaluator.
type evaluation struct {
	uses.Finder
	scope *eval.Scope
	root  *root
	// hasGuessed says that a variable has another value than it would with [asWritten].
	hasGuessed bool
	// skipsEmpty leaves out a block with no instances. Otherwise it counts, since a variable may give it some.
	skipsEmpty bool
}

// assumption says which values the root variables have that a command line may set.
type assumption uint8

const (
	asWritten    assumption = iota // their default, or what some variable file gives them
	anyDefault                     // any if they have only a default, and else as written
	anyFileValue                   // any, if some variable file sets them
	anyStage                       // any, also if their default looks like the name of a stage, and the root is not named after it
	anyValue                       // any, also if they have only a default
)

// evaluate takes a root variable from its files and Terragrunt's inputs, and else as assumed.
func (a *analysis) evaluate(r *root, tree *config.Tree, assumed assumption, watch func(eval.FileCall)) *evaluation {
	given := values.Given{AbsoluteDir: snapshot.Absolute(r.view.dir), StartDir: snapshot.Absolute(r.view.dir)}
	for _, name := range tree.Options.VarFiles {
		given.Vars = append(given.Vars, values.Var{File: name})
	}
	source := values.Of(tree, given)
	source.Inputs.Watch = watch
	e := &evaluation{Finder: uses.Finder{Tree: tree, Source: source}, root: r}

	var inputs map[string]terragrunt.Setting
	if r.unit != nil {
		inputs = r.unit.Inputs
	}
	_, hasOtherInputs := inputs[terragrunt.OtherInputs]
	assigned, inLooseFiles := source.Inputs.Variables, a.loose.valuesFor(r)
	for _, name := range tree.Root.Module.Names(target.Variable) {
		_, isInFile := assigned[name]
		input, isInput := inputs[name]
		switch {
		case isInFile:
		case isInput && input.Constant.IsKnown():
			assigned[name] = eval.Assignment{Expr: &hclsyntax.LiteralValueExpr{Val: input.Constant}}
		case isInput || hasOtherInputs:
			assigned[name] = eval.Assignment{Expr: givenElsewhere()}
		}
		_, isAssigned := assigned[name]
		loose := inLooseFiles[name]
		switch {
		case len(loose) > 0 && (assumed == asWritten || assumed == anyDefault):
			assigned[name] = eval.Assignment{Expr: e.oneOf(name, loose)}
		case len(loose) > 0, !isAssigned && (assumed == anyValue || assumed == anyDefault || assumed == anyStage && e.mayNameAStage(name)):
			assigned[name], e.hasGuessed = eval.Assignment{Expr: givenElsewhere()}, true
		}
	}
	e.scope = source.Root()
	return e
}

// mayNameAStage reports whether a default is one word, such as dev, which the root's own directory and state do not have.
// A default that is a path or a host says more than that the variable may be anything.
func (e *evaluation) mayNameAStage(variable string) bool {
	fallback := e.Source.Body(e.Tree.Root, target.Variable, variable).Attributes["default"]
	if fallback == nil {
		return false
	}
	value, problems := fallback.Expr.Value(nil)
	if problems.HasErrors() || value.IsNull() || !value.Type().IsPrimitiveType() {
		return false
	}
	if value.Type() != cty.String {
		return true
	}
	inWords := func(text string) string { return notInWord.ReplaceAllString(" "+text+" ", " ") }
	own := inWords(e.root.dir)
	for _, id := range e.root.states {
		own += inWords(id.Place)
	}
	return value.AsString() == "" || !strings.ContainsAny(value.AsString(), "/.") && !strings.Contains(own, inWords(value.AsString()))
}

var notInWord = regexp.MustCompile(`[^\pL\pN]+`)

// oneOf returns an expression for what a variable is with any of these values, or with none.
func (e *evaluation) oneOf(name string, loose []hclsyntax.Expression) hclsyntax.Expression {
	choice := e.Source.Inputs.Variables[name].Expr
	if fallback := e.Source.Body(e.Tree.Root, target.Variable, name).Attributes["default"]; choice == nil && fallback != nil {
		choice = fallback.Expr
	}
	if choice == nil {
		choice, loose = loose[0], loose[1:]
	}
	for _, value := range loose {
		choice = &hclsyntax.ConditionalExpr{Condition: givenElsewhere(), TrueResult: value, FalseResult: choice}
	}
	return choice
}

func givenElsewhere() hclsyntax.Expression {
	return &hclsyntax.FunctionCallExpr{Name: eval.FromOutside}
}

// maxInstances limits how many instances of a block or a module are evaluated one by one.
const maxInstances = 500

// instancesIn yields at most limit instances of a block, by their keys. The zero key stands for any.
func (e *evaluation) instancesIn(scopes []*eval.Scope, kind target.Kind, name string, limit int) iter.Seq2[*eval.Block, target.Key] {
	return func(yield func(*eval.Block, target.Key) bool) {
		for _, scope := range scopes {
			block := scope.Block(kind, name)
			keys, areKnown := block.Keys()
			if !areKnown || len(keys) == 0 && !e.skipsEmpty || len(keys) > limit/len(scopes) {
				keys = []target.Key{{}}
			}
			for _, key := range keys {
				if !yield(block, key) {
					return
				}
			}
		}
	}
}

// scopesOf returns at most limit scopes, which together stand for all instances of a call.
// It reports false if some instance cannot be evaluated.
func (e *evaluation) scopesOf(call *config.Call, limit int) ([]*eval.Scope, bool) {
	if call.Parent == nil {
		return []*eval.Scope{e.scope}, true
	}
	parents, ok := e.scopesOf(call.Parent, limit)
	var scopes []*eval.Scope
	for block, key := range e.instancesIn(parents, target.Module, call.Block.Name, limit) {
		child := block.Child(key)
		if child == nil {
			return nil, false
		}
		scopes = append(scopes, child)
	}
	return scopes, ok
}
