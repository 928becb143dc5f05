package stack

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/target"
)

// summaryCache lets all roots, in both versions, share one parse of each file.
type summaryCache struct{ entries sync.Map }

func (c *summaryCache) Get(key string) ([]byte, bool) {
	entry, _ := c.entries.Load(key)
	value, found := entry.([]byte)
	return value, found
}

func (c *summaryCache) Put(key string, value []byte) { c.entries.Store(key, value) }

// survey is what the directories of one version of a repository hold.
type survey struct {
	files     *snapshot.FS
	top       string
	summaries summary.Cache
	units     terragrunt.Reader

	// dirs holds the directories with configuration: those below top, and those that they call.
	dirs map[string]*directory
	// called holds the directories that are called as modules, and sourced those of them that are the source of a Terragrunt unit.
	called, sourced map[string]bool
	// copied holds those that only serve other units: a stack copies them, or their terragrunt.hcl is included.
	copied map[string]bool
	// configuration lists the files that may be configuration, or hold the settings of a backend.
	configuration []string
	// settings lists those that a command line may name.
	settings []string
}

// directory is what one directory says about itself.
type directory struct {
	name                string
	hasTofu, hasBackend bool
	isBroken            bool // it, or a file in it, cannot be read
	// declared holds the names of its variables, and an empty name for each kind of block that it has.
	declared map[declaration]bool
	// units has one for each module that Terragrunt may run here.
	units []*terragrunt.Unit
	calls []string
}

type declaration struct {
	kind target.Kind
	name string
}

func (d *directory) has(kind target.Kind) bool { return d.declared[declaration{kind: kind}] }

func (d *directory) hasObjects() bool {
	return d.has(target.Resource) || d.has(target.Module) || d.has(target.Output)
}

func (a *analysis) newSurvey(fsys fs.FS) *survey {
	s := &survey{
		files: snapshot.New(fsys), top: a.options.Dir, summaries: a.summaries,
		dirs: map[string]*directory{}, called: map[string]bool{}, sourced: map[string]bool{}, copied: map[string]bool{},
	}
	s.units.Files = s.files
	return s
}

// scan parses every file that a root may use, so that loading the roots parses none.
func (s *survey) scan(ctx context.Context) error {
	unread, stacks := s.walk(ctx)
	var originals []string
	if len(stacks) > 0 {
		if err := inParallel(ctx, [][]string{stacks}, func(dirs []string) { originals = s.units.Generate(dirs) }); err != nil {
			return err
		}
		s.files = s.units.Files
		unread, _ = s.walk(ctx)
	}
	for len(unread) > 0 {
		if err := inParallel(ctx, unread, s.read); err != nil {
			return err
		}
		unread = s.calledBy(unread)
	}
	for _, d := range s.dirs {
		s.markUsedBy(d)
		if slices.ContainsFunc(originals, func(original string) bool { return snapshot.IsWithin(original, d.name) }) {
			s.copied[d.name] = true
		}
	}
	return ctx.Err()
}

func (s *survey) markUsedBy(d *directory) {
	for _, unit := range d.units {
		if unit.Module != d.name && !unit.IsGuess {
			s.sourced[s.files.Real(unit.Module)] = true
		}
		for _, name := range unit.Includes {
			parent := s.dirs[path.Dir(name)]
			if parent != nil && parent != d && !parent.hasObjects() && path.Base(name) == terragrunt.FileName {
				s.copied[parent.name] = true
			}
		}
	}
}

// walk returns the directories below top that have configuration, and those that have a
// stack of Terragrunt. It lists the others too, since variable files are often kept apart.
func (s *survey) walk(ctx context.Context) (found []*directory, stacks []string) {
	s.configuration, s.settings = nil, nil
	for pending := []string{"."}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		dir := pending[0]
		entries, err := s.files.ReadDir(dir)
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if entry.IsDir() && entry.Name() != "node_modules" {
				pending = append(pending, name)
				continue
			}
			if snapshot.IsConfiguration(name) || isBackendFile(name) || isPlainHCL(name) {
				s.configuration = append(s.configuration, name)
			}
			s.settings = append(s.settings, keep(s.filesAt(name, entry), mayHoldSettings)...)
		}
		if !snapshot.IsWithin(s.top, dir) {
			continue
		}
		if err != nil || slices.ContainsFunc(entries, isSource) || s.units.IsUnit(dir) {
			s.dirs[dir] = &directory{name: dir}
			found = append(found, s.dirs[dir])
		}
		if s.files.Has(path.Join(dir, terragrunt.StackFileName)) {
			stacks = append(stacks, dir)
		}
	}
	return found, stacks
}

// filesAt returns a name, or those in the directory to which it is a link. A module's files are its own.
func (s *survey) filesAt(name string, entry fs.DirEntry) []string {
	names := []string{name}
	if entry.Type()&fs.ModeSymlink != 0 && !s.files.HasFile(name, syntax.IsSourceFile) {
		entries, _ := s.files.ReadDir(name) // it may be a file
		for _, inner := range entries {
			names = append(names, path.Join(name, inner.Name()))
		}
	}
	return names
}

// isPlainHCL leaves out the files of other programs, such as image.pkr.hcl and .tflint.hcl.
func isPlainHCL(name string) bool {
	return path.Ext(name) == ".hcl" && strings.Count(path.Base(name), ".") == 1
}

func isSource(entry fs.DirEntry) bool {
	return !entry.IsDir() && syntax.IsSourceFile(entry.Name()) && !strings.HasPrefix(entry.Name(), ".")
}

// calledBy marks what the callers call, and returns those directories that are new.
func (s *survey) calledBy(callers []*directory) (unread []*directory) {
	for _, caller := range callers {
		for _, name := range caller.calls {
			if name != caller.name {
				s.called[name] = true
			}
			if s.dirs[name] == nil && s.files.Has(name) {
				s.dirs[name] = &directory{name: name}
				unread = append(unread, s.dirs[name])
			}
		}
	}
	return unread
}

func (s *survey) read(d *directory) {
	files, isBroken := s.summarise(s.files, d.name)
	d.isBroken, d.declared = isBroken, map[declaration]bool{}
	if s.units.IsUnit(d.name) {
		d.units = s.units.Read(d.name)
	}
	for _, unit := range d.units {
		if !unit.IsGuess && unit.Module != d.name {
			d.calls = append(d.calls, s.files.Real(unit.Module))
		}
	}
	var sources []string
	for _, f := range files {
		d.hasTofu = d.hasTofu || strings.HasSuffix(strings.TrimSuffix(f.Name, ".json"), ".tofu")
		for _, decl := range f.decls {
			d.hasBackend = d.hasBackend || declaresBackend(decl)
			d.declared[declaration{kind: decl.Kind}] = true
			if decl.Kind == target.Variable {
				d.declared[declaration{decl.Kind, decl.Name}] = true
			}
			if decl.Kind == target.Module {
				sources = append(sources, strings.ReplaceAll(decl.Text("source"), `\`, "/"))
			}
		}
	}
	for _, source := range distinct(sources) {
		if strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") {
			d.calls = append(d.calls, s.files.Real(path.Join(d.name, source)))
		}
	}
}

type summarised struct {
	*syntax.File
	decls []summary.Decl
}

// summarise returns the source files of a directory. One that cannot be read has no declarations.
func (s *survey) summarise(fsys fs.FS, dir string) (files []summarised, isBroken bool) {
	entries, err := fs.ReadDir(fsys, dir)
	isBroken = err != nil
	for _, entry := range entries {
		if !isSource(entry) {
			continue
		}
		f := summarised{File: &syntax.File{Name: path.Join(dir, entry.Name())}}
		f.Src, err = config.Directory{FS: fsys}.Read(f.Name)
		if err == nil {
			f.decls, err = summary.Cached(f.File, s.summaries)
		}
		isBroken = isBroken || err != nil
		files = append(files, f)
	}
	return files, isBroken
}

func declaresBackend(decl summary.Decl) bool {
	return decl.Kind == syntax.SettingsKind && slices.ContainsFunc(decl.Parts, func(p summary.Part) bool { return config.IsBackendBlock(p.Name) })
}

// isRoot takes a directory that cannot be read as a root, since it may be one.
func (s *survey) isRoot(name string) bool {
	d := s.dirs[name]
	switch {
	case d == nil || !snapshot.IsWithin(s.top, name) || s.copied[name]:
		return false
	case d.units != nil && d.hasObjects(), d.hasBackend && !s.sourced[name]: // it is run, whoever else uses it
		return true
	}
	return !s.called[name] && (d.units != nil || d.has(target.Provider) || d.isBroken)
}

// modulesOf returns the directories from which the engine's files come, for a root. It reports false if some are not at hand.
func (s *survey) modulesOf(dir string) (dirs []*directory, areAll bool) {
	d := s.dirs[dir]
	if d == nil {
		return nil, false
	}
	dirs, areAll = []*directory{d}, !d.isBroken
	for _, unit := range d.units {
		module := s.dirs[s.files.Real(unit.Module)]
		areAll = areAll && !unit.IsRemote && module != nil
		if module != nil {
			dirs = append(dirs, module)
		}
	}
	return dirs, areAll
}

// usesTofuFiles reports whether a root, or a module that it calls, has some.
func (s *survey) usesTofuFiles(dir string) bool {
	for name := range s.reachable([]string{dir}) {
		if s.dirs[name].hasTofu {
			return true
		}
	}
	return false
}

// mayDeclare reports whether the root in dir may have a variable.
func (s *survey) mayDeclare(dir, variable string) bool {
	dirs, areAll := s.modulesOf(dir)
	return !areAll || slices.ContainsFunc(dirs, func(d *directory) bool { return d.declared[declaration{target.Variable, variable}] })
}

// hasOutputs reports whether the root in dir is sure to have some.
func (s *survey) hasOutputs(dir string) bool {
	dirs, areAll := s.modulesOf(dir)
	return areAll && slices.ContainsFunc(dirs, func(d *directory) bool { return d.has(target.Output) })
}
