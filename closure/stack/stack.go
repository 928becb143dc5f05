package stack

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfclosure/tfclosure/closure/stack/internal/snapshot"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Options say where roots are looked for, and correct what is found. Directories
// are relative to Dir, and in patterns * matches within a name and ** across names.
type Options struct {
	// Since is the commit that the earlier files come from, if any. It lets a runner plan only the instances that differ; see [AffectedRoot].
	Since string
	// Dir is the directory to search, within the file system. Empty is all of it. Modules and files may be outside it.
	Dir string
	// OpenTofu reads every root as OpenTofu does. Without it, a root that uses .tofu files is read as both engines do.
	OpenTofu bool
	// AddRoots holds patterns for more roots. One that matches no configuration is an error.
	AddRoots []string
	// SkipRoots holds patterns for directories in and below which no root counts.
	SkipRoots []string
	// AddLinks holds links that the configuration does not show. Without an Output, any change in
	// the source counts, and without Blocks all of the reader is affected. Kind is ignored.
	AddLinks []Link
	// SkipLinks leaves out links that were found. Only Reader and Source count, and each is a pattern.
	SkipLinks []Link
}

// Root is a root module. Its directories are relative to [Options.Dir].
type Root struct {
	Dir string `json:"dir"`
	// Backend is the type of its backend. It is empty if the root declares none.
	Backend    string `json:"backend,omitempty"`
	Terragrunt bool   `json:"terragrunt,omitempty"`
	// Unreadable says that it cannot be loaded. A diagnostic says why.
	Unreadable bool `json:"unreadable,omitempty"`
}

// LinkKind says how one root reads another. Later releases may add kinds.
type LinkKind string

// The kinds of link.
const (
	RemoteState LinkKind = "terraform_remote_state"
	TFEOutputs  LinkKind = "tfe_outputs"
	Terragrunt  LinkKind = "terragrunt" // a dependency or dependencies block
	Declared    LinkKind = "declared"   // by [Options.AddLinks]
)

// Link says that one root reads an output of another. A link with neither
// Blocks nor Everything passes on no change, and only sets the order.
type Link struct {
	Reader string   `json:"reader"`
	Source string   `json:"source"`
	Kind   LinkKind `json:"kind"`
	// Output is empty where any output may be read.
	Output string `json:"output,omitempty"`
	// Blocks are the reader's blocks that read it directly. Everything says that any may.
	Blocks     []target.Block `json:"blocks,omitempty"`
	Everything bool           `json:"everything,omitempty"`
	// Uncertain says that Source is only one root that the reader might mean.
	Uncertain bool       `json:"uncertain,omitempty"`
	Range     diag.Range `json:"range,omitzero"`
}

// Stack is the roots of a repository, and the links between them. It is immutable.
type Stack struct {
	roots       []Root
	links       []Link
	diagnostics diag.List
}

// Load finds the roots in fsys, and links them. What is wrong with a root or a link is
// among the stack's diagnostics. The error is for wrong options, and for an ended ctx.
func Load(ctx context.Context, fsys fs.FS, options Options) (*Stack, error) {
	a, err := newAnalysis(options, fsys)
	if err != nil {
		return nil, err
	}
	if err := a.run(ctx); err != nil {
		return nil, err
	}
	s := &Stack{diagnostics: a.diagnostics()}
	for _, r := range a.roots {
		s.roots = append(s.roots, Root{Dir: a.shown(r.dir), Backend: r.backend, Terragrunt: r.unit != nil, Unreadable: r.problem != nil})
	}
	for _, l := range a.links {
		s.links = append(s.links, l.Link)
	}
	return s, nil
}

// Roots yields the roots in the order of their directories.
func (s *Stack) Roots() iter.Seq[Root] { return slices.Values(s.roots) }

// Links yields the links in the order of their readers.
func (s *Stack) Links() iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for _, l := range s.links {
			l.Blocks = slices.Clone(l.Blocks)
			if !yield(l) {
				return
			}
		}
	}
}

// Diagnostics returns the roots that cannot be read, the links that are not resolved, and the cycles. None is an error.
func (s *Stack) Diagnostics() diag.List { return slices.Clone(s.diagnostics) }

// analysis is the work of one call. Directories in it are within the file system.
type analysis struct {
	options   Options
	summaries summary.Cache
	after     *survey
	// before and diff are nil where only one version is read.
	before *survey
	diff   *snapshot.Diff

	loose  looseFiles
	roots  []*root
	byDir  map[string]*root
	owners owners
	links  []*link
	notes  diag.List
}

func newAnalysis(options Options, fsys fs.FS) (*analysis, error) {
	options.Dir = path.Clean(options.Dir)
	if fsys == nil {
		return nil, diag.Errorf(diag.Usage, "no file system was given")
	}
	if _, err := fs.ReadDir(fsys, options.Dir); err != nil {
		return nil, diag.Errorf(diag.Usage, "cannot search the directory: %w", err).WithFix("name it relative to the top of the file system")
	}
	a := &analysis{options: options, summaries: &summaryCache{}, byDir: map[string]*root{}}
	a.after = a.newSurvey(fsys)
	return a, checkPatterns(options)
}

func (a *analysis) run(ctx context.Context) error {
	if err := a.after.scan(ctx); err != nil {
		return err
	}
	if a.before != nil {
		if err := a.before.scan(ctx); err != nil {
			return err
		}
		a.diff = &snapshot.Diff{Before: a.before.files, After: a.after.files}
	}
	if err := a.chooseRoots(); err != nil {
		return err
	}
	a.findLooseFiles()
	if err := inParallel(ctx, a.roots, a.load); err != nil {
		return err
	}
	a.dropMoved()
	return a.linkRoots()
}

func (a *analysis) diagnostics() diag.List {
	all := slices.Clone(a.notes)
	for _, r := range a.roots {
		all = append(all, r.notes...)
	}
	return append(all, a.cycles()...)
}

// shown returns a name as callers see it.
func (a *analysis) shown(name string) string { return snapshot.Relative(a.options.Dir, name) }

// note records a diagnostic about a root. Its range is within the file system.
func (a *analysis) note(r *root, d diag.Diagnostic) {
	d.Subject, d.Range = a.shown(r.dir), a.shownRange(d.Range)
	r.notes = append(r.notes, d)
}

func (a *analysis) shownRange(at diag.Range) diag.Range {
	if at.File != "" {
		at.File = a.shown(at.File)
	}
	return at
}

func inParallel[T any](ctx context.Context, items []T, work func(T)) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil { // as in a caller's file system
					err = diag.Errorf(diag.Failed, "reading the repository has failed: %v", cause)
				}
			}()
			if ctx.Err() == nil {
				work(item)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
