package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// simulation sends random events to one workspace, and checks each against the
// rules as the manual states them, without using those of package lifecycle.
type simulation struct {
	*fixture
	random     *rand.Rand
	runs       []lifecycle.Run // newest first
	jobs       map[lifecycle.ID]*Job
	deliveries map[string]bool
	seen       map[string]bool
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func TestRandomEventsKeepTheInvariants(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		seen := map[string]bool{}
		for seed := range 6 {
			f.w = lifecycle.Workspace{Name: fmt.Sprint("seed ", seed), CancelAll: seed%2 == 0, RequiredApprovals: seed % 3 / 2}
			s := simulation{f, rand.New(rand.NewPCG(uint64(seed), 1)), nil, map[lifecycle.ID]*Job{}, map[string]bool{}, seen}
			for range 120 {
				s.check(s.act())
			}
			for _, job := range s.jobs {
				job.close()
			}
		}
		require.Len(t, seen, len(legalMoves), "the events must reach every move: %v", seen)
	})
}

var legalMoves = []string{
	"queued running", "queued canceled", "running planned", "running failed", "running canceled",
	"running applied", "running completed", "planned running", "planned canceled",
}

// act returns the run that it acted on, and whether closing canceled topic's plans.
func (s *simulation) act() (subject lifecycle.ID, closed bool) {
	ctx := s.t.Context()
	switch roll := s.random.IntN(20); {
	case roll < 3 || len(s.runs) == 0:
		s.queued(pick(s.random, full, drift, lifecycle.Request{Branch: "topic"}, targeting("a.a"), targeting("a.a[0]"), targeting("b.b")))
		return "", false
	case roll < 5:
		event := push(strconv.Itoa(s.random.IntN(20)))
		if s.random.IntN(2) == 0 {
			event.Branch, event.Kind = "topic", pick(s.random, lifecycle.PullRequestOpened, lifecycle.PullRequestClosed)
		}
		repeated := must(s.Deliver(ctx, s.w, event, nil)).Repeated
		require.Equal(s.t, s.deliveries[event.Delivery], repeated)
		s.deliveries[event.Delivery] = true
		return "", event.Kind == lifecycle.PullRequestClosed && !repeated
	}
	run := pick(s.random, s.runs[:min(4, len(s.runs))]...)
	if err := s.advance(run); !errors.Is(err, diag.IllegalTransition) && !errors.Is(err, diag.NeedsApproval) {
		require.NoError(s.t, err)
	}
	return run.ID, false
}

func (s *simulation) advance(run lifecycle.Run) (err error) {
	ctx, job := s.t.Context(), s.jobs[run.ID]
	switch roll := s.random.IntN(12); {
	case roll == 0:
		return errOf(s.Cancel(ctx, run.ID, "by request"))
	case roll == 1:
		return errOf(s.Retry(ctx, run.ID))
	case roll < 4:
		return errOf(s.Approve(ctx, run.ID, "reviewer"))
	case run.Status == lifecycle.Queued:
		job, err = s.Start(ctx, s.w, run.ID)
	case run.Status != lifecycle.Running:
		job, err = s.Claim(ctx, s.w, run.ID)
	case roll == 4:
		s.kill(job)
	case roll == 5:
		return job.Fail(ctx, "broken")
	case run.Claimed:
		return errOf(job.Applied(ctx))
	case run.Trigger == lifecycle.Drift:
		return errOf(job.Reported(ctx, []byte("{}")))
	default:
		return errOf(job.Planned(ctx, outcomeOf(run.Request), []byte("plan")))
	}
	if err == nil {
		s.jobs[run.ID] = job
	}
	return err
}

func (s *simulation) check(subject lifecycle.ID, closed bool) {
	after := must(s.Runs(s.t.Context(), Filter{Workspace: s.w.Name}))
	added := len(after) - len(s.runs)
	require.Contains(s.t, []int{0, 1}, added)
	isFull := func(r lifecycle.Run) bool { return !r.Targeted && r.Trigger != lifecycle.Drift }
	claim := slices.IndexFunc(s.runs, func(r lifecycle.Run) bool {
		return r.ID == subject && r.Status == lifecycle.Planned && s.get(subject).Status == lifecycle.Running
	})
	for i, was := range s.runs {
		is := after[i+added]
		if move := fmt.Sprint(was.Status, " ", is.Status); was.Status != is.Status {
			require.Contains(s.t, legalMoves, move)
			s.seen[move] = true
		}
		if is.Claimed {
			require.GreaterOrEqual(s.t, len(is.Approvers), s.w.RequiredApprovals)
			require.NotEqual(s.t, lifecycle.Canceled, is.Status)
		}
		require.True(s.t, is.Claimed || is.Status != lifecycle.Applied)
		if was.Trigger == lifecycle.Drift {
			require.NotContains(s.t, []lifecycle.Status{lifecycle.Planned, lifecycle.Canceled}, is.Status)
		}
		if was.ID == subject {
			continue
		}
		pending := was.Trigger != lifecycle.Drift && (was.Status == lifecycle.Queued || was.Status == lifecycle.Planned)
		var canceled bool
		switch {
		case added == 1:
			canceled = pending && isFull(after[0]) && isFull(was) && was.Branch == after[0].Branch
		case claim >= 0:
			_, conflicts := was.Reservation.Conflict(s.runs[claim].Reservation)
			canceled = pending && (conflicts || s.w.CancelAll)
		case closed:
			canceled = was.Branch == "topic" && (pending || was.Status == lifecycle.Running && !was.Claimed)
		}
		if canceled {
			require.Equal(s.t, lifecycle.Canceled, is.Status, s.w.Name)
		} else {
			require.Equal(s.t, was, is, s.w.Name)
		}
	}
	s.runs = after
}
