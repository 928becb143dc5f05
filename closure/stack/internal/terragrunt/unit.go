// Package terragrunt reads what a terragrunt.hcl says about its root module. It runs no
// command and reads no environment: what those would give is unknown, and is compared by its form.
package terragrunt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// The names of Terragrunt's files.
const (
	FileName      = "terragrunt.hcl"
	JSONFileName  = FileName + ".json"
	StackFileName = "terragrunt.stack.hcl"

	valuesFile           = "terragrunt.values.hcl"
	autoIncludeFile      = "terragrunt.autoinclude.hcl"
	stackAutoIncludeFile = "terragrunt.autoinclude.stack.hcl"
)

// Unit is a directory with a terragrunt.hcl, with what it includes merged in, for one module
// that it may run. Names are within the repository.
type Unit struct {
	// Err says why the unit cannot be read. The other fields then hold what was found.
	Err error
	// Files lists the files whose content shows in the digests, and Includes those of them that are included.
	Files, Includes []string
	// Reads holds what may change any block without showing there.
	Reads []snapshot.Read

	Source
	Generated map[string][]byte
	VarFiles  []string // relative to Module

	Dependencies []Dependency
	// Inputs holds the inputs by name. Those whose names are not known are under [OtherInputs].
	Inputs map[string]Setting
	// Settings holds all else that can change any block, by the name of its attribute or block.
	Settings map[string]Setting
	// Backends holds what remote_state may be.
	Backends []Backend
}

// Backend is a remote_state.
type Backend struct{ Type, Config *eval.Value }

// OtherInputs is the key in [Unit.Inputs] of what may set any variable.
const OtherInputs = ""

// Dependency is a unit that must run earlier. Dirs holds patterns for where it may be.
type Dependency struct {
	Dirs []string
	At   diag.Range
}

// Setting is what is known of a value.
type Setting struct {
	Constant cty.Value // unknown, unless all of it is known
	// Digest has the mocks that are merged with real outputs, and Mocks those that stand in for a unit without any.
	Digest, Mocks eval.Sum
	// Mentions holds patterns for the strings in an input that may be paths.
	Mentions []string
	Outputs  []Output
}

// Output is an output of another unit, or all of them if Name is empty.
type Output struct {
	Dependency
	Name string
}

// Reader reads the units of one version of a repository. After [Reader.Generate], it is safe for concurrent use.
type Reader struct {
	Files  *snapshot.FS
	parsed snapshot.Memo[*hclsyntax.Body]
	// Hundreds of units may generate the same text, and read the same variable file.
	parses    snapshot.Memo[bool]
	constants snapshot.Memo[cty.Value]
	// components holds what stack files generate, by directory.
	components map[string]component
}

// IsUnit reports whether Terragrunt runs in a directory.
func (r *Reader) IsUnit(dir string) bool {
	return r.components[dir].isUnit() || r.Files.Has(path.Join(dir, FileName)) || r.Files.Has(path.Join(dir, JSONFileName))
}

// units returns one for each module that the source may mean.
func (r *reading) units() (units []*Unit) {
	name := path.Join(r.dir, FileName)
	if json := path.Join(r.dir, JSONFileName); !r.Files.Has(name) && r.Files.Has(json) {
		name = json
	}
	c := r.config(r.dir, name)
	for _, f := range c.files() { // Terragrunt evaluates them all, and one may mark a file as read
		f.exposed("locals")
	}
	inputs, generated := r.inputsOf(c), c.labelled("generate")
	for _, source := range c.sources() {
		u := &Unit{Source: source, Generated: map[string][]byte{}, Inputs: maps.Clone(inputs), Settings: map[string]Setting{}}
		for _, included := range c.includes {
			u.Includes = append(u.Includes, included.name)
		}
		r.readDependencies(u, c)
		r.readGenerated(u, generated)
		r.readSettings(u, c)
		r.readComponent(u)
		units = append(units, u)
	}
	for _, u := range units {
		u.Files, u.Reads, u.Err = slices.Clone(r.opened), append(u.Reads, r.reads...), r.problems.Err()
	}
	return units
}

func (r *reading) readDependencies(u *Unit, c *config) {
	for _, name := range c.dependencyNames() {
		u.Dependencies = append(u.Dependencies, c.dependency(name).units...)
	}
	for _, f := range c.layers() {
		// After a shallow merge, Terragrunt still waits for a dependency whose block is replaced.
		for _, block := range f.blocks("dependency") {
			if enabled, _ := textOf(f.argument(block.Body, "enabled")); enabled != "false" && f.strategy != "deep" && f != c.own {
				u.Dependencies = append(u.Dependencies, c.dependencyOn(f.argument(block.Body, "config_path"), block).units...)
			}
		}
		for _, block := range f.blocks("dependencies") {
			paths := f.argument(block.Body, "paths")
			elements := paths.Elements()
			if _, isKnown := paths.Known(); !isKnown {
				elements = elementsOf(paths)
			}
			for _, element := range elements {
				u.Dependencies = append(u.Dependencies, c.dependencyOn(element, block).units...)
			}
		}
	}
}

func (r *reading) inputsOf(c *config) map[string]Setting {
	settings := map[string]Setting{}
	inputs, others := c.inputs().Fields()
	if others != nil {
		inputs[OtherInputs] = others
	}
	for name, value := range inputs {
		input := r.setting(value)
		input.Mentions = r.mentions(name, value)
		settings[name] = input
	}
	return settings
}

func (r *reading) mentions(name string, value *eval.Value) []string {
	patterns, isComplete := value.Mentions(name)
	if !isComplete {
		r.reads = append(r.reads, snapshot.Anything())
	}
	return patterns
}

// readGenerated keeps generated files, so that they are compared by meaning like any others.
func (r *reading) readGenerated(u *Unit, generated map[string]*eval.Value) {
	for _, label := range slices.Sorted(maps.Keys(generated)) {
		fields, _ := generated[label].Fields()
		if disabled, _ := textOf(fields["disable"]); disabled == "true" {
			continue
		}
		name, hasName := textOf(fields["path"])
		name = path.Clean(name)
		contents := cmp.Or(fields["contents"], null()).Patterns()
		policy, _ := textOf(fields["if_exists"])
		exists := r.Files.Has(path.Join(u.Module, name)) || r.Files.Has(path.Join(r.dir, name))
		isKept := hasName && len(contents) == 1 && (policy != "skip" || !exists)
		if isKept && !pattern.IsLiteral(contents[0]) {
			// What is unknown may have been syntax, and not just a part of a string.
			isKept = r.parses.Get(name+"\x00"+contents[0], func() bool {
				_, err := syntax.ParseBlocks(&syntax.File{Name: name, Src: []byte(contents[0])})
				return err == nil
			})
		}
		if isKept {
			u.Generated[name] = []byte(contents[0])
		}
		_, isKnown := generated[label].Known()
		if !isKept || !isKnown || u.IsRemote || !syntax.IsSourceFile(name) {
			u.Settings["generate."+label] = r.setting(generated[label])
		}
	}
}

func (r *reading) readSettings(u *Unit, c *config) {
	// A source that is a plain directory counts by where it leads.
	source := null()
	if f, block := c.sourceBlock(); block != nil {
		source = f.argument(block.Body, "source")
	}
	if _, isKnown := source.Known(); isKnown && !u.IsRemote {
		source = text(u.Module)
	}
	u.Settings["source"] = r.setting(source)
	if state := c.remoteState(); state != nil {
		fields, _ := state.Fields()
		u.Backends = []Backend{{cmp.Or(fields["backend"], state), cmp.Or(fields["config"], null())}}
		u.Settings["remote_state"] = r.setting(state)
	}
	others := map[string][]*eval.Value{}
	for _, f := range c.layers() {
		for name, value := range f.otherSettings() {
			others[name] = append(others[name], value)
		}
		r.readCommand(u, f.argument(f.body, "terraform_binary"), null())
		for _, terraform := range f.blocks("terraform") {
			for _, nested := range terraform.Body.Blocks {
				r.readCommand(u, f.argument(nested.Body, "execute"), f.argument(nested.Body, "working_dir"))
				r.readExtraArguments(u, f, nested.Body)
			}
		}
	}
	for name, values := range others {
		u.Settings[name] = r.setting(eval.Unknown(name, values...))
	}
}

// readCommand is for a hook. It runs among the files of both the module and the unit, unless it says otherwise.
func (r *reading) readCommand(u *Unit, command, workingDir *eval.Value) {
	places := workingDir.Patterns()
	if len(places) == 0 {
		places = []string{"."}
	}
	for _, start := range []string{u.Module, r.dir} {
		for _, written := range places {
			u.Reads = append(u.Reads, snapshot.Command(snapshot.WorkingDir(start, written), wordsOf(command))...)
		}
	}
}

// elementsOf returns those of a list, or else the value itself, which stands for them all.
func elementsOf(list *eval.Value) []*eval.Value {
	if elements := list.Elements(); elements != nil {
		return elements
	}
	return []*eval.Value{list}
}

// wordsOf returns patterns for the strings of a list, in their order as far as that is known.
func wordsOf(command *eval.Value) (words []string) {
	for _, element := range elementsOf(command) {
		mentions, _ := element.Mentions("")
		words = append(words, mentions...)
	}
	return words
}

// readExtraArguments keeps the variable files whose paths are known, so that they are compared variable by variable.
func (r *reading) readExtraArguments(u *Unit, f *file, body *hclsyntax.Body) {
	for _, list := range []string{"arguments", "required_var_files", "optional_var_files", "env_vars"} {
		previous := ""
		for _, element := range elementsOf(f.argument(body, list)) {
			for _, mention := range r.mentions(list, element) {
				option, written, hasValue := strings.Cut(mention, "=")
				how := snapshot.Names
				isAnyFile := strings.HasSuffix(previous, "-var-file") && mention == pattern.Any
				if strings.HasSuffix(list, "_var_files") || strings.HasSuffix(option, "-var-file") && hasValue || isAnyFile {
					how = snapshot.Opens
				}
				if !hasValue || !strings.HasPrefix(option, "-") {
					written = mention
				}
				name, isInside := snapshot.Locate(u.Module, written)
				if _, isKnown := textOf(element); isKnown && isInside && how == snapshot.Opens && !r.Files.IsAbsent(name) {
					u.VarFiles = append(u.VarFiles, snapshot.Relative(u.Module, name))
				} else if written != pattern.Any || how == snapshot.Opens { // an option of which nothing is known is like one on a command line
					u.Reads = append(u.Reads, snapshot.Read{How: how, Dir: u.Module, Text: written}, snapshot.Read{How: how, Dir: r.dir, Text: written})
				}
			}
			previous, _ = textOf(element)
		}
	}
}

func (r *reading) setting(value *eval.Value) Setting {
	var s Setting
	s.Constant, _ = value.Known()
	merged, apart := []*eval.Value{value}, []*eval.Value{}
	for _, use := range value.Uses() {
		blocks := r.dependencies[use.Name]
		for _, name := range slices.Sorted(maps.Keys(blocks)) {
			d := blocks[name]
			s.Outputs = append(s.Outputs, d.outputs(use.Attribute)...)
			if d.mergesMocks {
				merged = append(merged, d.mock(use.Attribute))
			} else {
				apart = append(apart, d.mock(use.Attribute))
			}
		}
	}
	s.Digest, s.Mocks = r.digest(merged...), r.digest(apart...)
	return s
}

func (r *reading) digest(values ...*eval.Value) eval.Sum {
	return r.digests.Digest(eval.Unknown("all of", values...)).Sum
}

func null() *eval.Value { return eval.Constant(cty.NullVal(cty.DynamicPseudoType)) }

func text(s string) *eval.Value { return eval.Constant(cty.StringVal(s)) }

// textOf returns a value as a string, if it is there and is known.
func textOf(value *eval.Value) (string, bool) {
	if value == nil {
		return "", false
	}
	patterns := value.Patterns()
	if len(patterns) != 1 || !pattern.IsLiteral(patterns[0]) {
		return "", false
	}
	return patterns[0], true
}
