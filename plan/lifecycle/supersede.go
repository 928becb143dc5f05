package lifecycle

import "github.com/tfclosure/tfclosure/target"

// Supersedes reports whether creating r cancels other: a new full plan cancels
// the queued and planned full plans on its branch.
func (r Run) Supersedes(other Run) bool {
	return r.isRival(other) && r.isFullPlan() && other.isFullPlan() && other.Branch == r.Branch
}

// ClaimCancels reports whether claiming one run cancels another. That is every
// planned one whose reservation conflicts; a queued one has read nothing yet.
// Under CancelAll it is every queued or planned plan, on any branch.
func (w Workspace) ClaimCancels(claimed, other Run) bool {
	if !claimed.isRival(other) {
		return false
	}
	return w.CancelAll || other.conflictsWith(claimed.Reservation)
}

// SpoiledByMove reports whether moving objects in the state cancels r: it is
// planned, and reads or writes either end of the move.
func (r Run) SpoiledByMove(from, to target.Address) bool {
	return r.conflictsWith(target.Reservation{Write: target.NewSet(from, to)})
}

// CanceledByClosing reports whether closing the pull request of a branch cancels
// r: it is a plan on that branch whose apply has not started.
func (r Run) CanceledByClosing(branch string) bool {
	return r.Branch == branch && (r.isWaiting() || r.isPlanning())
}

func (r Run) isRival(other Run) bool {
	return !r.isDrift() && other.isWaiting() && other.ID != r.ID && other.Workspace == r.Workspace
}

func (r Run) conflictsWith(reservation target.Reservation) bool {
	_, conflicts := r.Reservation.Conflict(reservation)
	return conflicts && r.Status == Planned
}
