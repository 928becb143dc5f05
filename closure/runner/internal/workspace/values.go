package workspace

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/values"
)

// AbsoluteDir returns what abspath gives for the root module. The engine keeps
// the links in the path by which it is started, until -chdir takes it elsewhere.
func (w *Workspace) AbsoluteDir() string {
	if start, err := filepath.EvalSymlinks(w.Engine.StartDir); err == nil && start == w.Root {
		return filepath.ToSlash(w.Engine.StartDir)
	}
	return filepath.ToSlash(w.Root)
}

// Given returns what the run gives the configuration from outside, for the evaluator.
func (s *Setup) Given() values.Given {
	given := values.Given{Environment: VariablesIn(s.Engine.Env), Workspace: s.Name, AbsoluteDir: s.AbsoluteDir(), StartDir: filepath.ToSlash(s.Engine.StartDir)}
	given.Home = cmp.Or(s.Getenv("HOME"), s.Getenv("USERPROFILE"))
	given.Vars = slices.Clone(s.inTree)
	return given
}

// VariablesIn returns the TF_VAR_ settings of an environment, without that prefix.
func VariablesIn(environment []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range environment {
		if setting, isVariable := strings.CutPrefix(entry, "TF_VAR_"); isVariable {
			name, value, _ := strings.Cut(setting, "=")
			variables[name] = value
		}
	}
	return variables
}

// Secrets returns the texts that the configuration marks as sensitive or ephemeral.
func (s *Setup) Secrets() []string {
	given := s.Given()
	tree, err := s.Config()
	if err != nil {
		return s.allValues(given)
	}
	secrets := values.Secrets(tree, given)
	// The text of a value that the engine rejects is as secret as one that it accepts.
	for name, text := range given.Environment {
		given.Vars = append(given.Vars, values.Var{Name: name, Value: text})
	}
	for _, v := range given.Vars {
		if tree.IsSecret(v.Name) {
			secrets = append(secrets, v.Value)
		}
	}
	return secrets
}

// allValues returns what is given for any variable, as without the configuration any may be secret.
func (s *Setup) allValues(given values.Given) []string {
	texts := slices.Collect(maps.Values(given.Environment))
	files := map[string]string{}
	for _, name := range s.autoVarFiles() {
		if !s.isStream(name) {
			files[name], _ = s.readWhole(name) // the engine cannot read it either
		}
	}
	for _, v := range s.Vars {
		if v.File == "" {
			texts = append(texts, v.Value)
		} else {
			files[v.File] = v.Value
		}
	}
	for name, content := range files {
		assignments, _ := eval.ReadAssignments(name, []byte(content)) // the engine then has no value from it
		for _, assignment := range assignments {
			value, _ := assignment.Expr.Value(nil) // what fails is unknown
			texts = append(texts, values.Texts(value)...)
		}
	}
	return texts
}

func (s *Setup) autoVarFiles() []string {
	return (&config.Tree{Source: config.NewDirectory(s.files, s.dir)}).AutoVarFiles()
}
