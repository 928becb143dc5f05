package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/gitrepo"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Request says what to plan. To plan everything, set All: an empty request is
// an error, so that an empty generated list never becomes a full apply.
type Request struct {
	All      bool       `json:"all,omitempty"`
	Targets  target.Set `json:"targets,omitzero"`
	Excludes target.Set `json:"excludes,omitzero"`
	// Files selects what these files declare. They are relative to the root module.
	Files []string `json:"files,omitempty"`
	// ChangedSince is a git revision. It selects all that the work tree's differences from it can affect.
	ChangedSince string `json:"changed_since,omitempty"`

	closure.Options

	Vars []Var `json:"vars,omitempty"`

	// At most one of these three may be set.
	NoRefresh      bool `json:"no_refresh,omitempty"`
	RefreshOnly    bool `json:"refresh_only,omitempty"`
	MinimalRefresh bool `json:"minimal_refresh,omitempty"` // needs Terraform 1.17 or later

	// Save stores the plan in the ledger, for [Runner.ApplySpec].
	Save bool `json:"save,omitempty"`
	// Verify makes the full plan too, and fails with diag.PlansDiffer if the two disagree.
	Verify bool `json:"verify,omitempty"`
}

func (q Request) selectsPart() bool {
	return q.Targets.Len() > 0 || q.Excludes.Len() > 0 || len(q.Files) > 0 || q.ChangedSince != ""
}

// isNative reports whether the engine's own full plan will do.
func (q Request) isNative() bool { return q.All && !q.Save && !q.selectsPart() }

// inputs is the configuration and the state at one moment.
type inputs struct {
	tree  *config.Tree
	state *state.State
}

func (r *Runner) loadConfig(vars []Var) (*config.Tree, error) {
	options := config.Options{OpenTofu: r.engine.OpenTofu, DataDir: r.dataDir}
	for _, v := range slices.Concat(r.inheritedVars, vars) {
		if v.File != "" {
			options.VarFiles = append(options.VarFiles, r.relative(v.File))
		}
	}
	if !r.options.NoCache {
		cache := &diskCache{root: r.root}
		defer cache.sweep()
		options.Cache = cache
	}
	top := filepath.VolumeName(r.root) + string(filepath.Separator)
	return config.Load(os.DirFS(top), filepath.ToSlash(cmp.Or(r.root[len(top):], ".")), options)
}

// background starts work. Its result is had from wait; abandon cancels it, and waits until it has ended.
func background[T any](ctx context.Context, work func(context.Context) (T, error)) (wait func() (T, error), abandon func()) {
	ctx, cancel := context.WithCancel(ctx)
	wait = sync.OnceValues(func() (T, error) { return work(ctx) })
	go func() { _, _ = wait() }()
	return wait, func() {
		cancel()
		_, _ = wait()
	}
}

// loadingAhead returns a runner for one plan, whose inputs load while its run is being recorded.
func (r *Runner) loadingAhead(ctx context.Context, vars []Var) (_ *Runner, abandon func()) {
	ahead := *r
	ahead.loaded, abandon = background(ctx, func(ctx context.Context) (inputs, error) { return r.load(ctx, vars) })
	return &ahead, abandon
}

func (r *Runner) load(ctx context.Context, vars []Var) (inputs, error) {
	if r.loaded != nil {
		return r.loaded()
	}
	latest, abandon := background(ctx, r.readStateQuickly)
	defer abandon()
	var in inputs
	var err error
	if in.tree, err = r.loadConfig(vars); err == nil {
		err = r.checkBackend(in.tree)
	}
	if err == nil {
		in.state, err = latest()
	}
	return in, err
}

// Config returns the configuration as the engine reads it. It reads no state.
func (r *Runner) Config(ctx context.Context) (*tfconfig.Config, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	tree, err := r.loadConfig(nil)
	if err != nil {
		return nil, err
	}
	return (*tfconfig.Config)(tree.Handle()), nil
}

// State returns the latest state, which is nil if there is none yet.
func (r *Runner) State(ctx context.Context) (*state.State, error) {
	in, err := r.load(ctx, nil)
	return in.state, err
}

// Scope computes the closure of a request, and runs no plan. A plan may widen it.
// The result has no Plan. After an error it still has the warnings so far.
func (r *Runner) Scope(ctx context.Context, request Request) (*Result, error) {
	result := &Result{}
	_, err := r.scope(ctx, request, result)
	if err == nil {
		result.conclude(request.Destroy)
	}
	return result, err
}

func (r *Runner) scope(ctx context.Context, request Request, result *Result) (inputs, error) {
	if request.All && request.selectsPart() {
		return inputs{}, diag.Errorf(diag.Usage, "a request for everything takes no other selection")
	}
	in, err := r.load(ctx, request.Vars)
	if err != nil {
		return in, err
	}
	result.tree = in.tree
	result.note(slices.Concat(r.warnings, in.tree.Warnings)...)
	selection := closure.Request{
		Config: in.tree.Graph, State: in.state, Targets: request.Targets, Excludes: request.Excludes, Options: request.Options,
	}
	for _, name := range request.Files {
		blocks := r.declaredIn(in.tree, name)
		if selection.Blocks = append(selection.Blocks, blocks...); len(blocks) > 0 {
			continue
		}
		d := diag.Errorf(diag.TargetNotFound, "%s declares nothing in this configuration", name).WithFix("name a .tf file of the root module or of a module that it calls")
		if !request.AllowMissing {
			return in, d.WithFix("for a generated list, pass --allow-missing")
		}
		d.Severity = diag.Warning
		result.note(d)
	}
	if request.ChangedSince != "" {
		difference, err := r.changesSince(ctx, in.tree, request.ChangedSince)
		if err != nil {
			return in, err
		}
		result.note(difference.Notes...)
		selection.Changed, request.All = &closure.Changes{Blocks: difference.Changed}, difference.Unbounded != ""
	}
	if request.All {
		selection.Targets = target.NewSet(target.Address{})
	}
	result.Scope, err = closure.Compute(ctx, selection)
	return in, err
}

// declaredIn also finds a file that modules have a link to.
func (r *Runner) declaredIn(tree *config.Tree, name string) (blocks []target.Block) {
	wanted, err := os.Stat(r.path(name))
	if err != nil {
		return nil
	}
	for _, source := range tree.Files() {
		if info, err := os.Stat(r.path(source)); err == nil && os.SameFile(wanted, info) {
			blocks = append(blocks, tree.DeclaredIn(source)...)
		}
	}
	return blocks
}

func (r *Runner) changesSince(ctx context.Context, tree *config.Tree, revision string) (compare.Difference, error) {
	scratch, err := os.MkdirTemp("", "tfclosure-")
	if err != nil {
		return compare.Difference{}, err
	}
	defer os.RemoveAll(scratch)
	top := filepath.Join(scratch, "tree")
	prefix, err := gitrepo.Export(ctx, r.root, revision, top)
	if err != nil {
		return compare.Difference{}, diag.Errorf(diag.RevisionNotUsable, "cannot compare with %q: %w", revision, err).
			WithFix("run inside a git repository, and name a commit that it has; a shallow clone may need git fetch")
	}
	difference, err := compare.Since(tree, os.DirFS(top), prefix)
	if difference.Unbounded != "" {
		difference.Notes = append(difference.Notes, diag.Warningf(diag.FullPlanNeeded, "everything is selected, because %s", difference.Unbounded))
	} else {
		difference.Notes = append(difference.Notes, diag.Notef(diag.UnseenChanges,
			"the scope assumes that %s was applied; it cannot see drift, new results of data sources, or values from --var and the environment", revision))
	}
	return difference, err
}
