package terragrunt

// A terragrunt.stack.hcl copies a directory for each of its unit and stack blocks. Here the copies are made in the
// file system, and nothing is written: the values and the autoinclude block of a unit are taken from the stack file when they are needed.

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
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// component is a directory that a stack file generates.
type component struct {
	stack string // the directory of that file
	name  string // as in unit.vpc
	// original is the directory that is copied, unless isRemote says that it is not at hand.
	original string
	isRemote bool
	// problems is set for a stack's own directory, if what it generates is not known.
	problems diag.List
}

// isUnit reports whether the component counts as one root.
func (c component) isUnit() bool {
	return c.isRemote || c.problems != nil || strings.HasPrefix(c.name, "unit.")
}

// Generate adds to Files what the stack files in these directories generate. It returns the directories that they copy.
func (r *Reader) Generate(stacks []string) (originals []string) {
	const maxComponents = 50_000
	r.components = map[string]component{}
	outermost := map[string]string{}
	for depth := 0; len(stacks) > 0; depth++ {
		var nested []string
		for _, dir := range stacks {
			found := r.componentsOf(dir, depth > maxDepth || len(r.components) > maxComponents)
			for _, generated := range slices.Sorted(maps.Keys(found)) {
				r.components[generated], outermost[generated] = found[generated], cmp.Or(outermost[dir], dir)
				if !found[generated].isUnit() {
					nested = append(nested, generated)
				}
				if original := found[generated].original; original != "" {
					originals = append(originals, original)
				}
			}
		}
		r.copyComponents()
		stacks = nested
	}
	slices.Sort(originals)
	originals = slices.Compact(originals)
	// A stack that another one copies generates nothing where it is.
	maps.DeleteFunc(r.components, func(dir string, _ component) bool { return slices.Contains(originals, outermost[dir]) })
	r.copyComponents()
	return originals
}

const maxDepth = 20

func (r *Reader) copyComponents() {
	sources := map[string]string{}
	for dir, c := range r.components {
		sources[dir] = c.original
	}
	r.Files = r.Files.WithCopies(sources)
}

func (r *Reader) unitsWithin(top string) (dirs []string) {
	for dir, c := range r.components {
		if c.isUnit() && snapshot.IsWithin(top, dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

func (r *Reader) componentsOf(dir string, isTooLarge bool) map[string]component {
	c := r.newReading(dir, nil).stack(dir)
	found := map[string]component{}
	declarations := c.declarations()
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		d := declarations[name]
		if enabled, _ := textOf(d.argument("enabled")); enabled == "false" {
			continue
		}
		generated, isKnown := c.placeOf(d)
		sources := c.sourcesIn(d.file, d.block)
		switch {
		case isTooLarge:
			c.fail(d.block, "the stacks are too large, or are nested too deeply")
		case !isKnown || len(blocksOf(d.block.Body, "expansion")) > 0:
			c.fail(d.block, "the path of %s is not known", name)
		case len(sources) != 1:
			c.fail(d.block, "the source of %s is not known", name)
		case sources[0].IsRemote:
			found[generated] = component{stack: dir, name: name, isRemote: true}
		default:
			found[generated] = component{stack: dir, name: name, original: r.Files.Real(sources[0].Module)}
		}
	}
	if c.problems != nil {
		own := r.components[dir]
		own.problems = c.problems
		found[dir] = own
	}
	return found
}

// declaration is a unit or stack block, with the file in whose scope it is evaluated.
type declaration struct {
	file  *file
	block *hclsyntax.Block
}

func (d declaration) argument(name string) *eval.Value { return d.file.argument(d.block.Body, name) }

func (r *reading) stack(dir string) *config { return r.config(dir, path.Join(dir, StackFileName)) }

// declarations returns the blocks of a stack file, with those that are included or injected, by names such as unit.vpc.
func (c *config) declarations() map[string]declaration {
	found := map[string]declaration{}
	add := func(f *file, body *hclsyntax.Body) {
		for _, block := range slices.Concat(blocksOf(body, "unit"), blocksOf(body, "stack")) {
			found[block.Type+"."+labelOf(block)] = declaration{f, block}
		}
	}
	for _, f := range append(slices.Clip(c.includes), c.own) {
		add(c.own, f.body)
	}
	if outer, injected := c.injected(); injected != nil {
		add(outer, injected)
	} else if name := path.Join(c.dir, stackAutoIncludeFile); c.Files.Has(name) {
		add(c.own, c.open(name).body)
	}
	return found
}

// declarationOf returns the block that generates a directory.
func (r *reading) declarationOf(dir string) (d declaration, isGenerated bool) {
	if c := r.components[dir]; c.name != "" {
		d, isGenerated = r.stack(c.stack).declarations()[c.name]
	}
	return d, isGenerated
}

// injected returns the autoinclude block with which the directory is generated, and its file, or nil.
func (c *config) injected() (*file, *hclsyntax.Body) {
	if d, isGenerated := c.declarationOf(c.dir); isGenerated {
		for _, block := range blocksOf(d.block.Body, "autoinclude") {
			return d.file, block.Body
		}
	}
	return nil, nil
}

func (c *config) placeOf(d declaration) (dir string, isKnown bool) {
	written, isKnown := textOf(d.argument("path"))
	setting := d.argument("no_dot_terragrunt_stack")
	parent := path.Join(c.dir, ".terragrunt-stack")
	if isBeside, _ := textOf(setting); isBeside == "true" {
		parent = c.dir
	}
	_, isDecided := setting.Known()
	dir, isInside := snapshot.Locate(parent, written)
	return dir, isKnown && isDecided && isInside && dir != c.dir
}

// places is what unit or stack gives in a stack file.
func (c *config) places(kind string) *eval.Value {
	return c.guarded(kind, func() *eval.Value {
		fields := map[string]*eval.Value{}
		for _, d := range c.declarations() {
			if dir, isKnown := c.placeOf(d); isKnown && d.block.Type == kind {
				fields[labelOf(d.block)] = eval.Object(map[string]*eval.Value{"path": text(snapshot.Absolute(dir))})
			}
		}
		return eval.Object(fields)
	})
}

// values is what the name values gives. A file that a unit reads has the unit's, unless it has its own.
func (c *config) values() *eval.Value {
	for _, dir := range []string{c.dir, c.origin} {
		if d, isGenerated := c.declarationOf(dir); isGenerated && d.block.Body.Attributes["values"] != nil {
			return d.argument("values")
		}
		if name := path.Join(dir, valuesFile); c.Files.Has(name) {
			return c.guarded(name, func() *eval.Value {
				f := c.open(name)
				return f.bodyValue(f.body)
			})
		}
	}
	return eval.Failure("no values")
}

// standInForRemote returns the customary terragrunt.hcl, for a component whose own is not at hand.
func (c *config) standInForRemote(name string) *hclsyntax.Body {
	var source string
	if _, hasRoot := textOf(c.findInParents([]*eval.Value{text("root.hcl")})); hasRoot {
		source = `include "root" { path = find_in_parent_folders("root.hcl") }`
	}
	body, _ := hclsafe.Parse([]byte(source), name) // it is valid
	return body
}

// readComponent adds what a stack file says of a unit.
func (r *reading) readComponent(u *Unit) {
	c := r.components[r.dir]
	r.problems = append(r.problems, c.problems...)
	d, isGenerated := r.declarationOf(r.dir)
	if !isGenerated {
		return
	}
	d.file.exposed("locals")
	if !c.isRemote {
		u.Settings[c.name] = r.setting(d.argument("enabled"))
		return
	}
	// What is not at hand may depend on any unit of its stack, and read any settings above it.
	r.stack(c.stack).sourcesIn(d.file, d.block)
	at := hclsafe.Range(d.block.DefRange())
	whole := r.setting(d.file.bodyValue(d.block.Body))
	whole.Outputs = append(whole.Outputs, Output{Dependency: Dependency{Dirs: []string{path.Join(c.stack, pattern.Any)}, At: at}})
	u.Settings[c.name], u.Generated[FileName] = whole, nil
	for _, mention := range r.mentions("values", d.argument("values")) {
		if dir, _ := snapshot.Locate(r.dir, mention); r.components[dir].isUnit() {
			u.Dependencies = append(u.Dependencies, Dependency{Dirs: []string{dir}, At: at})
		} else {
			u.Reads = append(u.Reads, snapshot.Read{How: snapshot.Names, Dir: r.dir, Text: mention})
		}
	}
	for _, dir := range snapshot.Upwards(r.dir)[1:] {
		entries, _ := r.Files.ReadDir(dir) // what cannot be listed has nothing
		var names []string
		for _, entry := range entries {
			if base := entry.Name(); base != StackFileName && slices.Contains([]string{".hcl", ".yaml", ".yml", ".json", ".tfvars"}, path.Ext(base)) && base[0] != '.' {
				names = append(names, base)
				u.Reads = append(u.Reads, snapshot.Read{How: snapshot.Opens, Dir: dir, Text: base})
			}
		}
		u.Settings["files in "+dir] = r.setting(eval.Unknown(strings.Join(names, "/")))
	}
}
