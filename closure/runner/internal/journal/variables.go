package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// keepVariables stores the run's variables, but for the ephemeral ones, and those that a shared file has for other root modules.
func (s *Saved) keepVariables(setup *workspace.Setup, tree *config.Tree) error {
	values, err := setup.Values()
	isLasting := func(name string) bool {
		return tree.Root.Module.Lookup(target.Variable, name) != nil && !tree.IsEphemeral(name)
	}
	s.Values = workspace.Filter(values, isLasting)
	for _, v := range setup.Vars {
		if v.File != "" && !v.Kept { // the apply reads it again, to see if it has changed
			s.Vars = append(s.Vars, workspace.Var{File: v.File})
		} else {
			s.Vars = append(s.Vars, workspace.Filter([]workspace.Var{v}, isLasting)...)
		}
	}
	s.Ephemeral = map[string]bool{}
	for _, name := range tree.Root.Module.Names(target.Variable) {
		if tree.IsEphemeral(name) {
			s.Ephemeral[name] = setup.IsGiven(values, name)
		}
	}
	return err
}

// CheckRenewed refuses an apply that lacks an ephemeral value which the plan was given.
func (s *Saved) CheckRenewed(setup *workspace.Setup) error {
	values, err := s.valuesFor(setup)
	for _, name := range slices.Sorted(maps.Keys(s.Ephemeral)) {
		if err == nil && s.Ephemeral[name] && !setup.IsGiven(values, name) {
			return diag.Errorf(diag.Usage, "the variable %s is ephemeral, so its value was not stored with the plan", name).
				WithFix("give it again with %s", remedy.ApplyVars).WithFix("set TF_VAR_%s", name)
		}
	}
	return err
}

// valuesFor returns the plan's values, and then the ephemeral ones that a run has.
func (s *Saved) valuesFor(setup *workspace.Setup) ([]workspace.Var, error) {
	current, err := setup.Values()
	return slices.Concat(s.Values, workspace.Filter(current, func(name string) bool {
		_, isEphemeral := s.Ephemeral[name]
		return isEphemeral
	})), err
}

// asArguments returns the engine's options for values. Their files go into dir.
func asArguments(setup *workspace.Setup, values []workspace.Var, dir *scratch.Dir) (args []string, _ error) {
	for _, v := range values {
		if v.File != "" {
			name := rand.Text() + "-" + filepath.Base(v.File)
			if err := dir.Write(name, []byte(v.Value), setup.IsEncrypted()); err != nil {
				return nil, err
			}
			v.File = dir.Path(name)
		}
		args = append(args, v.Argument())
	}
	return args, nil
}

// exportedVariables leaves out ephemeral variables, whose values may well be renewed for the apply.
func exportedVariables(given values.Given, tree *config.Tree) (env []string) {
	for _, name := range tree.Root.Module.Names(target.Variable) {
		if value, isSet := given.Environment[name]; isSet && !tree.IsEphemeral(name) {
			env = append(env, "TF_VAR_"+name+"="+value)
		}
	}
	return env
}

// variableArguments passes the plan's values again: ephemeral variables are
// not in a saved plan, and OpenTofu compares the rest with the files it finds.
func (s *Saved) variableArguments(setup *workspace.Setup, dir *scratch.Dir) ([]string, error) {
	since := "1.10"
	if setup.Engine.OpenTofu {
		since = "1.11"
	}
	_, version := EngineOf(s.Spec) // no other applies the plan
	values, err := s.valuesFor(setup)
	if err != nil || !engine.AtLeast(version, since) { // older ones refuse variables with a saved plan
		return nil, err
	}
	var planned map[string]json.RawMessage
	if !setup.Engine.OpenTofu {
		planned = s.PlannedVariables()
	}
	for i, v := range values {
		// Terraform 1.10.0 takes any repeated -var for a string, and then finds that it differs from the plan.
		if value := planned[v.Name]; v.File == "" && bytes.IndexAny(value, "{[") == 0 {
			values[i] = workspace.Var{File: "var.tfvars", Value: v.Name + " = (\n" + v.Value + "\n)\n"}
		}
	}
	return asArguments(setup, values, dir)
}

// PlannedVariables returns the values of the plan's variables, as its JSON has them.
func (s *Saved) PlannedVariables() map[string]json.RawMessage {
	var variables map[string]struct{ Value json.RawMessage }
	_ = json.Unmarshal(jsonscan.Field(s.PlanJSON, "variables").Skip(), &variables) // there may be none
	planned := map[string]json.RawMessage{}
	for name, variable := range variables {
		planned[name] = variable.Value
	}
	return planned
}

// keptValues returns the plan's variables in a form that needs none of their files.
func (s *Saved) keptValues() []workspace.Var {
	values := slices.Clone(s.Values)
	for i := range values {
		values[i].Kept = values[i].File != ""
	}
	return values
}
