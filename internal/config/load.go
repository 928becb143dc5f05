// Package config reads a tree of Terraform or OpenTofu modules. It builds their
// graph, writes out a slice of them, and compares two trees by meaning.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/internal/jsonscan"
	"github.com/tfclosure/tfclosure/internal/textin"
	"github.com/tfclosure/tfclosure/target"
)

const (
	maxModuleDepth = 100
	maxBlocks      = 5_000_000 // counting a module's blocks once for each call
	maxProblems    = 20
)

// Options are those of tfconfig.Options, and the cache.
type Options struct {
	OpenTofu bool
	DataDir  string   // relative to the root module
	VarFiles []string // relative to the root module
	Cache    Cache
}

// Tree is a loaded configuration. It is immutable.
type Tree struct {
	Graph    *graph.Graph
	Warnings diag.List

	source  directory
	options Options
	root    *call
	calls   map[target.Address]*call
}

// Handle is what tfconfig.Config is made of. It shows the tree to this module's packages alone.
type Handle struct{ tree *Tree }

// Handle wraps the tree.
func (t *Tree) Handle() *Handle { return &Handle{t} }

// Tree unwraps it. A nil or zero handle has an empty tree.
func (h *Handle) Tree() *Tree {
	if h == nil || h.tree == nil {
		return &Tree{}
	}
	return h.tree
}

// call is a module at one place in the tree.
type call struct {
	address  target.Address
	module   *module
	parent   *call
	block    *block // the module block in parent
	record   manifestRecord
	recorded bool // init has installed it
	local    bool // it is in the tree of the root module, not downloaded
	children map[string]*call
	wire
}

type manifestRecord struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

type manifest struct{ Modules []manifestRecord }

// directory resolves names as the engine does in its working directory.
type directory struct {
	fsys fs.FS
	dir  string
}

func (d directory) resolve(name string) string {
	if path.IsAbs(name) {
		return cmp.Or(path.Clean(name)[1:], ".")
	}
	return path.Join(d.dir, name)
}

func (d directory) read(name string) ([]byte, error) {
	data, err := textin.ReadFile(d.fsys, d.resolve(name), hclsafe.MaxBytes)
	if errors.Is(err, textin.ErrTooLarge) {
		return nil, diag.Errorf(diag.InputTooLarge, "%w", err).At(diag.Range{File: name}).WithFix("split it into several files")
	} else if err != nil {
		return nil, diag.Errorf(diag.InvalidConfig, "cannot read the file: %w", err).At(diag.Range{File: name})
	}
	return data, nil
}

type loader struct {
	*Tree
	installed directory // where the manifest and downloaded modules are
	lenient   bool      // what is missing is taken as empty
	manifest  map[string]manifestRecord
	modules   map[string]*module
	order     []*call
	blocks    int
	problems  diag.List
}

// Load reads the root module in dir and every module that it calls.
func Load(fsys fs.FS, dir string, options Options) (*Tree, error) {
	source := directory{fsys, path.Clean(dir)}
	return (&loader{Tree: &Tree{source: source, options: options}, installed: source}).load()
}

func (l *loader) load() (*Tree, error) {
	if l.source.fsys == nil {
		return nil, diag.Errorf(diag.Usage, "no file system was given")
	}
	if err := l.readManifest(); err != nil {
		return nil, err
	}
	l.modules, l.calls = map[string]*module{}, make(map[target.Address]*call, len(l.manifest))
	l.root = &call{record: manifestRecord{Dir: "."}, recorded: true, local: true}
	for level := []*call{l.root}; len(level) > 0 && l.err() == nil; {
		l.readModules(level)
		level = l.childrenOf(level)
	}
	if l.err() == nil {
		l.buildGraph()
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.Tree, nil
}

func (l *loader) err() error { return l.problems[:min(len(l.problems), maxProblems)].Err() }

func (l *loader) readManifest() error {
	name := path.Join(cmp.Or(l.options.DataDir, ".terraform"), "modules", "modules.json")
	data, err := l.installed.read(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil
	}
	var records []manifestRecord
	if err == nil {
		records, err = parseManifest(data)
	}
	if err != nil {
		return diag.Errorf(diag.NotInitialized, "the module manifest cannot be read: %w", err).
			At(diag.Range{File: name}).WithFix("delete it and run init")
	}
	l.manifest = make(map[string]manifestRecord, len(records))
	for _, record := range records {
		record.Dir = path.Clean(strings.ReplaceAll(record.Dir, `\`, "/"))
		l.manifest[record.Key] = record
	}
	return nil
}

func parseManifest(data []byte) (records []manifestRecord, err error) {
	in := jsonscan.New(data)
	for key := range in.Object() {
		if string(key) != "Modules" {
			continue
		}
		for range in.Array() {
			var record manifestRecord
			for key := range in.Object() {
				switch string(key) {
				case "Key":
					record.Key = in.Text()
				case "Source":
					record.Source = in.Text()
				case "Version":
					record.Version = in.Text()
				case "Dir":
					record.Dir = in.Text()
				}
			}
			records = append(records, record)
		}
	}
	in.End()
	return records, in.Err()
}

// readModules gives each call its module, and parses new ones in parallel.
func (l *loader) readModules(calls []*call) {
	type job struct {
		*file
		from directory
		err  error
	}
	var jobs []*job
	var fresh []*module
	for _, c := range calls {
		if c.module = l.modules[c.record.Dir]; c.module != nil {
			continue
		}
		c.module = &module{dir: c.record.Dir}
		l.modules[c.record.Dir], fresh = c.module, append(fresh, c.module)
		from := l.installed
		if c.local {
			from = l.source
		}
		for _, name := range l.sourceFiles(c, from) {
			f := &file{name: path.Join(c.record.Dir, name)}
			c.module.files, jobs = append(c.module.files, f), append(jobs, &job{file: f, from: from})
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, j := range jobs {
		group.Go(func() error {
			if j.src, j.err = j.from.read(j.name); j.err == nil {
				j.decls, j.err = cachedSummary(j.file, l.options.Cache)
			}
			return nil
		})
	}
	_ = group.Wait() // errors stay with their jobs, to keep their order
	for _, j := range jobs {
		l.problems = append(l.problems, diag.From(j.err)...)
	}
	for _, m := range fresh {
		l.problems = append(l.problems, m.merge()...)
	}
}

func (l *loader) sourceFiles(c *call, from directory) []string {
	if c.record.Dir == "" {
		return nil
	}
	entries, err := fs.ReadDir(from.fsys, from.resolve(c.record.Dir))
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		present[entry.Name()] = !entry.IsDir()
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		stem, ok := cutExtension(name)
		if !ok || entry.IsDir() || name[0] == '.' {
			continue
		}
		rest, isTofu := strings.CutPrefix(name[len(stem):], ".tofu")
		shadowed := !isTofu && present[stem+".tofu"+rest[len(".tf"):]]
		if l.options.OpenTofu && !shadowed || !l.options.OpenTofu && !isTofu {
			names = append(names, name)
		}
	}
	switch {
	case l.lenient:
	case err != nil && c.parent == nil:
		l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig, "cannot read the root module: %w", err))
	case len(names) == 0 && c.parent == nil:
		l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig, "the directory has no configuration files").
			WithFix("run in a root module, or name one with --chdir"))
	case err != nil:
		fix := "correct the source, and run init"
		if !fs.ValidPath(from.resolve(c.record.Dir)) {
			fix = "load from a file system whose root also holds that directory"
		}
		l.problems = append(l.problems, diag.Errorf(diag.ModuleNotFound, "%s: cannot read the directory %s", c.address, c.record.Dir).
			At(c.block.where()).About(c.address).WithFix("%s", fix))
	}
	return names
}

func (l *loader) childrenOf(level []*call) []*call {
	var next []*call
	for _, parent := range level {
		l.calls[parent.address], l.order = parent, append(l.order, parent)
		if l.blocks += len(parent.module.blocks) + 1; l.blocks+len(next) > maxBlocks {
			l.problems = append(l.problems, diag.Errorf(diag.InputTooLarge, "the configuration has more than %d blocks", maxBlocks))
			return nil
		}
		for _, b := range parent.module.calls {
			child := l.locate(parent, b)
			if parent.children == nil {
				parent.children = make(map[string]*call, len(parent.module.calls))
			}
			parent.children[b.name], next = child, append(next, child)
		}
	}
	return next
}

func (l *loader) locate(parent *call, b *block) *call {
	c := &call{parent: parent, block: b}
	c.address, _ = b.in(parent.address).Address()
	key := strings.TrimPrefix(parent.record.Key+"."+b.name, ".")
	source := strings.ReplaceAll(b.text("source"), `\`, "/")
	record, listed := l.manifest[key]
	isLocal := func(source string) bool { return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") }
	switch {
	case isLocal(source) && (!listed || l.lenient && parent.local || !parent.recorded || path.Clean(record.Source) != path.Clean(source)):
		c.record = manifestRecord{Key: key, Source: source, Dir: path.Join(parent.record.Dir, source)}
	case listed: // init has resolved symbolic links, versions and computed sources
		c.record, c.recorded = record, true
	case l.lenient:
	case b.part("source") == nil:
		l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig, "%s has no source", c.address).At(b.where()))
	default:
		l.problems = append(l.problems, notInstalled(c))
	}
	c.local = parent.local && isLocal(c.record.Source)
	depth := 0
	for above := parent; above != nil; above = above.parent {
		if depth++; depth > maxModuleDepth || above.record.Dir == c.record.Dir {
			l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig,
				"%s calls itself, or is nested more than %d modules deep", c.address, maxModuleDepth).At(b.where()))
			break
		}
	}
	return c
}

func notInstalled(c *call) diag.Diagnostic {
	return diag.Errorf(diag.NotInitialized, "%s is not installed", c.address).
		At(c.block.where()).About(c.address).WithFix("run init in the root module")
}

// LocalDirs returns the directories of the root and its local modules, within the file system.
func (t *Tree) LocalDirs() []string {
	var dirs []string
	for _, c := range t.calls {
		if c.local {
			dirs = append(dirs, t.source.resolve(c.record.Dir))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// DeclaredIn returns the blocks that a file declares or overrides, once for each call of its module.
func (t *Tree) DeclaredIn(name string) []target.Block {
	name = t.source.resolve(name)
	inFile := func(o origin) bool { return t.source.resolve(o.file.name) == name }
	var blocks []target.Block
	for _, c := range t.calls {
		if t.source.resolve(c.module.dir) != path.Dir(name) {
			continue
		}
		for _, b := range c.module.blocks {
			if inFile(b.origin) || slices.ContainsFunc(b.overrides, inFile) {
				blocks = append(blocks, b.in(c.address))
			}
		}
	}
	slices.SortFunc(blocks, target.Block.Compare)
	return blocks
}

// Files returns the names of the source files, relative to the root module.
func (t *Tree) Files() (names []string) {
	seen := map[*module]bool{}
	for _, c := range t.calls {
		for _, f := range c.module.files {
			if !seen[c.module] {
				names = append(names, f.name)
			}
		}
		seen[c.module] = true
	}
	slices.Sort(names)
	return names
}

// Backend returns the type of the root module's backend: empty if it declares none.
func (t *Tree) Backend() string {
	backend := ""
	for _, settings := range t.root.module.settings {
		for _, p := range settings.parts {
			if slices.Contains(backendBlocks, p.name) {
				backend = cmp.Or(p.text, p.name)
			}
		}
	}
	return backend
}

var backendBlocks = []string{"backend", "cloud", "state_store"}

// Encrypted reports whether the root module configures OpenTofu's encryption.
func (t *Tree) Encrypted() bool {
	return slices.ContainsFunc(t.root.module.settings, func(b *block) bool { return b.part("encryption") != nil })
}

// IsSecret reports whether a root variable is sensitive or ephemeral.
func (t *Tree) IsSecret(variable string) bool {
	b := t.root.module.byName[blockName{target.Variable, variable}]
	return b != nil && (b.isSet("sensitive") || b.isSet("ephemeral"))
}
