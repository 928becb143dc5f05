package terragrunt

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// dependency is a dependency block, or a path in a dependencies block.
type dependency struct {
	// units has several for a stack, whose outputs are those of its units by name, and none if the block is not enabled.
	units       []Dependency
	isStack     bool
	mocks       *eval.Value
	mergesMocks bool
}

// outputs returns what an attribute of the dependency's outputs is.
func (d dependency) outputs(name string) (outputs []Output) {
	if d.isStack {
		name = ""
	}
	for _, unit := range d.units {
		outputs = append(outputs, Output{unit, name})
	}
	return outputs
}

func (d dependency) mock(name string) *eval.Value {
	fields, rest := d.mocks.Fields()
	if name == "" || rest != nil {
		return d.mocks
	}
	return cmp.Or(fields[name], null())
}

func (c *config) dependencyNames() []string {
	var names []string
	for _, f := range c.layers() {
		for _, block := range f.blocks("dependency") {
			names = append(names, labelOf(block))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// dependencyArgument returns an argument from the strongest block of that name that has it. Mocks add up in a deep merge.
func (c *config) dependencyArgument(name, argument string) (value *eval.Value, strongest *hclsyntax.Block) {
	value = null()
	for _, f := range c.files() {
		for _, block := range f.blocks("dependency") {
			isMerged := c.isDeep() && f.config == c
			if labelOf(block) != name || isMerged && block.Body.Attributes[argument] == nil {
				continue
			}
			own := c.guarded("dependency."+name+"."+argument, func() *eval.Value { return f.argument(block.Body, argument) })
			if isMerged && strongest != nil && argument == "mock_outputs" {
				own = mergeDeeply(value, own)
			}
			value, strongest = own, block
		}
	}
	return value, strongest
}

// mayBeSet reports whether an argument of a dependency may be other than missing or its default.
func (c *config) mayBeSet(name, argument, byDefault string) bool {
	value, _ := c.dependencyArgument(name, argument)
	return slices.ContainsFunc(value.Patterns(), func(p string) bool { return p != byDefault })
}

func (c *config) dependency(name string) dependency {
	configPath, block := c.dependencyArgument(name, "config_path")
	setting, _ := c.dependencyArgument(name, "enabled")
	var d dependency
	if truth, _ := textOf(setting); truth != "false" && block != nil {
		d = c.dependencyOn(configPath, block)
	}
	d.mocks, _ = c.dependencyArgument(name, "mock_outputs")
	d.mergesMocks = c.mayBeSet(name, "mock_outputs_merge_strategy_with_state", "no_merge") || c.mayBeSet(name, "mock_outputs_merge_with_state", "false")
	return d
}

func (c *config) dependencyOn(configPath *eval.Value, block *hclsyntax.Block) (d dependency) {
	at := hclsafe.Range(block.DefRange())
	var dirs []string
	for _, written := range configPath.Patterns() {
		dir, _ := snapshot.Locate(c.dir, written) // a directory outside matches no root
		if slices.Contains([]string{FileName, JSONFileName, StackFileName}, path.Base(dir)) {
			dir = path.Dir(dir)
		}
		if !c.Files.Has(path.Join(dir, StackFileName)) {
			if c.Files.Has(dir) && !c.Files.IsCopy(dir) {
				dir = c.Files.Real(dir)
			}
			dirs = append(dirs, dir)
			continue
		}
		d.isStack = true
		for _, unit := range c.unitsWithin(dir) {
			d.units = append(d.units, Dependency{Dirs: []string{unit}, At: at})
		}
	}
	if len(dirs) > 0 {
		d.units = append(d.units, Dependency{Dirs: dirs, At: at})
	}
	return d
}

// dependencyValue is what dependency.NAME gives.
func (c *config) dependencyValue(name string) *eval.Value {
	configPath, block := c.dependencyArgument(name, "config_path")
	if block == nil {
		return eval.Failure("no such dependency")
	}
	d := c.dependency(name)
	outputs := d.mocks
	if len(d.units) > 0 {
		var dirs []string
		for _, unit := range d.units {
			dirs = append(dirs, unit.Dirs...)
		}
		// The path may be unknown, and still be edited.
		key := strings.Join(dirs, "\n")
		if _, isKnown := configPath.Known(); !isKnown {
			key += fmt.Sprint(c.digest(configPath))
		}
		if c.dependencies[key] == nil {
			c.dependencies[key] = map[string]dependency{}
		}
		c.dependencies[key][c.own.name+" "+name] = d
		outputs = eval.External(key)
	}
	if c.mayBeSet(name, "skip_outputs", "false") || c.mayBeSet(name, "enabled", "true") && len(d.units) > 0 {
		skips, _ := c.dependencyArgument(name, "skip_outputs")
		enabled, _ := c.dependencyArgument(name, "enabled")
		outputs = eval.Unknown("outputs or mocks", skips, enabled, d.mocks, outputs)
	}
	return eval.Object(map[string]*eval.Value{"outputs": outputs, "config_path": configPath})
}
