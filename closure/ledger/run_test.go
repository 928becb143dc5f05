package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

var (
	full  = lifecycle.Request{}
	drift = lifecycle.Request{Trigger: lifecycle.Drift}
)

func push(delivery string) lifecycle.Event {
	return lifecycle.Event{Kind: lifecycle.Push, Delivery: delivery, Branch: "main", Commit: "c0ffee", Files: []string{"main.tf"}}
}

func next(run lifecycle.Run, _ bool, err error) lifecycle.ID { return must(run, err).ID }

func TestFromPushToApplied(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx, stored := t.Context(), make([]byte, 2*chunkSize+17)
		_, _ = rand.NewChaCha8([32]byte{}).Read(stored)
		f.w = lifecycle.Workspace{Name: "it's ?", AutoApply: true, RequiredApprovals: 1}
		id := must(f.Deliver(ctx, f.w, push("1"), []byte("vars\x00"))).Run
		require.Equal(t, id, next(f.NextPlan(ctx, f.w)))
		assert.ErrorIs(t, errOf(f.Claim(ctx, f.w, id)), diag.IllegalTransition)

		job := f.keep(f.Start(ctx, f.w, id))
		fmt.Fprint(job, "one\xff ")
		eventually(t, func() bool { return string(must(f.Log(ctx, id, 0))) == "one\xff " })
		fmt.Fprint(job, "two ")
		must(job.Planned(ctx, outcomeOf(full), stored))
		assert.ErrorIs(t, errOf(job.Planned(ctx, outcomeOf(full), make([]byte, len(stored)))), diag.IllegalTransition)
		assert.ErrorIs(t, errOf(job.Write(nil)), fs.ErrClosed)

		other := f.another()
		assert.Empty(t, next(other.NextApply(ctx, f.w)))
		assert.ErrorIs(t, errOf(other.Claim(ctx, f.w, id)), diag.NeedsApproval)
		assert.ErrorIs(t, errOf(other.Claim(ctx, lifecycle.Workspace{}, id)), diag.RunNotFound, "another workspace's gate")
		must(other.Approve(ctx, id, "reviewer"))
		require.Equal(t, id, next(other.NextApply(ctx, f.w)))
		apply := f.keep(other.Claim(ctx, f.w, id))
		require.NoError(t, job.Fail(ctx, "deferred by the planner"))
		f.expect(lifecycle.Running, id)
		assert.True(t, bytes.Equal(stored, must(other.StoredPlan(ctx, id))))
		fmt.Fprint(apply, "three")
		applied := must(apply.Applied(ctx))

		assert.Equal(t, applied, f.get(lifecycle.ID(strings.ToUpper(string(id)))))
		assert.Equal(t, lifecycle.Applied, applied.Status)
		assert.Equal(t, lifecycle.Request{Trigger: lifecycle.Pipeline, Branch: "main", Commit: "c0ffee"}, applied.Request)
		assert.Equal(t, outcomeOf(full).Changes, applied.Changes)
		assert.WithinDuration(t, time.Now(), applied.Created, time.Hour)
		assert.Equal(t, "wo three", string(must(f.Log(ctx, id, 6))))
		assert.Empty(t, must(f.Private(ctx, id)), "an applied run keeps no variables")
	})
}

func TestMissingOrDamagedPlanIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		id := must(f.running(full).Planned(t.Context(), outcomeOf(full), nil)).ID
		assert.ErrorIs(t, errOf(f.Claim(t.Context(), f.w, id)), diag.PlanNotStored)
		assert.ErrorIs(t, errOf(f.QueueApply(t.Context(), id)), diag.PlanNotStored)
		assert.ErrorIs(t, errOf(f.StoredPlan(t.Context(), id)), diag.PlanNotStored)
		assert.ErrorIs(t, errOf(f.StoredPlan(t.Context(), "no\x00ne")), diag.RunNotFound)

		id = f.planned(full)
		f.sql("UPDATE tfclosure_chunks SET data = ? WHERE kind = 'plan'", []byte("nalp"))
		assert.ErrorIs(t, errOf(f.StoredPlan(t.Context(), id)), diag.CorruptLedger)
	})
}

func TestClaimCancelsOnlyConflicts(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		id, disjoint, overlapping := f.planned(targeting("a.a")), f.planned(targeting("b.b")), f.planned(targeting("a.a[1]"))
		whole := f.planned(full)
		must(f.QueueApply(t.Context(), id))
		f.keep(f.Claim(t.Context(), f.w, next(f.NextApply(t.Context(), f.w))))
		f.expect(lifecycle.Canceled, overlapping, whole)
		assert.ErrorContains(t, errOf(f.Claim(t.Context(), f.w, whole)), "run "+string(id)+" was claimed")
		f.keep(f.Claim(t.Context(), f.w, disjoint))
	})
}

func TestOneOfFiftyRivalClaimsWins(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		for _, f.w = range []lifecycle.Workspace{{Name: "all", CancelAll: true}, {Name: "conflicting"}} {
			var ids []lifecycle.ID
			for range 50 {
				ids = append(ids, f.planned(targeting("a.a")))
			}
			var winners atomic.Int32
			f.together(len(ids), func(i int, l *Ledger) {
				if job, err := l.Claim(t.Context(), f.w, ids[i]); err == nil {
					winners.Add(1)
					assert.NoError(t, errOf(job.Applied(t.Context())))
				} else {
					assert.ErrorIs(t, err, diag.IllegalTransition)
				}
			})
			assert.EqualValues(t, 1, winners.Load())
			assert.Len(t, must(f.Runs(t.Context(), Filter{Workspace: f.w.Name, Status: lifecycle.Canceled})), 49)
		}
	})
}

func TestRepeatedDeliveryStartsNothingTwice(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		var fresh atomic.Int32
		f.together(8, func(_ int, l *Ledger) {
			if !must(l.Deliver(t.Context(), f.w, push("same"), nil)).Repeated {
				fresh.Add(1)
			}
		})
		assert.EqualValues(t, 1, fresh.Load())
		assert.Len(t, must(f.Runs(t.Context(), Filter{})), 1)
		assert.False(t, must(f.Deliver(t.Context(), lifecycle.Workspace{Name: "other"}, push("same"), nil)).Repeated)
	})
}

func TestClosingCancelsTheBranchAndTellsItsJob(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		topic := lifecycle.Request{Branch: "topic"}
		job := f.running(topic)
		planned, spared := f.planned(topic), f.planned(full)
		closed := lifecycle.Event{Kind: lifecycle.PullRequestClosed, Branch: "topic"}
		assert.ElementsMatch(t, []lifecycle.ID{job.run.ID, planned}, must(f.Deliver(t.Context(), f.w, closed, nil)).Canceled)
		f.expect(lifecycle.Planned, spared)

		fmt.Fprint(job, "still going")
		eventually(t, func() bool { return isClosed(job.Lost()) })
		assert.ErrorIs(t, errOf(job.Planned(t.Context(), outcomeOf(full), nil)), diag.IllegalTransition)
		require.NoError(t, job.Fail(t.Context(), "interrupted"))
		assert.Equal(t, "its pull request was closed", f.get(job.run.ID).Reason)
	})
}

func TestRetryIsANewAttemptWithoutApprovals(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		id := f.planned(lifecycle.Request{Branch: "topic", Excludes: set("a.a"), Commit: "old"})
		must(f.Approve(t.Context(), id, "reviewer"))
		require.NoError(t, f.keep(f.Claim(t.Context(), f.w, id)).Fail(t.Context(), "quota"))
		assert.Equal(t, "quota", f.get(id).Reason)

		again := must(f.Retry(t.Context(), id))
		assert.Equal(t, lifecycle.Request{Trigger: lifecycle.Manual, Branch: "topic", Excludes: set("a.a"), Targeted: true}, again.Request)
		assert.Equal(t, 2, again.Attempt)
		assert.Empty(t, again.Approvers)
		assert.Equal(t, "private", string(must(f.Private(t.Context(), again.ID))))
		assert.ErrorContains(t, errOf(f.Retry(t.Context(), id)), "retried as "+string(again.ID))
	})
}

func TestDeadRunsFailAndCanBeRecovered(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		planner := f.running(full)
		f.kill(planner)
		f.expect(lifecycle.Failed, planner.run.ID)
		assert.ErrorIs(t, errOf(f.Recover(t.Context(), planner.run.ID, true)), diag.IllegalTransition)

		dead := f.keep(f.Claim(t.Context(), f.w, f.planned(full)))
		f.kill(dead)
		assert.Equal(t, lifecycle.Failed, must(f.Recover(t.Context(), dead.run.ID, false)).Status)
		assert.Equal(t, lifecycle.Applied, must(f.Recover(t.Context(), dead.run.ID, true)).Status)

		asleep := f.keep(f.Claim(t.Context(), f.w, f.planned(full)))
		f.kill(asleep)
		f.expect(lifecycle.Failed, asleep.run.ID)
		assert.Equal(t, lifecycle.Applied, must(asleep.Applied(t.Context())).Status)
	})
}

func TestJobRenewsItsRun(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.jobTTL = 100 * time.Millisecond
		f.running(full)
		f.sql("UPDATE tfclosure_runs SET expires = 0")
		eventually(t, func() bool {
			var expires int64
			return f.db.QueryRowContext(t.Context(), "SELECT expires FROM tfclosure_runs").Scan(&expires) == nil && expires > 0
		})
	})
}

func TestScheduledDriftStartsOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.w.DriftInterval = time.Hour
		f.together(8, func(_ int, l *Ledger) { next(l.ScheduleDrift(t.Context(), f.w, nil)) })
		runs := must(f.Runs(t.Context(), Filter{Trigger: lifecycle.Drift}))
		require.Len(t, runs, 1)

		job := f.keep(f.Start(t.Context(), f.w, runs[0].ID))
		assert.ErrorIs(t, errOf(job.Reported(t.Context(), json.RawMessage("{"))), diag.Usage)
		assert.Equal(t, lifecycle.Completed, must(job.Reported(t.Context(), json.RawMessage(`{"drift":[]}`))).Status)
		assert.JSONEq(t, `{"drift":[]}`, string(must(f.Report(t.Context(), runs[0].ID))))
		assert.Empty(t, next(f.ScheduleDrift(t.Context(), f.w, nil)))
		f.w.DriftInterval = time.Nanosecond
		eventually(t, func() bool { return next(f.ScheduleDrift(t.Context(), f.w, nil)) != "" })
	})
}

func TestPrune(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		applying := f.keep(f.Claim(ctx, f.w, f.planned(full))).run.ID
		failed, old := f.running(full), f.planned(targeting("a.a"))
		fmt.Fprint(failed, "log")
		require.NoError(t, failed.Fail(ctx, "why"))
		f.sql("UPDATE tfclosure_runs SET updated = 0")
		recent := f.planned(full)

		assert.Equal(t, 2, must(f.Prune(ctx, "", time.Hour)))
		assert.Zero(t, must(f.Prune(ctx, "", time.Hour)))
		f.expect(lifecycle.Canceled, old)
		assert.NotEmpty(t, f.get(old).Changes.Changes)
		assert.ErrorIs(t, errOf(f.StoredPlan(ctx, old)), diag.PlanNotStored)
		assert.Empty(t, must(f.Private(ctx, old)))
		assert.Empty(t, must(f.Log(ctx, failed.run.ID, 0)))
		assert.NotEmpty(t, must(f.Private(ctx, failed.run.ID)), "a retry needs it")
		assert.NoError(t, errOf(f.StoredPlan(ctx, applying)))
		assert.NoError(t, errOf(f.StoredPlan(ctx, recent)))
	})
}

func TestInventoryNeverGoesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		reconcile := func(lineage string, serial uint64, texts ...string) string {
			inventory := Inventory{Lineage: lineage, Serial: serial}
			for _, text := range texts {
				inventory.Addresses = append(inventory.Addresses, target.MustParse(text))
			}
			require.NoError(t, f.Reconcile(t.Context(), "", inventory))
			return fmt.Sprint(must(f.Inventory(t.Context(), "")).Addresses)
		}
		assert.Zero(t, must(f.Inventory(t.Context(), "")))
		assert.Equal(t, "[a.a[2] a.a[10]]", reconcile("one", 5, "a.a[10]", "module.m.data.d.d", "a.a[2]", "a.a[2]"))
		assert.Equal(t, "[a.a[2] a.a[10]]", reconcile("one", 4, "b.b"))
		assert.Equal(t, "[]", reconcile("one", 6))
		assert.Equal(t, "[c.c]", reconcile("two", 1, "c.c"))
	})
}

func TestMoveCancelsThePlansThatItSpoils(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		spoiled := []lifecycle.ID{f.planned(targeting("a.a[0]")), f.planned(targeting("b.b")), f.planned(full)}
		spared := f.planned(targeting("c.c"))
		unlock := must(f.Record(t.Context(), "", Operation{Kind: Unlock, Lock: "abc"}))
		move := must(f.Record(t.Context(), "", Operation{Kind: Move, From: target.MustParse("a.a"), To: target.MustParse("b.b")}))
		assert.ElementsMatch(t, spoiled, move.Canceled)
		f.expect(lifecycle.Canceled, spoiled...)
		f.expect(lifecycle.Planned, spared)
		assert.Equal(t, []Operation{move, unlock}, must(f.Operations(t.Context(), "")))
	})
}
