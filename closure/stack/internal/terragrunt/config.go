package terragrunt

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/eval"
)

// reading is the work on one unit, in one environment.
type reading struct {
	*Reader
	dir     string
	configs map[[2]string]*config
	// dependencies holds the blocks that give each external value.
	dependencies map[string]map[string]dependency
	digests      *eval.Scope
	opened       []string
	reads        []snapshot.Read
	problems     diag.List

	environment environment
	// deciding is the call of get_env that paths depend on, and cases holds its results for which there are files.
	deciding     string
	cases        map[string]bool
	lacksInclude bool
}

func (r *Reader) newReading(dir string, assumed environment) *reading {
	return &reading{
		Reader: r, dir: dir, environment: assumed, digests: eval.New(nil, eval.Inputs{}),
		configs: map[[2]string]*config{}, dependencies: map[string]map[string]dependency{}, cases: map[string]bool{},
	}
}

// config is a file with those that it includes: a unit's, a stack's, or one that read_terragrunt_config reads.
type config struct {
	*reading
	dir      string
	origin   string // the directory of the unit or the stack for which it is read
	own      *file
	includes []*file
	auto     *config // the autoinclude, or nil
	// inProgress holds the parts that are being evaluated, so that a cycle ends.
	inProgress map[string]bool
}

func (r *reading) newConfig(origin, dir string) *config {
	return &config{reading: r, origin: origin, dir: dir, inProgress: map[string]bool{}}
}

func (r *reading) config(origin, name string) *config {
	if c := r.configs[[2]string{origin, name}]; c != nil {
		return c
	}
	c := r.newConfig(origin, path.Dir(name))
	r.configs[[2]string{origin, name}] = c
	isUnit := strings.TrimSuffix(path.Base(name), ".json") == FileName
	if generated := r.components[c.dir]; isUnit && (generated.isRemote || generated.problems != nil) {
		c.own = c.newFile(name, c.standInForRemote(name))
	} else {
		c.own = c.open(name)
	}
	for _, block := range c.own.blocks("include") {
		c.include(block)
	}
	if isUnit {
		c.autoInclude()
	}
	return c
}

func (c *config) include(block *hclsyntax.Block) {
	value := c.own.argument(block.Body, "path")
	written, isKnown := textOf(value)
	included, isInside := snapshot.Locate(c.dir, written)
	if !isKnown || !isInside {
		c.lacksInclude = c.lacksInclude || c.leaveToCases(value)
		c.fail(block, "the included file is missing, or its path is not known")
		return
	}
	f := c.open(included)
	f.label = labelOf(block)
	f.strategy, _ = textOf(c.own.argument(block.Body, "merge_strategy"))
	c.includes = append(c.includes, f)
}

func (c *config) autoInclude() {
	if outer, injected := c.injected(); injected != nil {
		c.auto = c.newConfig(c.origin, c.dir)
		c.auto.own = c.auto.newFile(outer.name, injected)
		c.auto.own.outer = outer
	} else if name := path.Join(c.dir, autoIncludeFile); c.Files.Has(name) {
		c.auto = c.config(c.origin, name)
	}
}

// files returns the config's files, the strongest last.
func (c *config) files() []*file {
	all := append(slices.Clone(c.includes), c.own)
	if c.auto != nil {
		all = append(all, c.auto.files()...)
	}
	return all
}

// layers returns those of them that are merged.
func (c *config) layers() []*file {
	return slices.DeleteFunc(c.files(), func(f *file) bool { return f.strategy == "no_merge" })
}

func (c *config) isDeep() bool {
	return slices.ContainsFunc(c.includes, func(f *file) bool { return f.strategy == "deep" })
}

func (c *config) inputs() *eval.Value {
	merged := eval.Object(nil)
	for _, f := range c.layers() {
		if inputs := f.argument(f.body, "inputs"); c.isDeep() && f.config == c {
			merged = mergeDeeply(merged, inputs)
		} else {
			merged = eval.Merged(merged, inputs)
		}
	}
	return merged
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
func (c *config) remoteState() (state *eval.Value) {
	for _, f := range c.layers() {
		if blocks := f.blocks("remote_state"); len(blocks) > 0 {
			state = f.bodyValue(blocks[0].Body)
		} else if f.body.Attributes["remote_state"] != nil {
			state = f.argument(f.body, "remote_state")
		}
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

func (c *config) guarded(part string, evaluate func() *eval.Value) *eval.Value {
	if c.inProgress[part] {
		return eval.Unknown("a cycle")
	}
	c.inProgress[part] = true
	defer delete(c.inProgress, part)
	return evaluate()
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
