package stack

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// looseFiles holds what is set by the files that only a command line can name, with -var-file or -backend-config.
// A setting is for the root that owns it and those below, and is kept under that root's directory. One under "." may be for all.
type looseFiles map[string][]looseSetting

type looseSetting struct {
	file, name string
	value      hclsyntax.Expression // nil if it is gone, or is no variable
	digest     summary.Digest
	hasChanged bool
	// isNamed says that some Terragrunt unit names the file. The units that do not, do not use it.
	isNamed bool
}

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
	a.loose = looseFiles{}
	named := a.after.namedFiles()
	for _, name := range a.configurationFiles() {
		if !snapshot.IsVarFile(name) && !isBackendFile(name) || a.isLoadedUnasked(name) {
			continue
		}
		now := a.after.settingsIn(name)
		was := now
		if a.diff != nil && len(a.diff.Changed(name)) > 0 {
			was = a.before.settingsIn(name)
		}
		names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now)))
		slices.Sort(names)
		for _, setting := range slices.Compact(names) {
			owner := a.ownerOf(name)
			if setting != backendSettings && setting != anyVariable && !a.after.mayDeclare(owner, setting) {
				owner = "."
			}
			a.loose[owner] = append(a.loose[owner], looseSetting{
				file: name, name: setting, value: now[setting].value, hasChanged: was[setting].digest != now[setting].digest, isNamed: named[name],
			})
		}
	}
}

// configurationFiles returns those of both versions.
func (a *analysis) configurationFiles() []string {
	names := slices.Clone(a.after.configuration)
	if a.before != nil {
		names = append(names, a.before.configuration...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// namedFiles returns the files that a Terragrunt unit reads, or passes to the engine.
func (s *survey) namedFiles() map[string]bool {
	named := map[string]bool{}
	for _, d := range s.dirs {
		for i, unit := range d.units {
			for _, name := range unit.Files {
				named[name] = true
			}
			for _, name := range unit.VarFiles {
				named[s.viewOf(d.name, i).overlay.Origin(path.Join(unit.Module, name))] = true
			}
		}
	}
	return named
}

func (a *analysis) isLoadedUnasked(name string) bool {
	base, dir := strings.TrimSuffix(path.Base(name), ".json"), path.Dir(name)
	isRun := a.byDir[dir] != nil || a.after.isRoot(dir) || a.after.sourced[dir] || a.before != nil && a.before.sourced[dir]
	return isRun && (base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars"))
}

// ownerOf returns the nearest root at or above a file, or else the top. A root that is skipped owns its files too.
func (a *analysis) ownerOf(name string) string {
	dir := path.Dir(name)
	for dir != "." && a.byDir[dir] == nil && !a.after.isRoot(dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// settingsIn returns the variables that a file sets, and its settings of a backend.
func (s *survey) settingsIn(name string) map[string]looseSetting {
	if !s.files.Has(name) {
		return nil
	}
	settings := map[string]looseSetting{}
	src, err := config.Directory{FS: s.files}.Read(name)
	whole := looseSetting{digest: summary.EmptyDigest.Add(string(src))}
	if isBackendFile(name) {
		settings[backendSettings] = whole
	}
	if !snapshot.IsVarFile(name) {
		return settings
	}
	values, parseErr := syntax.ParseValues(&syntax.File{Name: name, Src: src})
	if err != nil || parseErr != nil {
		settings[anyVariable] = whole
	}
	for variable, attribute := range values {
		settings[variable] = looseSetting{value: attribute.Expr, digest: summary.OfExpression("value", attribute.Expr).Digest}
	}
	return settings
}

// mayBeFor yields the settings with which a root may be run.
func (l looseFiles) mayBeFor(r *root) iter.Seq[looseSetting] {
	return func(yield func(looseSetting) bool) {
		for owner := r.dir; ; owner = path.Dir(owner) {
			for _, s := range l[owner] {
				if (r.unit == nil || !s.isNamed) && !yield(s) {
					return
				}
			}
			if owner == "." {
				return
			}
		}
	}
}

// valuesFor returns those that give a variable a value, by its name.
func (l looseFiles) valuesFor(r *root) map[string][]hclsyntax.Expression {
	values := map[string][]hclsyntax.Expression{}
	for s := range l.mayBeFor(r) {
		if s.value != nil {
			values[s.name] = append(values[s.name], s.value)
		}
	}
	return values
}

func (a *analysis) compareLooseFiles(r *root, g *graph.Graph) {
	for s := range a.loose.mayBeFor(r) {
		if !s.hasChanged {
			continue
		}
		if s.name == backendSettings {
			if _, states := a.after.statesOf(r, nil); a.ownerOf(s.file) == r.dir || slices.ContainsFunc(states, isVague) {
				r.affectAll(Reason{Cause: tfconfig.Unbounded, Detail: "its backend may be set by " + a.used(r, s.file)})
			}
			continue
		}
		reason := func() Reason {
			return Reason{Cause: tfconfig.ValueChanged, Detail: "if it is run with " + a.used(r, s.file)}
		}
		if r.unit != nil && r.unit.IsRemote {
			r.affectAll(reason())
		}
		name := s.name
		if name == anyVariable {
			name = terragrunt.OtherInputs
		}
		for _, variable := range variablesSetBy(g, name) {
			r.seed(variable, reason())
		}
	}
}
