package config

import (
	"io/fs"
	"path"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

const maxProblems = 20

// Options are those of tfconfig.Options, and the cache.
type Options struct {
	OpenTofu bool
	DataDir  string   // relative to the root module
	VarFiles []string // relative to the root module
	Cache    summary.Cache

	WithoutInit bool
	// Absent, if set, reports whether a directory's content is not at hand. A module there counts as not installed.
	Absent func(dir string) bool
}

type loader struct {
	*Tree
	lenient  bool // what is missing is taken as empty
	manifest map[string]ManifestRecord
	modules  map[string]*Module
	order    []*Call
	blocks   int
	problems diag.List
}

// Load reads the root module in dir and every module that it calls.
func Load(fsys fs.FS, dir string, options Options) (*Tree, error) {
	source := NewDirectory(fsys, dir)
	return (&loader{Tree: &Tree{Source: source, Options: options, installed: source}}).load()
}

// LoadEarlier reads the same root module, which is in dir, from an older tree. Downloaded
// modules are not part of that tree, so t's are used. What is missing is taken as empty.
func (t *Tree) LoadEarlier(before fs.FS, dir string) (*Tree, error) {
	earlier := &Tree{Source: NewDirectory(before, dir), Options: t.Options, installed: t.installed}
	return (&loader{Tree: earlier, lenient: true}).load()
}

func (l *loader) load() (*Tree, error) {
	if l.Source.FS == nil {
		return nil, diag.Errorf(diag.Usage, "no file system was given")
	}
	if err := l.readManifest(); err != nil {
		return nil, err
	}
	l.modules, l.Calls = map[string]*Module{}, make(map[target.Address]*Call, len(l.manifest))
	l.Root = &Call{Record: ManifestRecord{Dir: "."}, Recorded: true, Local: true}
	for level := []*Call{l.Root}; len(level) > 0 && l.err() == nil; level = l.childrenOf(level) {
		l.readModules(level)
		if err := l.err(); err != nil {
			return nil, err
		}
		if err := l.checkSize(level); err != nil {
			return nil, err
		}
	}
	if l.err() == nil {
		l.buildGraph()
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.Tree, nil
}

func (l *loader) err() error {
	if len(l.problems) <= maxProblems {
		return l.problems.Err()
	}
	more := diag.Errorf(l.problems[maxProblems].Code, "%d more problems are left out", len(l.problems)-maxProblems)
	return append(l.problems[:maxProblems:maxProblems], more).Err()
}

// readModules gives each call its module, and parses new ones in parallel.
func (l *loader) readModules(calls []*Call) {
	type job struct {
		*syntax.File
		from  Directory
		decls []summary.Decl
		err   error
	}
	var jobs []*job
	var fresh []*Module
	for _, c := range calls {
		if c.Module = l.modules[c.Record.Dir]; c.Module != nil {
			continue
		}
		if len(l.modules) == maxModuleDirs {
			l.problems = append(l.problems, diag.Errorf(diag.InputTooLarge, "the configuration has more than %d module directories", maxModuleDirs))
			return
		}
		c.Module = &Module{dir: c.Record.Dir}
		l.modules[c.Record.Dir], fresh = c.Module, append(fresh, c.Module)
		from := l.installed
		if c.Local {
			from = l.Source
		}
		for _, name := range l.sourceFiles(c, from) {
			f := &syntax.File{Name: path.Join(c.Record.Dir, name)}
			c.Module.Files, jobs = append(c.Module.Files, f), append(jobs, &job{File: f, from: from})
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, j := range jobs {
		group.Go(func() error {
			if j.Src, j.err = j.from.Read(j.Name); j.err == nil {
				j.decls, j.err = summary.Cached(j.File, l.Options.Cache)
			}
			return nil
		})
	}
	_ = group.Wait() // errors stay with their jobs, to keep their order
	summaries := make(map[*syntax.File][]summary.Decl, len(jobs))
	for _, j := range jobs {
		summaries[j.File] = j.decls
		l.problems = append(l.problems, diag.From(j.err)...)
	}
	for _, m := range fresh {
		l.problems = append(l.problems, m.merge(summaries)...)
		if m == l.Root.Module && l.mayBeGenerated() {
			l.declareGenerated(m)
		}
	}
}

func (l *loader) sourceFiles(c *Call, from Directory) []string {
	if c.Record.Dir == "" {
		return nil
	}
	entries, err := fs.ReadDir(from.FS, from.Resolve(c.Record.Dir))
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		present[entry.Name()] = !entry.IsDir()
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		stem, ok := syntax.CutExtension(name)
		if !ok || entry.IsDir() || name[0] == '.' {
			continue
		}
		rest, isTofu := strings.CutPrefix(name[len(stem):], ".tofu")
		shadowed := !isTofu && present[stem+".tofu"+rest[len(".tf"):]]
		if l.Options.OpenTofu && !shadowed || !l.Options.OpenTofu && !isTofu {
			names = append(names, name)
		}
	}
	switch {
	case l.lenient:
	case err != nil && c.Parent == nil:
		l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig, "cannot read the root module: %w", err))
	case len(names) == 0 && c.Parent == nil && !l.mayBeGenerated():
		l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig, "the directory has no configuration files").
			WithFix("run in a root module, or name one with %s", remedy.Dir))
	case err != nil:
		fix := "correct the source, and run init"
		if !fs.ValidPath(from.Resolve(c.Record.Dir)) {
			fix = "load from a file system whose root also holds that directory"
		}
		l.problems = append(l.problems, diag.Errorf(diag.ModuleNotFound, "%s: cannot read the directory %s", c.Address, c.Record.Dir).
			At(c.Block.where()).About(c.Address).WithFix("%s", fix))
	}
	return names
}

func (l *loader) childrenOf(level []*Call) []*Call {
	var next []*Call
	for _, parent := range level {
		l.Calls[parent.Address], l.order = parent, append(l.order, parent)
		l.blocks += parent.Module.size()
		for _, b := range parent.Module.calls {
			child := l.locate(parent, b)
			if parent.Children == nil {
				parent.Children = make(map[string]*Call, len(parent.Module.calls))
			}
			parent.Children[b.Name], next = child, append(next, child)
		}
	}
	return next
}

func (l *loader) locate(parent *Call, b *Block) *Call {
	c := &Call{Parent: parent, Block: b}
	c.Address, _ = b.in(parent.Address).Address()
	key := strings.TrimPrefix(parent.Record.Key+"."+b.Name, ".")
	source := b.source()
	record, listed := l.manifest[key]
	switch {
	case isLocal(source) && l.Options.Absent != nil && l.Options.Absent(l.Source.Resolve(l.Source.join(parent.Record.Dir, source))):
		c.Opaque = true
	case isLocal(source) && (!listed || l.lenient && parent.Local || !parent.Recorded || path.Clean(record.Source) != path.Clean(source)):
		c.Record = ManifestRecord{Key: key, Source: source, Dir: l.Source.join(parent.Record.Dir, source)}
	case listed: // init has resolved symbolic links, versions and computed sources
		c.Record, c.Recorded = record, true
	case l.Options.WithoutInit && b.Part("source") != nil:
		c.Opaque = true
	case l.lenient:
	case b.Part("source") == nil:
		l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig, "%s has no source", c.Address).At(b.where()))
	default:
		l.problems = append(l.problems, NotInstalled(c))
	}
	c.Local = parent.Local && isLocal(c.Record.Source)
	depth := 0
	for above := parent; above != nil; above = above.Parent {
		if depth++; depth > maxModuleDepth || above.Record.Dir == c.Record.Dir {
			l.problems = append(l.problems, diag.Errorf(diag.InvalidConfig,
				"%s calls itself, or is nested more than %d modules deep", c.Address, maxModuleDepth).At(b.where()))
			break
		}
	}
	return c
}

// source returns the source of a module block, with forward slashes.
func (b *Block) source() string { return strings.ReplaceAll(b.Text("source"), `\`, "/") }

func isLocal(source string) bool {
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// NotInstalled is the error for a call that init has not installed.
func NotInstalled(c *Call) diag.Diagnostic {
	return diag.Errorf(diag.NotInitialized, "%s is not installed", c.Address).
		At(c.Block.where()).About(c.Address).WithFix("run init in the root module")
}
