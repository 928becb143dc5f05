package stack

import (
	"context"
	"io/fs"
	"maps"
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
	entry, found := c.entries.Load(key)
	if !found {
		return nil, false
	}
	return entry.([]byte), true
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
	// called holds the directories that are called as modules, or whose terragrunt.hcl is only included.
	called map[string]bool
	// sourced holds the directories that are the source of a Terragrunt unit.
	sourced map[string]bool
	// settingFiles lists the files that a command line may name: those of variables and of backends.
	settingFiles []string
	stackFiles   []string // Terragrunt's
}

// directory is what one directory says about itself.
type directory struct {
	name                                        string
	hasSource, hasTofu, hasBackend, hasProvider bool
	isBroken                                    bool // it, or a file in it, cannot be read
	unit                                        *terragrunt.Unit
	calls                                       []string
}

func (a *analysis) newSurvey(fsys fs.FS) *survey {
	s := &survey{
		files: snapshot.New(fsys), top: a.options.Dir, summaries: a.summaries,
		dirs: map[string]*directory{}, called: map[string]bool{}, sourced: map[string]bool{},
	}
	s.units.Files = s.files
	return s
}

// scan parses every file that a root may use, so that loading the roots parses none.
func (s *survey) scan(ctx context.Context) error {
	for unread := s.walk(ctx); len(unread) > 0; {
		if err := inParallel(ctx, unread, s.read); err != nil {
			return err
		}
		unread = s.calledBy(unread)
	}
	for _, d := range s.dirs {
		if d.unit == nil {
			continue
		}
		s.sourced[d.unit.Module] = true
		for _, name := range d.unit.Includes {
			parent := s.dirs[path.Dir(name)]
			isOnlyIncluded := parent != nil && parent != d && !parent.hasSource && path.Base(name) == terragrunt.FileName
			if isOnlyIncluded {
				s.called[parent.name] = true
			}
		}
	}
	return ctx.Err()
}

// walk returns the directories below top that have configuration. It
// lists the others too, since variable files are often kept apart.
func (s *survey) walk(ctx context.Context) (found []*directory) {
	for pending := []string{"."}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		dir := pending[0]
		entries, err := s.files.ReadDir(dir)
		hasConfiguration := err != nil // for all we know
		for _, entry := range entries {
			base := entry.Name()
			name := path.Join(dir, base)
			switch {
			case entry.IsDir():
				if base != "node_modules" {
					pending = append(pending, name)
				}
			case isSource(entry), base == terragrunt.FileName, base == terragrunt.JSONFileName:
				hasConfiguration = true
			case base == "terragrunt.stack.hcl" && snapshot.IsWithin(s.top, dir):
				s.stackFiles = append(s.stackFiles, name)
			case snapshot.IsVarFile(name), isBackendFile(name):
				s.settingFiles = append(s.settingFiles, name)
			}
		}
		if hasConfiguration && snapshot.IsWithin(s.top, dir) {
			s.dirs[dir] = &directory{name: dir}
			found = append(found, s.dirs[dir])
		}
	}
	return found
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
	d.isBroken, d.hasSource = isBroken, len(files) > 0
	if s.files.Has(path.Join(d.name, terragrunt.FileName)) || s.files.Has(path.Join(d.name, terragrunt.JSONFileName)) {
		d.unit = s.units.Read(d.name)
		d.calls = append(d.calls, s.files.Real(d.unit.Module))
	}
	var sources []string
	for _, f := range files {
		d.hasTofu = d.hasTofu || strings.HasSuffix(strings.TrimSuffix(f.Name, ".json"), ".tofu")
		for _, decl := range f.decls {
			d.hasBackend = d.hasBackend || declaresBackend(decl)
			d.hasProvider = d.hasProvider || decl.Kind == target.Provider
			if decl.Kind == target.Module {
				sources = append(sources, strings.ReplaceAll(decl.Text("source"), `\`, "/"))
			}
		}
	}
	slices.Sort(sources)
	for _, source := range slices.Compact(sources) {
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
	if d == nil || !snapshot.IsWithin(s.top, name) {
		return false
	}
	if d.unit != nil && d.hasSource { // Terragrunt runs it, whoever else uses it
		return true
	}
	return !s.called[name] && (d.unit != nil || d.hasBackend || d.hasProvider || d.isBroken)
}

// reachable returns a directory, and all that it calls, directly or not.
func (s *survey) reachable(name string) []string {
	seen := map[string]bool{name: true}
	for pending := []string{name}; len(pending) > 0; pending = pending[1:] {
		d := s.dirs[pending[0]]
		if d == nil {
			continue
		}
		for _, called := range d.calls {
			if !seen[called] {
				seen[called] = true
				pending = append(pending, called)
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}
