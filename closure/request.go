// Package closure works out what a scoped run must hold to say what the full
// plan would say about the same objects.
//
// [Compute] turns a configuration's graph, a state and selectors into a
// [Scope] of three sets: write (what the run may change), read (the resources
// that those depend on) and validation (the other blocks that the engine
// needs). [Scope.Widen] adds what only a plan can show. A [Spec] records a
// scoped plan for a later apply, and guards that apply.
package closure

import (
	"fmt"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Request is the input of [Compute].
type Request struct {
	// Config is the configuration's graph. Without it the state's recorded
	// dependencies are used, and the scope says what they cannot prove.
	Config *graph.Graph
	State  *state.State
	// Values, if set, narrows the closure from whole blocks to the instances that it
	// needs. They must be those of the configuration whose graph is Config.
	Values *tfconfig.Values

	// Targets selects objects. The root address selects everything.
	Targets target.Set
	// Blocks selects declarations, such as those of one file. It adds to Targets.
	Blocks []target.Block
	// Changed selects what a change to the configuration can affect. It adds to Targets.
	Changed *Changes
	// Pending selects all that the evidence does not prove to be applied. It needs Values, and adds to Targets.
	Pending *Evidence
	// Excludes selects everything but its matches and their dependents (when
	// destroying, their dependencies). It does not mix with the other selections.
	Excludes target.Set

	Options
}

// Changes lists the blocks that differ from the applied configuration; see tfconfig.Compare. Where
// Request.Values come from that comparison, only the instances whose inputs differ count, and otherwise all.
// Besides what depends on them, the scope takes all that the state shows to be
// pending: orphans, moves, imports, tainted and deposed objects, and missing blocks.
type Changes struct{ Blocks []target.Block }

// Options adjust a closure. The zero value is the safe choice.
type Options struct {
	Destroy bool `json:"destroy,omitempty"`
	// Replace names instances to replace. Those outside the closure get a warning.
	Replace target.Set `json:"replace,omitzero"`
	// WithDependents includes the dependents and outputs that would be left stale.
	WithDependents bool `json:"with_dependents,omitempty"`
	// NoWiden refuses, and names the targets to add, where the scope would widen.
	NoWiden bool `json:"no_widen,omitempty"`
	// Unsafe drops the widening checks, so the plan may differ from the full
	// plan. The surprise-write guard still refuses a change outside the write set.
	Unsafe bool `json:"unsafe,omitempty"`
	// AllowMissing makes a selector that matches nothing a warning, and an
	// empty selection an empty scope. It suits generated lists.
	AllowMissing bool `json:"allow_missing,omitempty"`
}

func (r Request) values() *instances.Values { return opaque.Unwrap[instances.Values](r.Values) }

func (r Request) validate() error {
	selects := r.Targets.Len() > 0 || len(r.Blocks) > 0 || r.Changed != nil || r.Pending != nil
	switch {
	case selects && r.Excludes.Len() > 0:
		return diag.Errorf(diag.Usage, "targets and excludes do not mix").WithFix("give one kind or the other")
	case !selects && r.Excludes.Len() == 0 && !r.AllowMissing:
		return diag.Errorf(diag.TargetNotFound, "nothing is selected").WithFix("name a target").WithFix("accept an empty list with %s", remedy.AllowMissing)
	case r.Destroy && r.Replace.Len() > 0:
		return diag.Errorf(diag.Usage, "%s cannot be combined with %s", remedy.Replace, remedy.Destroy)
	case r.Pending != nil && r.values() == nil:
		return diag.Errorf(diag.Usage, "Request.Pending needs Request.Values")
	case r.Changed != nil && (r.Destroy || r.Config == nil):
		return diag.Errorf(diag.Usage, "%s and %s need a configuration, and cannot be combined with %s", remedy.Changed, remedy.Pending, remedy.Destroy)
	case r.values() != nil && r.values().Graph() != r.Config:
		return diag.Errorf(diag.Usage, "Request.Values and Request.Config are not of the same configuration")
	case r.NoWiden && r.Unsafe:
		return diag.Errorf(diag.Usage, "%s cannot be combined with %s", remedy.NoWiden, remedy.Unsafe)
	}
	for address := range r.Replace.All() {
		if address.Kind() != target.Resource {
			return diag.Errorf(diag.Usage, "%s takes a managed resource instance, and %s is not one", remedy.Replace, address)
		}
	}
	return nil
}

// Cause is the kind of reason why something is in a scope. Later releases may add causes.
type Cause string

// The causes that the request or the graph gives.
const (
	Targeted    Cause = "targeted"
	NotExcluded Cause = "not-excluded"
	Changed     Cause = "changed"    // the block differs
	Pending     Cause = "pending"    // the state shows work to do
	Unchecked   Cause = "unchecked"  // no plan has found it unchanged with these inputs
	Dependent   Cause = "dependent"  // it depends on a member
	Dependency  Cause = "dependency" // a member depends on it
	Mentions    Cause = "mentions"   // a moved or removed block names a member
)

// The causes that widen a scope for safety.
const (
	PendingChange       Cause = "pending-change"
	PendingMove         Cause = "pending-move"
	CreateBeforeDestroy Cause = "create-before-destroy"
	NarrowedDependency  Cause = "narrowed-dependency"
	Triggered           Cause = "triggered"      // a change fires its replace_triggered_by
	InheritsOrder       Cause = "inherits-order" // the state must record that it inherits create_before_destroy
	Collateral          Cause = "collateral"     // a destroy cannot be kept from it
	OtherProvider       Cause = "other-provider" // the state records one provider for all of its instances
)

var causeTexts = map[Cause]string{
	OtherProvider:       "it has another provider configuration than before, and the state records one for all of its instances",
	Collateral:          "the state records that it depends on a resource of which some instances are destroyed, and nothing shows on which",
	Targeted:            "it is targeted",
	NotExcluded:         "it is not excluded",
	Changed:             "it has changed",
	Pending:             "the state shows work to do",
	Unchecked:           "it has not been checked yet",
	Dependent:           "it depends on something in the scope",
	Dependency:          "something in the scope depends on it",
	Mentions:            "it names something in the scope",
	PendingChange:       "it is a dependency with a pending change",
	PendingMove:         "a pending move touches the closure",
	CreateBeforeDestroy: "it has create_before_destroy, and depends on something that is replaced or deleted",
	NarrowedDependency:  "one target depends on all of it, and another selects only a part",
	Triggered:           "a change in the scope fires its replace_triggered_by, which no later plan would see",
	InheritsOrder:       "it inherits create_before_destroy, which the state must record",
}

func (c Cause) widens() bool {
	switch c {
	case PendingChange, PendingMove, CreateBeforeDestroy, NarrowedDependency, Triggered, InheritsOrder, Collateral, OtherProvider:
		return true
	}
	return false
}

// Reason says why something is in a scope. The zero Reason says that it is not.
type Reason struct {
	Cause Cause `json:"cause"`
	// Path is the chain of edges between the member and what brought it in, if any.
	Path graph.Path `json:"path,omitempty"`
	// Range is the declaration of the member, or of the moved block that brought it in.
	Range diag.Range `json:"range,omitzero"`
	// Detail says, in a closure of instances, which value differs, or which
	// expression reads the member. It quotes no value, and its wording may change.
	Detail string `json:"detail,omitempty"`
}

// String explains the reason to people. Its wording may change.
func (r Reason) String() string {
	switch {
	case r.Cause == "":
		return "it is not in the scope"
	case r.Cause == Pending && r.Detail != "":
		return r.Detail
	case r.Detail != "" && len(r.Path) > 0:
		return fmt.Sprintf("%s: %s; %s", causeTexts[r.Cause], r.Path, r.Detail)
	case r.Detail != "":
		return fmt.Sprintf("%s: %s", causeTexts[r.Cause], r.Detail)
	case len(r.Path) > 0:
		return fmt.Sprintf("%s: %s", causeTexts[r.Cause], r.Path)
	case !r.Range.IsZero():
		return fmt.Sprintf("%s (%s)", causeTexts[r.Cause], r.Range)
	}
	return causeTexts[r.Cause]
}
