package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const (
	// flushInterval is how far the stored log lags behind the job.
	flushInterval = 200 * time.Millisecond
	// maxUnstoredLog bounds the memory that a log takes while the database is away.
	maxUnstoredLog = 64 << 20
)

// Job is a running plan, apply or drift run. It sends heartbeats until it is ended
// by [Job.Planned], [Job.Applied], [Job.Reported] or [Job.Fail], all of which
// work even if their context has ended. It is safe for concurrent use.
//
// Defer a call of Fail: after any other ending it does nothing.
type Job struct {
	ledger    *Ledger
	workspace lifecycle.Workspace
	run       lifecycle.Run
	heartbeat heartbeat

	storing  sync.Mutex // held while the job writes to the database
	logSize  int64
	lastBeat time.Time
	finished bool

	mu       sync.Mutex
	unstored []byte
	closed   bool
}

// newJob stores a run that has just become running.
func (l *Ledger) newJob(s *session, w lifecycle.Workspace, run lifecycle.Run) *Job {
	job := &Job{ledger: l, workspace: w, run: s.save(run), logSize: s.partSize(run.ID, logPart), lastBeat: time.Now()}
	job.renew(s)
	return job
}

// launch starts a job's heartbeat, if the transaction that made it went through.
func launch(ctx context.Context, job *Job, err error) (*Job, error) {
	if err != nil {
		return nil, err
	}
	job.heartbeat.start(ctx, min(flushInterval, job.ledger.jobTTL/4), job.beat)
	return job, nil
}

// Run returns the run as it was when the job began.
func (j *Job) Run() lifecycle.Run { return j.run }

// Lost is closed once the run is known to have ended without the job: it was
// canceled, or given up for dead. A plan should stop then. An apply should go on,
// since its lease decides whether it commits, and Applied still records it.
func (j *Job) Lost() <-chan struct{} { return j.heartbeat.lost }

// Write appends to the run's log. It never waits for the database, and fails only
// after the job has ended. What does not fit in 64 MiB while the database is
// away is dropped.
func (j *Job) Write(text []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return 0, fmt.Errorf("the log of run %s: %w", j.run.ID, fs.ErrClosed)
	}
	if len(j.unstored) < maxUnstoredLog {
		if j.unstored = append(j.unstored, text...); len(j.unstored) >= maxUnstoredLog {
			j.unstored = append(j.unstored, "\n[part of the log may be missing here]\n"...)
		}
	}
	return len(text), nil
}

func (j *Job) beat(ctx context.Context) {
	j.storing.Lock()
	defer j.storing.Unlock()
	if j.finished || len(j.unstoredLog()) == 0 && time.Since(j.lastBeat) < min(time.Second, j.ledger.jobTTL/4) {
		return
	}
	var running bool
	if j.updateWithLog(ctx, func(s *session) { running = j.renew(s) }) != nil {
		return // the next beat tries again
	}
	if j.lastBeat = time.Now(); !running {
		j.heartbeat.lose()
	}
}

func (j *Job) renew(s *session) (running bool) {
	renewed := s.do("UPDATE tfclosure_runs SET expires = ? WHERE id = ? AND status = 'running'",
		s.now.Add(j.ledger.jobTTL).UnixMilli(), string(j.run.ID))
	return renewed > 0
}

func (j *Job) unstoredLog() []byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.unstored
}

// updateWithLog stores the log so far in the same transaction as work, so whoever
// sees a run's new status also sees its whole log.
func (j *Job) updateWithLog(ctx context.Context, work func(*session)) error {
	text := j.unstoredLog()
	err := j.ledger.update(ctx, j.run.Workspace, func(s *session) {
		s.writePart(j.run.ID, logPart, j.logSize, text)
		work(s)
	})
	if err == nil {
		j.logSize += int64(len(text))
		j.mu.Lock()
		defer j.mu.Unlock()
		j.unstored = j.unstored[len(text):]
	}
	return err
}

// Planned ends a plan. The stored plan is private, and may be hundreds of
// megabytes; without one, the run cannot be applied. If the run was canceled
// meanwhile, the error is a *[lifecycle.TransitionError].
func (j *Job) Planned(ctx context.Context, outcome lifecycle.Outcome, stored []byte) (lifecycle.Run, error) {
	changes, err := json.Marshal(outcome.Changes)
	if err != nil {
		return lifecycle.Run{}, diag.Errorf(diag.Usage, "cannot store the changes: %w", err)
	}
	planned := func(run lifecycle.Run) (lifecycle.Run, error) { return j.workspace.Plan(run, outcome, len(stored) > 0) }
	var digest []byte
	if len(stored) > 0 {
		sum := sha256.Sum256(stored)
		digest = sum[:]
	}
	// All but the last chunk go ahead, so that others can use the ledger between.
	ahead := max(0, len(stored)-1) / chunkSize * chunkSize
	for start := 0; start < ahead; start += chunkSize {
		if err := j.storeAhead(ctx, planned, start, stored[start:start+chunkSize]); err != nil {
			return lifecycle.Run{}, err
		}
	}
	return j.end(ctx, planned, func(s *session) {
		s.writePart(j.run.ID, planPart, int64(ahead), stored[ahead:])
		s.writePart(j.run.ID, digestPart, 0, digest)
		s.writePart(j.run.ID, changesPart, 0, changes)
	})
}

// storeAhead stores one chunk of a plan, unless the run is past planning: a plan
// that may have been approved is never written to.
func (j *Job) storeAhead(ctx context.Context, planned transition, start int, chunk []byte) error {
	return throughOutage(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return j.ledger.update(ctx, j.run.Workspace, func(s *session) {
			s.allowed(planned(s.run(j.run.ID)))
			s.writePart(j.run.ID, planPart, int64(start), chunk)
		})
	})
}

// Applied ends an apply that succeeded, even one that had been given up for dead.
func (j *Job) Applied(ctx context.Context) (lifecycle.Run, error) {
	if !j.run.Claimed {
		return j.run.Apply()
	}
	return j.end(ctx, func(run lifecycle.Run) (lifecycle.Run, error) {
		if run.Status != lifecycle.Running && !j.finished {
			return run.Recover(true)
		}
		return run.Apply()
	}, func(*session) {})
}

// Reported ends a drift run with its report, which the caller has redacted.
func (j *Job) Reported(ctx context.Context, report json.RawMessage) (lifecycle.Run, error) {
	if !json.Valid(report) {
		return lifecycle.Run{}, diag.Errorf(diag.Usage, "the drift report is not JSON")
	}
	return j.end(ctx, lifecycle.Run.Complete, func(s *session) { s.writePart(j.run.ID, reportPart, 0, report) })
}

// Fail ends the job as failed, with a reason that holds no secret. If the run has
// ended in another way, it stays as it is. The heartbeat stops even on an error,
// so the run fails in the end.
func (j *Job) Fail(ctx context.Context, reason string) error {
	defer j.close()
	j.storing.Lock()
	defer j.storing.Unlock()
	if j.finished {
		return nil
	}
	j.finished = true
	return throughOutage(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return j.updateWithLog(ctx, func(s *session) {
			if run := s.run(j.run.ID); run.Status == lifecycle.Running && run.Claimed == j.run.Claimed {
				s.save(s.allowed(run.Fail(shorten(reason))))
			}
		})
	})
}

// end makes the run's last transition in this job, and stores what goes with it.
// After an error the job goes on, so that Fail can still say why.
func (j *Job) end(ctx context.Context, last transition, store func(*session)) (run lifecycle.Run, err error) {
	j.storing.Lock()
	err = throughOutage(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return j.updateWithLog(ctx, func(s *session) {
			run = s.allowed(last(s.withChanges(s.run(j.run.ID))))
			store(s)
			run = s.save(run)
		})
	})
	j.finished = j.finished || err == nil
	j.storing.Unlock()
	if err != nil {
		return lifecycle.Run{}, err
	}
	j.close()
	return run, nil
}

func (j *Job) close() {
	j.heartbeat.stop()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed, j.unstored = true, nil
}
