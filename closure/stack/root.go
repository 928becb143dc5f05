package stack

import (
	"cmp"
	"io/fs"
	"path"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/target"
)

// root is what is kept of a root module. Its tree is not: hundreds of roots may each call the same large modules.
type root struct {
	dir     string
	unit    *terragrunt.Unit
	view    view
	graph   *graph.Graph // nil if it is deleted or has a problem
	problem error
	deleted bool

	backend string
	states  []stateid.ID // patterns for where its state is, or was
	outputs map[string]bool
	reads   []stateRead
	// readBy holds the links of which it is the source.
	readBy []*link
	notes  diag.List

	effect
}

// isOpaque reports whether the root may have blocks and outputs that its graph lacks.
func (r *root) isOpaque() bool {
	return r.graph == nil || r.unit != nil && r.unit.Source != terragrunt.Local
}

// view is a root module as the engine finds it.
type view struct {
	files   fs.FS
	overlay snapshot.Overlay
	// dir is where the module is. Under Terragrunt, that need not be the root's directory.
	dir string
}

func (s *survey) viewOf(dir string) view {
	v := view{files: s.files, overlay: snapshot.Overlay{Files: s.files, Module: dir, Unit: dir}, dir: dir}
	if unit := s.unitIn(dir); unit != nil {
		v.overlay.Module, v.overlay.Generated = unit.Module, unit.Generated
		v.files, v.dir = v.overlay, unit.Module
	}
	return v
}

func (s *survey) unitIn(dir string) *terragrunt.Unit {
	if d := s.dirs[dir]; d != nil {
		return d.unit
	}
	return nil
}

// locate turns a range that is relative to the module into one within the file system.
func (v view) locate(at diag.Range) diag.Range {
	if at.File != "" {
		at.File = v.overlay.Origin(path.Join(v.dir, at.File))
	}
	return at
}

// loadTree returns diagnostics whose ranges are within the file system.
func (a *analysis) loadTree(s *survey, dir string) (*config.Tree, error) {
	v := s.viewOf(dir)
	options := config.Options{WithoutInit: true, Cache: a.summaries, OpenTofu: a.options.OpenTofu}
	for _, d := range []*directory{s.dirs[dir], s.dirs[v.dir]} {
		options.OpenTofu = options.OpenTofu || d != nil && d.hasTofu
	}
	if unit := s.unitIn(dir); unit != nil {
		if unit.Err != nil {
			return nil, unit.Err
		}
		options.VarFiles = unit.VarFiles
	}
	tree, err := config.Load(v.files, v.dir, options)
	return tree, v.locateAll(err)
}

func (v view) locateAll(err error) error {
	problems := diag.From(err)
	for i := range problems {
		problems[i].Range = v.locate(problems[i].Range)
	}
	return problems.Err()
}

// load does all that needs the root's tree. It touches no other root, so roots load in parallel.
func (a *analysis) load(r *root) {
	r.outputs = map[string]bool{}
	r.deleted = a.isDeleted(r.dir)
	if r.deleted {
		a.compareDeleted(r)
		return
	}
	r.unit, r.view = a.after.unitIn(r.dir), a.after.viewOf(r.dir)
	tree, err := a.loadTree(a.after, r.dir)
	if err == nil && a.before != nil {
		err = a.compare(r, tree)
	}
	var values *evaluation
	if err == nil {
		r.graph, values = tree.Graph, a.evaluate(r, tree)
		for _, name := range tree.Root.Module.Names(target.Output) {
			r.outputs[name] = true
		}
		r.reads = values.stateReads()
	} else {
		a.giveUp(r, err)
	}
	r.reads = append(r.reads, r.terragruntReads()...)
	backend, states := a.after.statesOf(r.dir, values)
	r.backend, r.states = backend, append(r.states, states...)
}

func (a *analysis) giveUp(r *root, problem error) {
	r.problem = problem
	cause := diag.From(problem)[0]
	warning := diag.Warningf(diag.UnreadableRoot, "%s cannot be read: %s", a.shown(r.dir), cause.Summary).At(cause.Range)
	warning.Detail = cmp.Or(cause.Detail, "It counts as wholly affected if its files change.")
	warning.Fixes = cause.Fixes
	a.note(r, warning)
	if a.before != nil {
		a.compareUnreadable(r)
	}
}
