package lifecycle

import (
	"cmp"
	"time"

	"github.com/tfclosure/tfclosure/plan/policy"
)

// Workspace holds the settings for the runs on one state. The zero Workspace
// watches the whole repository, applies nothing by itself, and needs no approval.
type Workspace struct {
	// Name identifies the state. Empty is "default".
	Name string
	// Path is the root module's directory within the repository.
	Path string
	// TriggerPaths are further directories or files whose changes start a plan.
	// Config.LocalDirs of package tfconfig offers those of the local modules.
	TriggerPaths []string
	// DefaultBranch is the branch whose pushes start plans. Empty is "main".
	DefaultBranch string
	// AutoApply queues pipeline plans of the default branch for apply.
	AutoApply bool
	// CancelAll makes a claim cancel every other waiting plan, and not only
	// those whose reservations conflict with its own.
	CancelAll bool
	// RequiredApprovals is the least number of distinct approvers. The policy
	// may ask for more.
	RequiredApprovals int
	// Policy judges a run's stored changes. Nil is the default policy.
	Policy *policy.Policy
	// DriftInterval is the time between scheduled drift runs. Zero schedules none.
	DriftInterval time.Duration
}

func (w Workspace) defaultBranch() string { return cmp.Or(w.DefaultBranch, "main") }

// DriftDue reports whether a scheduled drift run should start, given the latest
// drift run, or the zero Run if there is none. Missed times are not made up for.
func (w Workspace) DriftDue(latest Run, now time.Time) bool {
	if w.DriftInterval <= 0 || latest.Status == Queued || latest.Status == Running {
		return false
	}
	return latest.Status == "" || !now.Before(latest.Created.Add(w.DriftInterval))
}
