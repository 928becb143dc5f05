package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
)

// withoutRereadable leaves out the content of the files that the apply reads again, to see if they have changed.
func withoutRereadable(vars []workspace.Var) []workspace.Var {
	vars = slices.Clone(vars)
	for i, v := range vars {
		if v.File != "" && !v.Kept {
			vars[i].Value = ""
		}
	}
	return vars
}

// valuesOf returns every source of variables but the environment, each file with its content.
func valuesOf(setup *workspace.Setup, tree *config.Tree) ([]workspace.Var, error) {
	var values []workspace.Var
	for _, name := range tree.AutoVarFiles() {
		content, err := tree.Source.Read(name)
		if err != nil {
			return nil, err
		}
		values = append(values, workspace.Var{File: name, Value: string(content)})
	}
	return append(values, setup.Vars...), nil
}

// exportedVariables leaves out ephemeral variables, whose values may well be renewed for the apply.
func exportedVariables(setup *workspace.Setup, planJSON []byte) []string {
	if !slices.ContainsFunc(setup.Engine.Env, func(entry string) bool { return strings.HasPrefix(entry, "TF_VAR_") }) {
		return nil
	}
	var declared struct {
		Configuration struct {
			Root struct {
				Variables map[string]struct{ Ephemeral bool }
			} `json:"root_module"`
		}
	}
	_ = json.Unmarshal(planJSON, &declared) // it has been parsed before
	var env []string
	for name, variable := range declared.Configuration.Root.Variables {
		if value := setup.Getenv("TF_VAR_" + name); value != "" && !variable.Ephemeral {
			env = append(env, "TF_VAR_"+name+"="+value)
		}
	}
	return env
}

// variableArguments passes the plan's values again: ephemeral variables are
// not in a saved plan, and OpenTofu compares the rest with the files it finds.
func (s *Saved) variableArguments(e engine.Engine, version, dir string) ([]string, error) {
	since := "1.10"
	if e.OpenTofu {
		since = "1.11"
	}
	if !engine.AtLeast(version, since) {
		return nil, nil // these refuse variables with a saved plan
	}
	isCollection := s.collections()
	var args []string
	for i, v := range s.Values {
		// Terraform 1.10.0 takes any repeated -var for a string, and then finds that it differs from the plan.
		if !e.OpenTofu && v.File == "" && isCollection[v.Name] {
			v = workspace.Var{File: "var.tfvars", Value: v.Name + " = (\n" + v.Value + "\n)\n"}
		}
		if v.File != "" {
			v.File = filepath.Join(dir, fmt.Sprintf("%d-%s", i, filepath.Base(v.File)))
			if err := os.WriteFile(v.File, []byte(v.Value), 0o600); err != nil {
				return nil, err
			}
		}
		args = append(args, v.Argument())
	}
	return args, nil
}

// collections returns the variables that the plan has as a list, a map or the like.
func (s *Saved) collections() map[string]bool {
	if !slices.ContainsFunc(s.Values, func(v workspace.Var) bool { return v.File == "" }) {
		return nil
	}
	var planned struct {
		Variables map[string]struct{ Value json.RawMessage }
	}
	_ = json.Unmarshal(s.PlanJSON, &planned) // it has been parsed before
	names := map[string]bool{}
	for name, variable := range planned.Variables {
		names[name] = bytes.HasPrefix(variable.Value, []byte("{")) || bytes.HasPrefix(variable.Value, []byte("["))
	}
	return names
}

// keptValues returns the plan's variables in a form that needs none of their files.
func (s *Saved) keptValues() []workspace.Var {
	values := slices.Clone(s.Values)
	for i := range values {
		values[i].Kept = values[i].File != ""
	}
	return values
}
