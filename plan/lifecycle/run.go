// Package lifecycle holds the rules of a plan-and-apply service: what starts a
// run, which statuses it goes through, what cancels it, and when it may be
// applied.
//
// A [Run] is a value, and each transition returns a changed copy or a
// *[TransitionError]. A [Workspace] holds the settings that the rules depend on.
// Nothing here stores anything or reads a clock; package ledger does both.
package lifecycle

import (
	"cmp"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// ID names a run.
type ID string

// Status is how far a run has come.
type Status string

// The statuses.
const (
	Queued    Status = "queued"
	Running   Status = "running" // planning or, once claimed, applying
	Planned   Status = "planned"
	Applied   Status = "applied"
	Failed    Status = "failed"
	Canceled  Status = "canceled"
	Completed Status = "completed" // a drift run that has its report
)

// Trigger is what started a run.
type Trigger string

// The triggers.
const (
	Manual   Trigger = "manual"
	Pipeline Trigger = "pipeline"
	Drift    Trigger = "drift"
)

// Request is what a run is asked to plan. The zero Request is a manual full plan
// on the workspace's default branch.
type Request struct {
	Trigger  Trigger    `json:"trigger"`
	Branch   string     `json:"branch"`
	Commit   string     `json:"commit,omitempty"`
	Targets  target.Set `json:"targets"`
	Excludes target.Set `json:"excludes"`
	// Targeted is implied by Targets or Excludes. Set it for a selection that
	// is made in another way.
	Targeted bool `json:"targeted,omitempty"`
	// Selection says for people what was asked, as in "changes since main".
	Selection string `json:"selection,omitempty"`
}

// Run is one plan and, perhaps, its apply.
type Run struct {
	ID        ID     `json:"id"`
	Workspace string `json:"workspace"`
	Request
	Attempt   int `json:"attempt"` // from 1
	RetryOf   ID  `json:"retry_of,omitempty"`
	RetriedAs ID  `json:"retried_as,omitempty"`

	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"` // why it failed or was canceled
	// CanceledBy is the run whose creation or claim canceled this one, if any.
	CanceledBy ID `json:"canceled_by,omitempty"`

	Changes     plan.Summary       `json:"changes,omitzero"`
	Reservation target.Reservation `json:"reservation"`
	HasPlan     bool               `json:"has_plan,omitempty"` // a plan is stored for it
	Approvers   []string           `json:"approvers,omitempty"`
	ApplyQueued bool               `json:"apply_queued,omitempty"`
	Claimed     bool               `json:"claimed,omitempty"`   // its apply has started
	Recovered   bool               `json:"recovered,omitempty"` // a recovery committed its apply's result

	// Whatever stores the run keeps its times.
	Created time.Time `json:"created,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
}

// NewRun returns the first attempt at a request, queued.
func (w Workspace) NewRun(id ID, request Request) (Run, error) {
	request.Trigger = cmp.Or(request.Trigger, Manual)
	request.Branch = cmp.Or(request.Branch, w.defaultBranch())
	request.Targeted = request.Targeted || request.Targets.Len() > 0 || request.Excludes.Len() > 0
	switch request.Trigger {
	case Manual, Pipeline, Drift:
		return Run{ID: id, Workspace: cmp.Or(w.Name, "default"), Request: request, Attempt: 1, Status: Queued}, nil
	}
	return Run{}, diag.Errorf(diag.Usage, "%q is not a trigger", request.Trigger).WithFix("use manual, pipeline or drift")
}

func (r Run) isDrift() bool    { return r.Trigger == Drift }
func (r Run) isFullPlan() bool { return !r.isDrift() && !r.Targeted }
func (r Run) isPlanning() bool { return r.Status == Running && !r.Claimed && !r.isDrift() }
func (r Run) isWaiting() bool  { return (r.Status == Queued || r.Status == Planned) && !r.isDrift() }
