package terragrunt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// reading is the work on one unit.
type reading struct {
	*Reader
	dir          string
	configs      map[string]*config
	dependencies map[string]Dependency // by the name of their external value
	files        []string
	problems     diag.List
}

// config is a file with those that it includes: a unit's, or one that read_terragrunt_config reads.
type config struct {
	*reading
	dir      string
	own      *file
	includes []*file
	// inProgress holds the parts that are being evaluated, so that a cycle ends.
	inProgress map[string]bool
}

func (r *reading) config(name string) *config {
	if c := r.configs[name]; c != nil {
		return c
	}
	c := &config{reading: r, dir: path.Dir(name), inProgress: map[string]bool{}}
	r.configs[name] = c
	c.own = c.open(name)
	for _, block := range c.own.blocks("include") {
		written, isKnown := textOf(c.own.argument(block.Body, "path"))
		included, isInside := snapshot.Locate(c.dir, written)
		if !isKnown || !isInside {
			r.problems = append(r.problems, diag.Errorf(diag.InvalidConfig, "the included file is missing, or its path is not known").At(hclsafe.Range(block.DefRange())))
			continue
		}
		f := c.open(included)
		f.label = labelOf(block)
		f.strategy, _ = textOf(c.own.argument(block.Body, "merge_strategy"))
		c.includes = append(c.includes, f)
	}
	return c
}

// layers returns the files that are merged, the strongest last.
func (c *config) layers() []*file {
	merged := slices.DeleteFunc(slices.Clone(c.includes), func(f *file) bool { return f.strategy == "no_merge" })
	return append(merged, c.own)
}

func (c *config) isDeep() bool {
	return slices.ContainsFunc(c.includes, func(f *file) bool { return f.strategy == "deep" })
}

func (c *config) source() *eval.Value {
	for _, f := range slices.Backward(c.layers()) {
		for _, block := range f.blocks("terraform") {
			if block.Body.Attributes["source"] != nil {
				return f.argument(block.Body, "source")
			}
		}
	}
	return null()
}

func (c *config) inputs() *eval.Value {
	merged := eval.Object(nil)
	for _, f := range c.layers() {
		merged = c.merge(merged, f.argument(f.body, "inputs"))
	}
	return merged
}

// merge lays one object over another, by the strategy of the includes.
func (c *config) merge(weaker, stronger *eval.Value) *eval.Value {
	if !c.isDeep() {
		return eval.Merged(weaker, stronger)
	}
	return mergeDeeply(weaker, stronger)
}

func mergeDeeply(weaker, stronger *eval.Value) *eval.Value {
	earlier, _ := weaker.Fields()
	later, _ := stronger.Fields()
	combined := map[string]*eval.Value{}
	for name, value := range later {
		if _, isText := textOf(value); isText || earlier[name] == nil {
			continue
		}
		combined[name] = eval.Unknown("deep merge", earlier[name], value)
		_, restOfEarlier := earlier[name].Fields()
		_, restOfLater := value.Fields()
		if restOfEarlier == nil && restOfLater == nil {
			combined[name] = mergeDeeply(earlier[name], value)
		}
	}
	return eval.Merged(weaker, stronger, eval.Object(combined))
}

// remoteState returns nil if no file has one. It may be a block or an attribute.
func (c *config) remoteState() *eval.Value {
	var state *eval.Value
	for _, f := range c.layers() {
		state = cmp.Or(f.remoteState(), state)
	}
	return state
}

// labelled returns the blocks of a type by their labels. An attribute of that name may hold more.
func (c *config) labelled(typ string) map[string]*eval.Value {
	values := map[string]*eval.Value{}
	for _, f := range c.layers() {
		maps.Copy(values, f.labelled(typ))
	}
	return values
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

// dependencyArgument returns an argument from the strongest block of that name that has it.
func (c *config) dependencyArgument(name, argument string) (*eval.Value, *hclsyntax.Block) {
	for _, f := range slices.Backward(slices.Concat(c.includes, []*file{c.own})) {
		for _, block := range f.blocks("dependency") {
			isMissing := block.Body.Attributes[argument] == nil
			if labelOf(block) != name || isMissing && c.isDeep() {
				continue
			}
			return c.guarded("dependency."+name+"."+argument, func() *eval.Value { return f.argument(block.Body, argument) }), block
		}
	}
	return null(), nil
}

func (c *config) guarded(part string, evaluate func() *eval.Value) *eval.Value {
	if c.inProgress[part] {
		return eval.Unknown("a cycle")
	}
	c.inProgress[part] = true
	defer delete(c.inProgress, part)
	return evaluate()
}

func (c *config) dependency(name string) (_ Dependency, enabled bool) {
	configPath, block := c.dependencyArgument(name, "config_path")
	setting, _ := c.dependencyArgument(name, "enabled")
	if truth, _ := textOf(setting); truth == "false" || block == nil {
		return Dependency{}, false
	}
	return c.dependencyOn(configPath, block), true
}

func (c *config) dependencyOn(configPath *eval.Value, block *hclsyntax.Block) Dependency {
	dependency := Dependency{At: hclsafe.Range(block.DefRange())}
	for _, written := range configPath.Patterns() {
		dir, _ := snapshot.Locate(c.dir, written) // a directory outside matches no root
		if path.Base(dir) == FileName || path.Base(dir) == JSONFileName {
			dir = path.Dir(dir)
		}
		dependency.Dirs = append(dependency.Dirs, dir)
	}
	return dependency
}

// dependencyValue is what dependency.NAME gives.
func (c *config) dependencyValue(name string) *eval.Value {
	configPath, block := c.dependencyArgument(name, "config_path")
	if block == nil {
		return eval.Failure("no such dependency")
	}
	outputs, _ := c.dependencyArgument(name, "mock_outputs")
	if dependency, enabled := c.dependency(name); enabled {
		key := strings.Join(dependency.Dirs, "\n")
		c.dependencies[key] = dependency
		applied := eval.External(key)
		if skips, _ := c.dependencyArgument(name, "skip_outputs"); len(skips.Patterns()) > 0 {
			applied = eval.Unknown("outputs or mocks", skips, outputs, applied)
		}
		outputs = applied
	}
	return eval.Object(map[string]*eval.Value{"outputs": outputs, "config_path": configPath})
}

// exposed is what read_terragrunt_config gives.
func (c *config) exposed() *eval.Value {
	return c.guarded("", func() *eval.Value {
		fields := map[string]*eval.Value{}
		for _, name := range c.own.exposedNames() {
			fields[name] = c.own.exposed(name)
		}
		fields["inputs"] = c.inputs()
		return eval.Object(fields)
	})
}
