package stack

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/closure/stack/internal/terragrunt"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
	"github.com/tfclosure/tfclosure/target"
)

// root is what is kept of a root module. Its tree is not: hundreds of roots may each call the same large modules.
type root struct {
	dir string
	id  int64
	// variant says which of the directory's Terragrunt units this is. Callers see only the first.
	variant int
	// isOtherEngine says to read it as the engine does that its own files do not suggest.
	isOtherEngine bool
	unit          *terragrunt.Unit
	view          view
	graph         *graph.Graph // nil if it is deleted or has a problem
	problem       error
	deleted       bool

	backend string
	states  []stateid.ID // patterns for where its state is, or was
	outputs map[string]bool
	// hasOtherOutputs says that outputs may lack some.
	hasOtherOutputs bool
	reads           []stateRead
	// formerReads is set only where it decides when a deleted root is destroyed.
	formerReads []stateRead
	// readBy holds the links of which it is the source.
	readBy []*link
	notes  diag.List

	effect
}

// isOpaque reports whether the root may have blocks and outputs that its graph lacks.
func (r *root) isOpaque() bool {
	return r.graph == nil || r.isRemote()
}

func (r *root) isRemote() bool { return r.unit != nil && r.unit.IsRemote }

// view is a root module as the engine finds it.
type view struct {
	files   fs.FS
	overlay *snapshot.Overlay
	// dir is where the module is. Under Terragrunt, that need not be the root's directory.
	dir string
}

func (s *survey) viewOf(dir string, variant int) view {
	unit := s.unitIn(dir, variant)
	if unit == nil {
		return view{files: s.files, overlay: s.files.ForUnit(dir, dir, nil), dir: dir}
	}
	overlay := s.files.ForUnit(dir, unit.Module, unit.Generated)
	return view{files: overlay, overlay: overlay, dir: unit.Module}
}

func (s *survey) unitsIn(dir string) []*terragrunt.Unit {
	if d := s.dirs[dir]; d != nil {
		return d.units
	}
	return nil
}

func (s *survey) unitIn(dir string, variant int) *terragrunt.Unit {
	if units := s.unitsIn(dir); variant < len(units) {
		return units[variant]
	}
	return nil
}

// newRoot returns a root as this version has it, not yet loaded.
func (s *survey) newRoot(dir string, variant int) *root {
	untouched := effect{reasons: map[target.Block]Reason{}, changedOutputs: map[string]bool{}}
	return &root{dir: dir, variant: variant, unit: s.unitIn(dir, variant), view: s.viewOf(dir, variant), outputs: map[string]bool{}, effect: untouched}
}

// locate turns a range that is relative to the module into one within the file system.
func (v view) locate(at diag.Range) diag.Range {
	if at.File != "" {
		at.File = v.overlay.Origin(path.Join(v.dir, at.File))
	}
	return at
}

// loadTree returns diagnostics whose ranges are within the file system.
func (a *analysis) loadTree(s *survey, r *root) (*config.Tree, error) {
	options := config.Options{WithoutInit: true, Cache: a.summaries, OpenTofu: a.options.OpenTofu, Absent: s.files.IsAbsent}
	for _, d := range []*directory{s.dirs[r.dir], s.dirs[r.view.dir]} {
		options.OpenTofu = options.OpenTofu || d != nil && d.hasTofu
	}
	options.OpenTofu = options.OpenTofu != r.isOtherEngine
	if r.unit != nil {
		if r.unit.Err != nil {
			return nil, r.unit.Err
		}
		options.VarFiles = r.unit.VarFiles
	}
	tree, err := config.Load(r.view.files, r.view.dir, options)
	return tree, r.view.locateAll(err)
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
	if a.isDeleted(r.dir) {
		a.loadDeleted(r)
		return
	}
	a.loadVariant(r)
	for variant := 1; variant < len(a.after.unitsIn(r.dir)); variant++ {
		other := a.after.newRoot(r.dir, variant)
		a.loadVariant(other)
		a.absorb(r, other)
	}
	if !a.options.OpenTofu && r.problem == nil && (a.after.usesTofuFiles(r.dir) || a.before != nil && a.before.usesTofuFiles(r.dir)) {
		a.loadForOtherEngine(r)
	}
	a.spreadWithin(r) // before any link is followed, since its own edits are the better reasons
}

// loadForOtherEngine is for a root that the engines read differently, since either may run it. Only what the other adds counts.
func (a *analysis) loadForOtherEngine(r *root) {
	other := a.after.newRoot(r.dir, 0)
	other.isOtherEngine = true
	if a.loadVariant(other); other.problem != nil { // that engine cannot run it
		return
	}
	a.spreadWithin(r)
	a.spreadWithin(other)
	other.hasWork = other.everything != nil || slices.ContainsFunc(other.removed, func(b target.Block) bool { return !slices.Contains(r.removed, b) })
	for block := range other.reasons {
		node, _ := other.graph.Node(block)
		_, isKnown := r.reasons[block]
		other.hasWork = other.hasWork || !isKnown && other.showsInPlan(node)
	}
	if other.hasWork {
		other.affectAll(Reason{Cause: tfconfig.Edited, Detail: "what only one of Terraform and OpenTofu reads"})
	}
	a.absorb(r, other)
}

func (a *analysis) loadVariant(r *root) {
	tree, err := a.loadTree(a.after, r)
	if err == nil && a.before != nil {
		err = a.compare(r, tree)
	}
	if err != nil {
		tree = nil
		a.giveUp(r, err)
	}
	a.describeStates(a.after, r, tree)
}

// describeStates finds the root's own states, and those that it reads. The tree is nil if it cannot be loaded.
func (a *analysis) describeStates(s *survey, r *root, tree *config.Tree) {
	var e *evaluation
	if tree != nil {
		e = a.evaluate(r, tree, anyFileValue, nil)
	}
	backend, states := s.statesOf(r, e)
	if r.unit == nil && backend != "" && a.loose.hasBackendFile(r) && !slices.ContainsFunc(states, isVague) {
		states = append(states, stateid.ID{Type: states[0].Type, Place: pattern.Any})
	}
	r.backend, r.states = backend, append(r.states, states...)
	if tree != nil {
		r.graph = tree.Graph
		opaque.Put(r.graph, nil) // or it would keep the tree alive, to locate arguments
		for _, name := range tree.Root.Module.Names(target.Output) {
			r.outputs[name] = true
		}
		// Where a pipeline says which state is the root's, it says which others the root reads too.
		assumed := anyStage
		if r.unit == nil && slices.ContainsFunc(states, isVague) {
			assumed = anyValue
		}
		r.reads = a.evaluate(r, tree, assumed, nil).stateReads()
	}
	r.reads = append(r.reads, r.terragruntReads()...)
	r.hasOtherOutputs = r.isOpaque()
}

// absorb adds another module that the unit may run. Its blocks are not the root's, so whatever affects it affects all.
func (a *analysis) absorb(r, other *root) {
	a.spreadWithin(other)
	if other.hasWork {
		r.affectAll(*cmp.Or(other.everything, &Reason{Cause: tfconfig.Edited, Detail: "a module that it may run, " + a.shown(other.view.dir)}))
	}
	for _, read := range other.reads {
		read.readers = slices.Clone(read.readers)
		for i := range read.readers {
			read.readers[i].Block = target.Block{}
		}
		r.reads = append(r.reads, read)
	}
	if r.problem == nil && other.problem != nil {
		r.problem, r.notes = other.problem, append(r.notes, other.notes...)
	}
	maps.Copy(r.outputs, other.outputs)
	r.hasOtherOutputs = r.hasOtherOutputs || other.hasOtherOutputs
	r.states, r.usedFiles = append(r.states, other.states...), append(r.usedFiles, other.usedFiles...)
}

// giveUp is for a root of which it is not known what it reads, so that only an empty diff leaves it alone.
func (a *analysis) giveUp(r *root, problem error) {
	r.problem = problem
	cause := diag.From(problem)[0]
	warning := diag.Warningf(diag.UnreadableRoot, "%s cannot be read: %s", a.shown(r.dir), cause.Summary).At(cause.Range)
	warning.Detail = cmp.Or(cause.Detail, "It counts as wholly affected by any change.")
	warning.Fixes = cause.Fixes
	a.note(r, warning)
	if a.before == nil {
		return
	}
	if changed := slices.Concat(a.diff.Changed(r.dir), a.diff.Changed(".")); len(changed) > 0 {
		a.affectAllAndFormerReaders(r, Reason{Cause: Unreadable, Detail: a.shown(changed[0])})
	}
}

// earlier returns a root as it was, with its states and what it read.
func (a *analysis) earlier(dir string) *root {
	was := a.before.newRoot(dir, 0)
	tree, _ := a.loadTree(a.before, was) // its Terragrunt dependencies count even so
	a.describeStates(a.before, was, tree)
	return was
}

func (a *analysis) loadDeleted(r *root) {
	was := a.earlier(r.dir)
	r.deleted, r.unit, r.states, r.reads, r.hasOtherOutputs = true, nil, was.states, was.reads, was.hasOtherOutputs
	r.affectAll(Reason{Cause: Deleted})
	a.note(r, diag.Warningf(diag.RootDeleted, "the root module %s is gone, and nothing can plan what its state holds", a.shown(r.dir)).
		WithFix("destroy it from the earlier revision").WithFix("if it has only moved, take its state along"))
	var blocks []target.Block
	for node := range was.graph.Nodes() {
		blocks = append(blocks, node.Block)
	}
	r.remove(blocks)
}
