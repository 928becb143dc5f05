package stack

import (
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// looseFiles are the files that only a command line can name, with -var-file or -backend-config.
// One in or below a root's directory may be for that root and those below it. Any other may be for all.
type looseFiles struct {
	// set holds what the files set, and changed holds, for what they set differently, one such file.
	set     map[looseKey]bool
	changed map[looseKey]string
}

type looseKey struct{ owner, name string }

// These stand in the place of a variable's name.
const (
	backendSettings = "(backend)"
	anyVariable     = "(any)" // the file cannot be parsed
)

// isBackendFile goes by the names that are customary for -backend-config.
func isBackendFile(name string) bool {
	isNamedSo := strings.Contains(path.Base(name), "backend") || strings.HasPrefix(path.Base(path.Dir(name)), "backend")
	extension := path.Ext(name)
	return extension == ".tfbackend" || isNamedSo && slices.Contains([]string{".hcl", ".conf", ".config", ".tfvars"}, extension)
}

func (a *analysis) findLooseFiles() {
	a.loose = looseFiles{set: map[looseKey]bool{}, changed: map[looseKey]string{}}
	names := a.after.settingFiles
	if a.before != nil {
		names = slices.Concat(names, a.before.settingFiles)
		slices.Sort(names)
	}
	named := a.after.namedFiles()
	for _, name := range slices.Compact(names) {
		if named[name] || a.isLoadedUnasked(name) {
			continue
		}
		owner := a.ownerOf(name)
		now := a.after.settingsIn(name)
		for setting := range now {
			a.loose.set[looseKey{owner, setting}] = true
		}
		if a.diff == nil || len(a.diff.Changed(name)) == 0 {
			continue
		}
		was := a.before.settingsIn(name)
		for _, settings := range []map[string]summary.Digest{was, now} {
			for setting := range settings {
				if was[setting] != now[setting] || setting == anyVariable {
					a.loose.changed[looseKey{owner, setting}] = name
				}
			}
		}
	}
}

// namedFiles returns the files that a Terragrunt unit reads, or passes to the engine.
func (s *survey) namedFiles() map[string]bool {
	named := map[string]bool{}
	for _, d := range s.dirs {
		if d.unit == nil {
			continue
		}
		for _, name := range d.unit.Files {
			named[name] = true
		}
		for _, name := range d.unit.VarFiles {
			named[s.viewOf(d.name).overlay.Origin(path.Join(d.unit.Module, name))] = true
		}
	}
	return named
}

func (a *analysis) isLoadedUnasked(name string) bool {
	base, dir := strings.TrimSuffix(path.Base(name), ".json"), path.Dir(name)
	hasConfiguration := a.after.dirs[dir] != nil || a.before != nil && a.before.dirs[dir] != nil
	return hasConfiguration && (base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars"))
}

// ownerOf returns the nearest root at or above a file, or else the top. A root that is skipped owns its files too.
func (a *analysis) ownerOf(name string) string {
	dir := path.Dir(name)
	for dir != "." && a.byDir[dir] == nil && !a.after.isRoot(dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// settingsIn returns a digest for each variable that a file sets, and for its settings of a backend.
func (s *survey) settingsIn(name string) map[string]summary.Digest {
	if !s.files.Has(name) {
		return nil
	}
	settings := map[string]summary.Digest{}
	src, err := config.Directory{FS: s.files}.Read(name)
	if isBackendFile(name) {
		settings[backendSettings] = summary.EmptyDigest.Add(string(src))
	}
	if !snapshot.IsVarFile(name) {
		return settings
	}
	values, parseErr := syntax.ParseValues(&syntax.File{Name: name, Src: src})
	if err != nil || parseErr != nil {
		settings[anyVariable] = summary.EmptyDigest
	}
	for variable, attribute := range values {
		settings[variable] = summary.OfExpression("value", attribute.Expr).Digest
	}
	return settings
}

// sets reports whether some file that may be for the root in dir sets a variable.
func (l looseFiles) sets(dir, variable string) bool { return lookUp(l.set, dir, variable) }

// change returns a file that may be for the root in dir, and in which a variable or the backend has changed.
func (l looseFiles) change(dir, name string) string {
	if file := lookUp(l.changed, dir, name); file != "" || name == backendSettings {
		return file
	}
	return lookUp(l.changed, dir, anyVariable)
}

func lookUp[V comparable](byKey map[looseKey]V, dir, name string) V {
	var nothing V
	for owner := dir; len(byKey) > 0; owner = path.Dir(owner) {
		if found := byKey[looseKey{owner, name}]; found != nothing || owner == "." {
			return found
		}
	}
	return nothing
}
