package lifecycle

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// TransitionError is a step that a run's status does not allow. It matches
// [diag.IllegalTransition].
type TransitionError struct {
	Run  Run    // as it was, and still is
	step string // completes "cannot be"
}

func (e *TransitionError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error as a [diag.Diagnostic].
func (e *TransitionError) Unwrap() error { return e.diagnostic() }

func (e *TransitionError) diagnostic() diag.Diagnostic {
	r := e.Run
	kind, status := "run", string(r.Status)
	switch {
	case r.isDrift():
		kind = "drift run"
	case r.Status == Running && r.Claimed:
		status = "being applied"
	case r.RetriedAs != "":
		status += " and was retried as " + string(r.RetriedAs)
	}
	d := diag.Errorf(diag.IllegalTransition, "%s %s cannot be %s: it is %s", kind, r.ID, e.step, status).WithDetail(r.Reason)
	if r.Status == Canceled || r.Status == Applied || r.Status == Failed {
		d = d.WithFix("make a new plan")
	}
	return d
}

func (r Run) refuse(step string) (Run, error) { return r, &TransitionError{Run: r, step: step} }

// Start begins the plan of a queued run.
func (r Run) Start() (Run, error) {
	if r.Status != Queued {
		return r.refuse("started")
	}
	r.Status = Running
	return r, nil
}

// Outcome is what planning found.
type Outcome struct {
	Changes plan.Summary
	// Reservation is what the apply needs. A full plan reserves everything
	// whatever this says, and so does a targeted one that leaves it empty.
	Reservation target.Reservation
	// Commit is the commit that was planned. Empty keeps the request's.
	Commit string
}

// Plan ends a run's planning. Unless its plan is stored, it can never be applied.
func (w Workspace) Plan(r Run, outcome Outcome, stored bool) (Run, error) {
	if !r.isPlanning() {
		return r.refuse("marked as planned")
	}
	r.Status, r.HasPlan = Planned, stored
	r.Changes, r.Reservation, r.Commit = outcome.Changes, outcome.Reservation, cmp.Or(outcome.Commit, r.Commit)
	if !r.Targeted || r.Reservation.Write.Len()+r.Reservation.Read.Len() == 0 {
		r.Reservation = target.Reservation{Write: target.NewSet(target.Address{})}
	}
	// A pull request's code has not been merged, so it never applies by itself.
	r.ApplyQueued = w.AutoApply && stored && r.Trigger == Pipeline && r.Branch == w.defaultBranch()
	return r, nil
}

// Approve adds an approver to a planned run. Names that differ only in case or in
// the space around them are one person.
func (r Run) Approve(approver string) (Run, error) {
	if r.Status != Planned {
		return r.refuse("approved")
	}
	if strings.TrimSpace(approver) == "" {
		return r, diag.Errorf(diag.Usage, "an approval needs the approver's name")
	}
	r.Approvers = distinct(append(slices.Clone(r.Approvers), approver))
	return r, nil
}

func distinct(names []string) (people []string) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name != "" && !slices.ContainsFunc(people, func(known string) bool { return strings.EqualFold(known, name) }) {
			people = append(people, name)
		}
	}
	return people
}

// QueueApply asks for a planned run to be applied as soon as the gate allows.
func (r Run) QueueApply() (Run, error) {
	if r.Status != Planned {
		return r.refuse("queued for apply")
	}
	if !r.HasPlan {
		return r, r.planNotStored()
	}
	r.ApplyQueued = true
	return r, nil
}

// Claim begins the apply of a planned run, if [Workspace.Gate] finds nothing
// missing. Cancel what [Workspace.ClaimCancels] names in the same transaction.
func (w Workspace) Claim(r Run) (Run, error) {
	if r.Status != Planned {
		return r.refuse("applied")
	}
	if err := w.Gate(r).Err(); err != nil {
		return r, err
	}
	r.Status, r.Claimed, r.ApplyQueued = Running, true, false
	return r, nil
}

// Apply ends an apply that succeeded.
func (r Run) Apply() (Run, error) {
	if r.Status != Running || !r.Claimed {
		return r.refuse("marked as applied")
	}
	r.Status = Applied
	return r, nil
}

// Recover records that the result of an interrupted or failed apply has been
// committed after all. The run is applied if that result was complete, and
// otherwise failed. A run that is applied already stays so.
func (r Run) Recover(complete bool) (Run, error) {
	switch {
	case !r.Claimed:
		return r.refuse("recovered")
	case r.Status == Applied:
		return r, nil
	case complete:
		r.Status, r.Reason = Applied, ""
	default:
		r.Status, r.Reason = Failed, cmp.Or(r.Reason, "the apply was interrupted")
	}
	r.Recovered = true
	return r, nil
}

// Complete ends a drift run that has its report.
func (r Run) Complete() (Run, error) {
	if r.Status != Running || !r.isDrift() {
		return r.refuse("given a drift report")
	}
	r.Status = Completed
	return r, nil
}

// Fail ends a running plan, apply or drift run that went wrong.
func (r Run) Fail(reason string) (Run, error) {
	if r.Status != Running {
		return r.refuse("marked as failed")
	}
	r.Status, r.Reason = Failed, reason
	return r, nil
}

// Cancel ends a run that is queued, planning or planned. Once an apply has
// started, only its outcome ends it.
func (r Run) Cancel(reason string) (Run, error) {
	if !r.isWaiting() && !r.isPlanning() {
		return r.refuse("canceled")
	}
	r.Status, r.Reason, r.ApplyQueued = Canceled, reason, false
	return r, nil
}

// Retry returns a failed run, which can be retried only once, and its next
// attempt, queued. That has no approvals, and no commit: it supersedes newer
// plans like any other, so it must plan the branch as it is now.
func (r Run) Retry(id ID) (failed, next Run, err error) {
	if r.Status != Failed || r.isDrift() || r.RetriedAs != "" {
		failed, err = r.refuse("retried")
		return failed, Run{}, err
	}
	next = Run{ID: id, Workspace: r.Workspace, Request: r.Request, Attempt: r.Attempt + 1, RetryOf: r.ID, Status: Queued}
	next.Commit = ""
	r.RetriedAs = id
	return r, next, nil
}
