// Package terragrunt reads what a terragrunt.hcl says about its root module. It runs no
// command and reads no environment: what those would give is unknown, and is compared by its form.
package terragrunt

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// The names of a unit's file.
const (
	FileName     = "terragrunt.hcl"
	JSONFileName = FileName + ".json"
)

// Source says where a unit's module is.
type Source uint8

// The kinds of source.
const (
	Local      Source = iota // in the repository
	Remote                   // Terragrunt downloads it
	Unresolved               // either, for all that is known
)

// Unit is a directory with a terragrunt.hcl, with what it includes merged in. Names are within the repository.
type Unit struct {
	// Err says why the unit cannot be read. The other fields then hold what was found.
	Err error
	// Files lists the files that were read as configuration, and Includes those of them that are included.
	Files, Includes []string

	Source Source
	// Module is the directory of a local source, or else the unit's own.
	Module    string
	Generated map[string][]byte
	VarFiles  []string // relative to Module

	Dependencies []Dependency
	// Inputs holds the inputs by name. Those whose names are not known are under [OtherInputs].
	Inputs map[string]Setting
	// Settings holds all else that can change any block, by the name of its attribute or block.
	Settings map[string]Setting

	// Backend and BackendConfig are those of remote_state, or nil.
	Backend, BackendConfig *eval.Value
}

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
	Digest   eval.Sum
	// ChangedFile is a file that the value may name, and that has changed.
	ChangedFile string
	Outputs     []Output
}

// Output is an output of another unit, or all of them if Name is empty.
type Output struct {
	Dependency
	Name string
}

// Reader reads the units of one version of a repository. It is safe for concurrent use.
type Reader struct {
	Files *snapshot.FS
	// Diff, if set, fills in [Setting.ChangedFile].
	Diff   *snapshot.Diff
	parsed snapshot.Memo[parsedFile]
}

// Read reads the unit in dir.
func (r *Reader) Read(dir string) *Unit {
	u := &Unit{Module: dir, Generated: map[string][]byte{}, Inputs: map[string]Setting{}, Settings: map[string]Setting{}}
	name := path.Join(dir, FileName)
	if !r.Files.Has(name) {
		name = path.Join(dir, JSONFileName)
	}
	run := &reading{Reader: r, dir: dir, configs: map[string]*config{}, dependencies: map[string]Dependency{}}
	c := run.config(name)
	for _, included := range c.includes {
		u.Includes = append(u.Includes, included.name)
	}
	run.readSource(u, c)
	run.readDependencies(u, c)
	run.readInputs(u, c)
	run.readGenerated(u, c)
	run.readSettings(u, c)
	slices.Sort(run.files)
	u.Files, u.Err = slices.Compact(run.files), run.problems.Err()
	return u
}

var remoteSource = regexp.MustCompile(`^([a-z0-9]+::|[a-z0-9]+://|[\w.-]+@|[\w-]+(\.[\w-]+)+[/:])`)

// IsRemote reports whether a source, or a pattern for one, is sure to be outside the repository.
func IsRemote(source string) bool { return remoteSource.MatchString(source) }

func (r *reading) readSource(u *Unit, c *config) {
	value := c.source()
	sources := value.Patterns()
	if len(sources) == 0 || sources[0] == "" {
		return
	}
	written, _, _ := strings.Cut(strings.TrimPrefix(sources[0], "file://"), "?")
	dir, isInside := snapshot.Locate(r.dir, written)
	isKnown := len(sources) == 1 && pattern.IsLiteral(written)
	mayBeLocal := slices.ContainsFunc(sources, func(source string) bool { return !IsRemote(source) })
	switch {
	case isKnown && isInside && (r.Files.Has(dir) || strings.HasPrefix(written, ".") || path.IsAbs(written)):
		u.Module = dir
		return
	case isKnown || !mayBeLocal:
		u.Source = Remote
	default:
		u.Source = Unresolved
	}
	u.Settings["source"] = r.setting(value)
}

func (r *reading) readDependencies(u *Unit, c *config) {
	for _, name := range c.dependencyNames() {
		if dependency, enabled := c.dependency(name); enabled {
			u.Dependencies = append(u.Dependencies, dependency)
		}
	}
	for _, f := range c.layers() {
		// After a shallow merge, Terragrunt still waits for a dependency whose block is replaced.
		for _, block := range f.blocks("dependency") {
			if enabled, _ := textOf(f.argument(block.Body, "enabled")); enabled != "false" && f.strategy != "deep" && f != c.own {
				u.Dependencies = append(u.Dependencies, c.dependencyOn(f.argument(block.Body, "config_path"), block))
			}
		}
		for _, block := range f.blocks("dependencies") {
			paths := f.argument(block.Body, "paths")
			elements := paths.Elements()
			if _, isKnown := paths.Known(); !isKnown && elements == nil {
				elements = []*eval.Value{paths}
			}
			for _, element := range elements {
				u.Dependencies = append(u.Dependencies, c.dependencyOn(element, block))
			}
		}
	}
}

func (r *reading) readInputs(u *Unit, c *config) {
	inputs, others := c.inputs().Fields()
	for name, value := range inputs {
		u.Inputs[name] = r.setting(value)
	}
	if others != nil {
		u.Inputs[OtherInputs] = r.setting(others)
	}
}

// readGenerated keeps generated files, so that they are compared by meaning like any others.
func (r *reading) readGenerated(u *Unit, c *config) {
	generated := c.labelled("generate")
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
			_, err := syntax.ParseBlocks(&syntax.File{Name: name, Src: []byte(contents[0])})
			isKept = err == nil
		}
		if isKept {
			u.Generated[name] = []byte(contents[0])
		}
		_, isKnown := generated[label].Known()
		if !isKept || !isKnown || u.Source != Local || !syntax.IsSourceFile(name) {
			u.Settings["generate."+label] = r.setting(generated[label])
		}
	}
}

func (r *reading) readSettings(u *Unit, c *config) {
	if state := c.remoteState(); state != nil {
		fields, _ := state.Fields()
		u.Backend, u.BackendConfig = cmp.Or(fields["backend"], state), cmp.Or(fields["config"], null())
		u.Settings["remote_state"] = r.setting(state)
	}
	others := map[string][]*eval.Value{}
	for _, f := range c.layers() {
		for name, value := range f.otherSettings() {
			others[name] = append(others[name], value)
		}
		for _, terraform := range f.blocks("terraform") {
			for _, extra := range blocksOf(terraform.Body, "extra_arguments") {
				fields, _ := f.bodyValue(extra.Body).Fields()
				r.readVarFiles(u, fields)
			}
		}
	}
	for name, values := range others {
		u.Settings[name] = r.setting(eval.Unknown(name, values...))
	}
}

// readVarFiles keeps the variable files whose paths are known. The others count like any that no root names.
func (r *reading) readVarFiles(u *Unit, extraArguments map[string]*eval.Value) {
	for _, list := range []string{"arguments", "required_var_files", "optional_var_files"} {
		for _, element := range cmp.Or(extraArguments[list], null()).Elements() {
			text, isKnown := textOf(element)
			written, isOption := strings.CutPrefix(strings.TrimLeft(text, "-"), "var-file=")
			name, isInside := snapshot.Locate(u.Module, written)
			if isKnown && isInside && (isOption || list != "arguments") {
				u.VarFiles = append(u.VarFiles, snapshot.Relative(u.Module, name))
			}
		}
	}
}

func (r *reading) setting(value *eval.Value) Setting {
	digest := eval.New(nil, eval.Inputs{Named: func(text string, rooted bool) eval.NamedFile {
		return eval.NamedFile{Doubt: edits{r}.Named(text, rooted)}
	}}).Digest(value)
	constant, _ := value.Known()
	s := Setting{Constant: constant, Digest: digest.Sum}
	if name, isFile := strings.CutPrefix(digest.Doubt, changedFilePrefix); isFile {
		s.ChangedFile = name
	}
	for _, use := range value.Uses() {
		s.Outputs = append(s.Outputs, Output{r.dependencies[use.Name], use.Attribute})
	}
	return s
}

// edits implements eval.Edits.
type edits struct{ *reading }

// changedFilePrefix tells the doubts about files from the evaluator's others.
const changedFilePrefix = "changed file "

func (e edits) Named(text string, _ bool) string {
	name, isInside := snapshot.Locate(e.dir, text)
	isOnlyDots := strings.Trim(text, "./") == ""
	if e.Diff == nil || !isInside || isOnlyDots || snapshot.IsVarFile(name) || syntax.IsSourceFile(name) || !pattern.IsLiteral(name) {
		return ""
	}
	return doubtAbout(e.Diff.Matching(name))
}

func (e edits) Any() string {
	if e.Diff == nil {
		return ""
	}
	return doubtAbout(e.Diff.Matching(pattern.Any))
}

func doubtAbout(name string) string {
	if name == "" {
		return ""
	}
	return changedFilePrefix + name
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
