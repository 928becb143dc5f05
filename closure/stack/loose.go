package stack

import (
	"cmp"
	"fmt"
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
	// isForOthers says that its own root loads the file unasked, so that only those below may name it.
	isForOthers bool
	// locatesState says that the settings of a backend have some that would override even a complete backend block.
	locatesState bool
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

// mayHoldSettings goes by the extensions that files for -var-file and -backend-config have. Their content says the rest.
func mayHoldSettings(name string) bool {
	extensions := []string{".backend", ".cfg", ".conf", ".config", ".hcl", ".json", ".tfbackend", ".tfvars", ".vars"}
	return slices.Contains(extensions, path.Ext(name)) && (snapshot.IsVarFile(name) || !snapshot.IsConfiguration(name))
}

// locators are the settings that say where a backend keeps a state.
var locators = []string{"bucket", "conn_str", "container_name", "key", "prefix", "secret_suffix", "storage_account_name", "workspace_key_prefix"}

func (a *analysis) findLooseFiles() {
	a.loose = looseFiles{}
	named := a.after.namedFiles()
	for _, name := range distinct(a.after.settings, cmp.Or(a.before, a.after).settings) {
		now := a.settingsIn(a.after, name)
		was := now
		if a.diff != nil && (now != nil || !a.after.files.Has(name)) && len(a.diff.Changed(name)) > 0 {
			was = a.settingsIn(a.before, name)
		}
		for _, setting := range distinct(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now))) {
			owner := a.ownerOf(name)
			if setting != backendSettings && setting != anyVariable && !a.after.mayDeclare(owner, setting) {
				owner = "."
			}
			found := looseSetting{file: name, name: setting, value: now[setting].value, hasChanged: was[setting].digest != now[setting].digest, isNamed: named[name]}
			found.locatesState = was[setting].locatesState || now[setting].locatesState
			if a.isLoadedUnasked(name) {
				owner, found.value, found.isForOthers = path.Dir(name), nil, true
			}
			a.loose[owner] = append(a.loose[owner], found)
		}
	}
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
func (a *analysis) settingsIn(s *survey, name string) map[string]looseSetting {
	owner, isJSON := a.ownerOf(name), path.Ext(name) == ".json"
	isInRoot := a.byDir[owner] != nil
	if !s.files.Has(name) || isJSON && !isInRoot && !snapshot.IsVarFile(name) {
		return nil
	}
	src, err := config.Directory{FS: s.files}.Read(name)
	values, parseErr := syntax.ParseValues(&syntax.File{Name: name, Src: src})
	settings, whole := map[string]looseSetting{}, looseSetting{digest: summary.EmptyDigest.Add(string(src))}
	place, setsOnlyVariables := summary.EmptyDigest, isInRoot && !a.byDir[owner].isRemote()
	for _, variable := range slices.Sorted(maps.Keys(values)) {
		digest := summary.OfExpression("value", values[variable].Expr).Digest
		settings[variable] = looseSetting{value: values[variable].Expr, digest: digest}
		isDeclared := variable != "" && s.mayDeclare(owner, variable) // JSON that is no object has no names
		if slices.Contains(locators, variable) && !isJSON && (!isInRoot || !isDeclared) {
			place = place.Add(fmt.Sprint(variable, digest))
		}
		setsOnlyVariables = setsOnlyVariables && isDeclared
	}
	switch {
	case !snapshot.IsVarFile(name) && !setsOnlyVariables:
		clear(settings)
	case snapshot.IsVarFile(name) && (err != nil || parseErr != nil):
		settings[anyVariable] = whole
	}
	switch {
	case a.isLoadedUnasked(name):
	case isBackendFile(name):
		settings[backendSettings] = looseSetting{digest: whole.digest, locatesState: place != summary.EmptyDigest || path.Ext(name) == ".tfbackend"}
	case place != summary.EmptyDigest:
		settings[backendSettings] = looseSetting{digest: place, locatesState: true}
	}
	return settings
}

// mayBeFor returns the settings with which a root may be run.
func (l looseFiles) mayBeFor(r *root) (settings []looseSetting) {
	for _, owner := range snapshot.Upwards(r.dir) {
		settings = append(settings, keep(l[owner], func(s looseSetting) bool {
			return (r.unit == nil || !s.isNamed && !s.isForOthers) && (owner != r.dir || !s.isForOthers)
		})...)
	}
	return settings
}

// hasBackendFile reports whether a root has one, of its own or shared, which may override what its backend block says.
func (l looseFiles) hasBackendFile(r *root) bool {
	isOne := func(s looseSetting) bool { return s.name == backendSettings && isBackendFile(s.file) }
	return slices.ContainsFunc(l[r.dir], isOne) || slices.ContainsFunc(l.mayBeFor(r), func(s looseSetting) bool { return isOne(s) && s.locatesState })
}

// valuesFor returns those that give a variable a value, by its name.
func (l looseFiles) valuesFor(r *root) map[string][]hclsyntax.Expression {
	values := map[string][]hclsyntax.Expression{}
	for _, s := range l.mayBeFor(r) {
		if s.value != nil {
			values[s.name] = append(values[s.name], s.value)
		}
	}
	return values
}

func (a *analysis) compareLooseFiles(r *root, g *graph.Graph) {
	for _, s := range a.loose.mayBeFor(r) {
		if !s.hasChanged {
			continue
		}
		if s.name == backendSettings {
			backend, states := a.after.statesOf(r, nil)
			if a.ownerOf(s.file) == r.dir || slices.ContainsFunc(states, isVague) || s.locatesState && backend != "" {
				r.affectAll(Reason{Cause: tfconfig.Unbounded, Detail: "its backend may be set by " + a.used(r, s.file)})
			}
			continue
		}
		reason := func() Reason {
			return Reason{Cause: tfconfig.ValueChanged, Detail: "if it is run with " + a.used(r, s.file)}
		}
		if r.isRemote() {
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
