// Package values hands a loaded tree, with its variables and files, to the evaluator.
package values

import (
	"maps"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/target"
)

// Given is what a run gives a configuration from outside its tree.
type Given struct {
	// Environment holds the TF_VAR_ variables, without that prefix.
	Environment map[string]string
	// Vars are the -var and -var-file options. Of several, the last wins.
	Vars      []Var
	Workspace string
	// AbsoluteDir is where the engine finds the root module, and StartDir where it starts.
	AbsoluteDir, StartDir string
	Home                  string
}

// Var is one -var or, if File is set, one -var-file, which is relative to the root module.
type Var struct{ Name, Value, File string }

// Source is a tree that is ready to be evaluated. Adjust Inputs before the first call of Root.
type Source struct {
	Inputs eval.Inputs
	root   module
}

// Of prepares a tree. It parses a block only when the evaluator asks for it.
func Of(tree *config.Tree, given Given) *Source {
	inputs := eval.Inputs{
		Variables: assignments(tree, given), Workspace: given.Workspace,
		FS: tree.Source.FS, Dir: tree.Source.Resolve("."), AbsoluteDir: given.AbsoluteDir, StartDir: given.StartDir, Home: given.Home,
	}
	return &Source{Inputs: inputs, root: module{call: tree.Root, parser: &parser{}}}
}

// Forget makes a root variable's value one of which nothing is known.
func (s *Source) Forget(variable string) {
	s.Inputs.Variables[variable] = eval.Assignment{Expr: &hclsyntax.FunctionCallExpr{Name: eval.FromOutside}}
}

// Hide makes the source take the chosen modules as not installed.
func (s *Source) Hide(isHidden func(*config.Call) bool) { s.root.isHidden = isHidden }

// Root returns a fresh evaluator.
func (s *Source) Root() *eval.Scope { return eval.New(s.root, s.Inputs) }

// Recording returns a fresh evaluator with that [eval.Inputs.Recorded].
func (s *Source) Recording(recorded func(target.Address) (cty.Value, bool)) *eval.Scope {
	inputs := s.Inputs
	inputs.Recorded = recorded
	return eval.New(s.root, inputs)
}

// assignments applies the engines' order of precedence.
func assignments(tree *config.Tree, given Given) map[string]eval.Assignment {
	assigned := map[string]eval.Assignment{}
	for name, text := range given.Environment {
		assigned[name] = eval.Assignment{Text: text}
	}
	var vars []Var
	for _, name := range tree.AutoVarFiles() {
		vars = append(vars, Var{File: name})
	}
	for _, v := range append(vars, given.Vars...) {
		if v.File == "" {
			assigned[v.Name] = eval.Assignment{Text: v.Value}
		} else if tree.Source.Exists(v.File) { // an earlier tree may lack it
			maps.Copy(assigned, assignmentsIn(tree, v.File))
		}
	}
	return assigned
}

// assignmentsIn reads a variable file. One that cannot be read may set any variable.
func assignmentsIn(tree *config.Tree, name string) map[string]eval.Assignment {
	if src, err := tree.Source.Read(name); err == nil {
		if assigned, err := eval.ReadAssignments(name, src); err == nil {
			return assigned
		}
	}
	assigned := map[string]eval.Assignment{}
	for _, variable := range tree.Root.Module.Names(target.Variable) {
		assigned[variable] = eval.Assignment{Expr: unreadable(), File: name}
	}
	return assigned
}
