package stack

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/target"
)

// FormatVersion is that of an [Impact] as JSON. Within a major version, fields are only added.
const FormatVersion = "1.0"

// Impact is what a difference can affect. Each call returns one of its own.
type Impact struct {
	FormatVersion string `json:"format_version"`
	// Searched is [Options.Dir], to which all other paths are relative.
	Searched string `json:"searched"`
	// Roots holds the affected roots, by stage and then by directory.
	Roots []AffectedRoot `json:"roots"`
	// Unaffected lists the directories of the other roots.
	Unaffected  []string  `json:"unaffected"`
	Diagnostics diag.List `json:"diagnostics"`
}

// AffectedRoot is a root whose plan may show a change.
type AffectedRoot struct {
	Dir string `json:"dir"`
	// Stage counts from 0. A root comes later than the affected roots that it reads, which After lists.
	// A deleted root is the other way round: it comes before those that it read, and after those that have stopped reading it.
	// Roots that read each other share a stage, and are not in each other's After.
	Stage int      `json:"stage"`
	After []string `json:"after"`
	// Everything says that no block can be ruled out, and Reason says why. Blocks then lists those that are known.
	Everything bool    `json:"everything"`
	Reason     *Reason `json:"reason,omitempty"`
	// Deleted says that the root is gone, so that nothing can be run in Dir.
	Deleted bool `json:"deleted,omitempty"`

	// Blocks holds the resources, data sources and uninstalled module calls that may change.
	// Removed holds those that are gone, and the outputs that are.
	Blocks  []target.Block `json:"blocks"`
	Removed []target.Block `json:"removed"`
	// Readers holds the roots that may still read a removed output.
	Readers map[target.Block][]string `json:"readers,omitempty"`
	// Others holds the root's outputs that may change, the moved, removed, import and check blocks, and variables with a validation.
	Others []target.Block `json:"others"`
	// Reasons holds the reason for each of Blocks and Others. With Everything, it may lack some.
	Reasons map[target.Block]Reason `json:"reasons"`
	// Since is [Options.Since], if a runner can compare the root's values with that revision. It is empty for a Terragrunt unit.
	// Outside then holds the blocks that may change for a reason which that comparison does not see, such as another root's outputs.
	Since   string         `json:"since,omitempty"`
	Outside []target.Block `json:"outside,omitempty"`
	// Volatile lists the blocks that may differ in every run, edit or not. They affect nothing here.
	Volatile []target.Block `json:"volatile,omitempty"`
}

// Changed returns the blocks to plan in the root, for closure.Changes. They include those that are
// affected only through another state. If enough is false, ignore them and plan the whole root.
func (r AffectedRoot) Changed() (blocks []target.Block, enough bool) {
	return append(append([]target.Block{}, r.Blocks...), r.Others...), !r.Everything
}

// The causes that only a repository has.
const (
	Upstream   tfconfig.Cause = "upstream"   // it reads an output that may change
	Unreadable tfconfig.Cause = "unreadable" // the root cannot be read, and the file in Detail has changed
	Deleted    tfconfig.Cause = "deleted"    // the root is gone
)

// Reason says why a block or a root is affected. It quotes no value.
type Reason struct {
	// Origin is the block that Cause is about: the affected one, or one on which it depends. It is zero for a whole root.
	Origin target.Block   `json:"origin,omitzero"`
	Cause  tfconfig.Cause `json:"cause"`
	Detail string         `json:"detail,omitempty"`
	Range  diag.Range     `json:"range,omitzero"`
	// Root and Output say what is read, for the cause [Upstream]. Uncertain is as in a [Link].
	Root      string `json:"root,omitempty"`
	Output    string `json:"output,omitempty"`
	Uncertain bool   `json:"uncertain,omitempty"`
}

// String returns words that follow the name of the origin, or of the root. The wording may change.
func (r Reason) String() string {
	switch r.Cause {
	case Upstream:
		verb := "reads"
		if r.Uncertain {
			verb = "may read"
		}
		if r.Output == "" {
			return fmt.Sprintf("%s %s", verb, r.Root)
		}
		return fmt.Sprintf("%s the output %s of %s", verb, r.Output, r.Root)
	case Unreadable:
		return fmt.Sprintf("cannot be read, and %s has changed", r.Detail)
	case Deleted:
		return "is gone"
	}
	return tfconfig.Reason{Cause: r.Cause, Detail: r.Detail}.String()
}

// Affected compares two versions of a repository. A root is affected unless all that it may read is known and
// unchanged. The answer is about that difference, so it takes the earlier version as applied.
//
// What is wrong with a root or a link is among the diagnostics. The error is for wrong options, and for an ended ctx.
func Affected(ctx context.Context, before, after fs.FS, options Options) (*Impact, error) {
	a, err := newComparison(before, after, options)
	if err != nil {
		return nil, err
	}
	if err := a.run(ctx); err != nil {
		return nil, err
	}
	a.spread()
	if err := a.findFormerReads(ctx); err != nil {
		return nil, err
	}
	var impact *Impact
	err = inParallel(ctx, []*analysis{a}, func(a *analysis) { impact = a.impact() }) // it reads the caller's files too
	return impact, err
}

func newComparison(before, after fs.FS, options Options) (*analysis, error) {
	if before == nil {
		return nil, diag.Errorf(diag.Usage, "no earlier file system was given")
	}
	a, err := newAnalysis(options, after)
	if err != nil {
		return nil, err
	}
	a.before = a.newSurvey(before)
	return a, nil
}

func (a *analysis) impact() *Impact {
	warnings := a.place()
	impact := &Impact{FormatVersion: FormatVersion, Searched: a.options.Dir, Roots: []AffectedRoot{}, Unaffected: []string{}}
	impact.Diagnostics = append(diag.List{}, slices.Concat(a.diagnostics(), warnings, a.unaccounted())...)
	for _, r := range a.roots {
		if r.hasWork {
			impact.Roots = append(impact.Roots, a.describe(r))
		} else {
			impact.Unaffected = append(impact.Unaffected, a.shown(r.dir))
		}
	}
	slices.SortStableFunc(impact.Roots, func(x, y AffectedRoot) int { return cmp.Compare(x.Stage, y.Stage) })
	return impact
}

func (a *analysis) describe(r *root) AffectedRoot {
	described := AffectedRoot{
		Dir: a.shown(r.dir), Stage: r.stage, After: append([]string{}, distinct(r.after)...),
		Everything: r.everything != nil, Reason: r.everything, Deleted: r.deleted,
		Blocks: []target.Block{}, Removed: append([]target.Block{}, r.removed...), Others: []target.Block{},
		Reasons: maps.Clone(r.reasons), Volatile: slices.SortedFunc(slices.Values(r.volatile), target.Block.Compare),
	}
	if a.options.Since != "" && r.unit == nil && !described.Everything {
		described.Since, described.Outside = a.options.Since, slices.Compact(slices.SortedFunc(slices.Values(r.outside), target.Block.Compare))
	}
	described.Readers = r.readersOfRemoved()
	for node := range r.graph.Nodes() {
		block := node.Block
		_, hasReason := r.reasons[block]
		if isListed := (hasReason || described.Everything) && r.showsInPlan(node); !isListed {
			delete(described.Reasons, block)
			continue
		}
		switch block.Kind() {
		case target.Resource, target.Data, target.Module:
			described.Blocks = append(described.Blocks, block)
		default:
			described.Others = append(described.Others, block)
		}
	}
	slices.SortFunc(described.Blocks, target.Block.Compare)
	slices.SortFunc(described.Others, target.Block.Compare)
	return described
}

func (r *root) readersOfRemoved() map[target.Block][]string {
	readers := map[target.Block][]string{}
	for _, output := range keep(r.removed, isRootOutput) {
		for _, l := range r.readBy {
			if l.passesChanges() && (l.Output == "" || l.Output == output.Name()) && !slices.Contains(readers[output], l.Reader) {
				readers[output] = append(readers[output], l.Reader)
			}
		}
	}
	if len(readers) == 0 {
		return nil
	}
	return readers
}

// showsInPlan reports whether a block is more than a step on the way to others.
func (r *root) showsInPlan(node graph.Node) bool {
	switch node.Block.Kind() {
	case target.Resource, target.Data, target.Moved, target.Removed, target.Import, target.Check:
		return true
	case target.Module:
		return node.Opaque
	case target.Variable:
		return r.everything == nil && slices.Contains(r.validated, node.Block)
	}
	return isRootOutput(node.Block)
}
