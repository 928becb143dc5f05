package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/engine"
)

// valuesOf returns every source of variables but the environment, each file with its content.
func valuesOf(setup *workspace.Setup, tree *config.Tree) ([]workspace.Var, error) {
	var values []workspace.Var
	for _, name := range tree.AutoVarFiles() {
		values = append(values, workspace.Var{File: name})
	}
	values = append(values, setup.Vars...)
	for i, v := range values {
		if v.File == "" {
			continue
		}
		content, err := os.ReadFile(setup.Path(v.File))
		if err != nil {
			return nil, fmt.Errorf("keeping a variable file for the apply: %w", err)
		}
		values[i].Value = string(content)
	}
	return values, nil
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
	var args []string
	for i, v := range s.Values {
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
