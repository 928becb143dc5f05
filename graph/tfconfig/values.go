package tfconfig

import (
	"maps"
	"path/filepath"

	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/opaque"
)

// Inputs is what a run gives a configuration from outside. It must be what the engine will get.
// The variable files that the engines read unasked count too, and so do those of [Options].
type Inputs struct {
	// Environment holds the TF_VAR_ variables, without that prefix. Every variable file is stronger.
	Environment map[string]string
	// Vars holds the -var options. They are stronger than every variable file, as if they came last.
	// The engines go by order, so leave out one that a later -var-file overrides.
	Vars map[string]string
	// Workspace is terraform.workspace, and Dir the root module's absolute path. Each is unknown if it is empty.
	Workspace, Dir string
}

// Values is a configuration with its inputs, from which a closure works out instance
// keys; see closure.Request. It evaluates on demand, and so reads the configuration's
// file system for as long as it is in use. It is safe for concurrent use.
type Values struct{ heldValues }

type heldValues = opaque.Box[instances.Values]

// Values joins the configuration with a run's inputs. Given that, a closure holds single
// instances where it can, in place of whole blocks. It returns nil for the zero Config.
func (c *Config) Values(inputs Inputs) *Values {
	if c.tree().Root == nil {
		return nil
	}
	return opaque.Wrap[Values](instances.Of(c.tree(), c.given(inputs)))
}

// Values returns the values of After, and compares them with the older ones instance by
// instance. With these, closure.Changes selects only the instances whose inputs differ, and the readers of data sources.
// A block that it lists, and that Changed does not have, counts as changed in all its instances.
func (d Difference) Values(inputs Inputs) *Values {
	if d.found == nil || d.found.Earlier == nil {
		return d.After.Values(inputs)
	}
	now := instances.Of(d.After.tree(), d.After.given(inputs))
	return opaque.Wrap[Values](now.Given(instances.Evidence{Earlier: now.Since(*d.found)}))
}

func (c *Config) given(inputs Inputs) values.Given {
	dir := filepath.ToSlash(inputs.Dir)
	given := values.Given{Environment: maps.Clone(inputs.Environment), Workspace: inputs.Workspace, AbsoluteDir: dir, StartDir: dir}
	for _, name := range c.tree().Options.VarFiles {
		given.Vars = append(given.Vars, values.Var{File: name})
	}
	for name, value := range inputs.Vars {
		given.Vars = append(given.Vars, values.Var{Name: name, Value: value})
	}
	return given
}
