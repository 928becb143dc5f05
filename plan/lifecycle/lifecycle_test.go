package lifecycle_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/target"
)

var noChanges = plan.Summary{FormatVersion: plan.SummaryVersion}

func set(text string) target.Set { return target.NewSet(target.MustParse(text)) }

// runIn returns a run described by words, such as "planned targeted".
func runIn(id lifecycle.ID, description string) lifecycle.Run {
	words := strings.Fields(description)
	r := lifecycle.Run{ID: id, Status: lifecycle.Status(words[0]), Attempt: 1, HasPlan: true, Changes: noChanges}
	r.Branch, r.Trigger, r.Reservation.Write = "main", lifecycle.Manual, set("a.a")
	r.Claimed, r.Targeted = slices.Contains(words, "claimed"), slices.Contains(words, "targeted")
	for _, word := range words[1:] {
		switch word {
		case "drift", "pipeline":
			r.Trigger = lifecycle.Trigger(word)
		case "topic":
			r.Branch = word
		case "disjoint":
			r.Reservation.Write = set("b.b")
		case "foreign":
			r.Workspace = "other"
		}
	}
	return r
}

func TestEveryStepFromEveryStatus(t *testing.T) {
	type run = lifecycle.Run
	var w lifecycle.Workspace
	steps := map[string]func(run) (run, error){
		"start": run.Start, "queue": run.QueueApply, "claim": w.Claim, "apply": run.Apply, "complete": run.Complete,
		"plan":    func(r run) (run, error) { return w.Plan(r, lifecycle.Outcome{}, true) },
		"approve": func(r run) (run, error) { return r.Approve("a") },
		"fail":    func(r run) (run, error) { return r.Fail("why") },
		"cancel":  func(r run) (run, error) { return r.Cancel("why") },
		"recover": func(r run) (run, error) { return r.Recover(true) },
		"retry": func(r run) (run, error) {
			failed, next, err := r.Retry("next")
			if err != nil {
				return failed, err
			}
			return next, nil
		},
	}
	legal := map[string]map[string]lifecycle.Status{
		"queued":          {"start": "running", "cancel": "canceled"},
		"running":         {"plan": "planned", "fail": "failed", "cancel": "canceled"},
		"planned":         {"approve": "planned", "queue": "planned", "claim": "running", "cancel": "canceled"},
		"running claimed": {"apply": "applied", "fail": "failed", "recover": "applied"},
		"applied claimed": {"recover": "applied"},
		"failed":          {"retry": "queued"},
		"failed claimed":  {"retry": "queued", "recover": "applied"},
		"canceled":        {},
		"queued drift":    {"start": "running"},
		"running drift":   {"complete": "completed", "fail": "failed"},
		"completed drift": {},
		"failed drift":    {},
	}
	for from, allowed := range legal {
		for name, step := range steps {
			before := runIn("r", from)
			after, err := step(before)
			if want, ok := allowed[name]; ok {
				assert.NoError(t, err, "%s from %s", name, from)
				assert.Equal(t, want, after.Status, "%s from %s", name, from)
				continue
			}
			_, typed := errors.AsType[*lifecycle.TransitionError](err)
			assert.True(t, typed, "%s from %s", name, from)
			assert.ErrorIs(t, err, diag.IllegalTransition)
			assert.Equal(t, before, after)
		}
	}
}

func TestSupersession(t *testing.T) {
	// Whether each is canceled by a new full plan, a claim, a claim that cancels
	// only conflicts, closing main, and a move of a.a.
	for description, want := range map[string][5]bool{
		"queued":                    {true, true, false, true, false},
		"planned pipeline":          {true, true, true, true, true},
		"planned topic":             {false, true, true, false, true},
		"queued targeted":           {false, true, false, true, false},
		"planned targeted":          {false, true, true, true, true},
		"planned targeted disjoint": {false, true, false, true, false},
		"running":                   {false, false, false, true, false},
		"running claimed":           {},
		"applied claimed":           {},
		"failed":                    {},
		"canceled":                  {},
		"queued drift":              {},
		"running drift":             {},
	} {
		other, claimed := runIn("other", description), runIn("r", "running claimed targeted")
		assert.Equal(t, want, [5]bool{
			runIn("r", "queued").Supersedes(other),
			lifecycle.Workspace{CancelAll: true}.ClaimCancels(claimed, other),
			lifecycle.Workspace{}.ClaimCancels(claimed, other),
			other.CanceledByClosing("main"),
			other.SpoiledByMove(target.MustParse("c.c"), target.MustParse("a.a[0]")),
		}, description)
		assert.Equal(t, want[0], runIn("r", "queued pipeline").Supersedes(other), description)
		for _, harmless := range []string{"queued targeted", "queued drift", "queued foreign"} {
			assert.False(t, runIn("r", harmless).Supersedes(other), "%s, %s", harmless, description)
		}
	}
}

func TestTriggers(t *testing.T) {
	w := lifecycle.Workspace{Path: "./envs/prod/", TriggerPaths: []string{`modules\net`, "versions.txt"}, DefaultBranch: "trunk"}
	for description, want := range map[string]lifecycle.Reaction{
		"push trunk envs/prod/main.tf":                 lifecycle.StartPlan,
		"push trunk README.md modules/net/deep/a.tf":   lifecycle.StartPlan,
		"push trunk versions.txt":                      lifecycle.StartPlan,
		"push trunk modules":                           lifecycle.StartPlan,
		"push trunk envs/production/main.tf envs/a.tf": lifecycle.Ignore,
		"push trunk":                                       lifecycle.Ignore,
		"push topic envs/prod/main.tf":                     lifecycle.Ignore,
		"pull-request-opened topic envs/prod/main.tf":      lifecycle.StartPlan,
		"pull-request-synchronized topic modules/net/a.tf": lifecycle.StartPlan,
		"pull-request-opened topic README.md":              lifecycle.Ignore,
		"pull-request-opened trunk envs/prod/main.tf":      lifecycle.Ignore,
		"pull-request-labeled topic envs/prod/main.tf":     lifecycle.Ignore,
		"pull-request-closed topic":                        lifecycle.CancelBranch,
		"pull-request-closed trunk":                        lifecycle.Ignore,
	} {
		words := strings.Fields(description)
		assert.Equal(t, want, w.React(lifecycle.Event{Kind: lifecycle.EventKind(words[0]), Branch: words[1], Files: words[2:]}), description)
	}
	assert.Equal(t, lifecycle.StartPlan, w.React(lifecycle.Event{Kind: lifecycle.Push, Branch: "trunk", FilesIncomplete: true}))
	assert.Equal(t, lifecycle.StartPlan, lifecycle.Workspace{}.React(lifecycle.Event{Kind: lifecycle.Push, Branch: "main", Files: []string{"a/b"}}))
}

func TestOnlyDefaultBranchPipelinePlansQueueThemselves(t *testing.T) {
	for description, want := range map[string]bool{"running pipeline": true, "running pipeline topic": false, "running": false} {
		for _, auto := range []bool{false, true} {
			r, err := lifecycle.Workspace{AutoApply: auto}.Plan(runIn("r", description), lifecycle.Outcome{}, true)
			require.NoError(t, err)
			assert.Equal(t, want && auto, r.ApplyQueued, description)
		}
	}
}

func TestFullPlanReservesEverything(t *testing.T) {
	outcome := lifecycle.Outcome{Reservation: target.Reservation{Write: set("a.a")}}
	for description, want := range map[string]bool{"running": true, "running targeted": false} {
		r, err := lifecycle.Workspace{}.Plan(runIn("r", description), outcome, true)
		require.NoError(t, err)
		assert.Equal(t, want, r.Reservation.Write.Contains(target.Address{}))
	}
}

func TestGateSaysAllThatIsMissing(t *testing.T) {
	codes := func(w lifecycle.Workspace, r lifecycle.Run) (codes []diag.Code) {
		for _, d := range w.Gate(r) {
			codes = append(codes, d.Code)
		}
		return codes
	}
	denying := lifecycle.Workspace{RequiredApprovals: 1, Policy: &policy.Policy{Default: policy.Deny}}
	wantsTwo := lifecycle.Workspace{Policy: &policy.Policy{Rules: []policy.Rule{{Name: "two", Effect: policy.RequireApproval, Approvals: 2}}}}
	for _, description := range []string{"planned", "planned pipeline", "planned targeted"} {
		r := runIn("r", description)
		r.Changes.Changes = []plan.Entry{{Object: target.Object{Address: target.MustParse("a.a")}, Effect: plan.Deleted, Action: plan.Delete}}
		assert.Empty(t, codes(lifecycle.Workspace{}, r))

		unsaved := r
		unsaved.HasPlan = false
		assert.Equal(t, []diag.Code{diag.PlanNotStored, diag.PolicyDenied, diag.NeedsApproval}, codes(denying, unsaved))

		for _, name := range []string{"one", " ONE ", "two"} {
			assert.Equal(t, []diag.Code{diag.NeedsApproval}, codes(wantsTwo, r), name)
			var err error
			r, err = r.Approve(name)
			require.NoError(t, err)
		}
		assert.Empty(t, codes(wantsTwo, r))
		_, err := denying.Claim(r)
		assert.ErrorIs(t, err, diag.PolicyDenied)
		_, err = r.Approve(" ")
		assert.ErrorIs(t, err, diag.Usage)
	}
	assert.Equal(t, []diag.Code{diag.IllegalTransition}, codes(lifecycle.Workspace{}, runIn("r", "queued")))
}

func TestDriftSchedule(t *testing.T) {
	w, last := lifecycle.Workspace{DriftInterval: time.Hour}, runIn("r", "completed drift")
	last.Created = time.Unix(1000, 0)
	due := last.Created.Add(time.Hour)
	assert.True(t, w.DriftDue(lifecycle.Run{}, due))
	assert.True(t, w.DriftDue(last, due))
	assert.False(t, w.DriftDue(last, due.Add(-time.Second)))
	assert.False(t, w.DriftDue(runIn("r", "running drift"), due))
	assert.False(t, lifecycle.Workspace{}.DriftDue(last, due))
}

func ExampleWorkspace_Gate() {
	w := lifecycle.Workspace{RequiredApprovals: 1}
	run, _ := w.NewRun("r1", lifecycle.Request{})
	run, _ = run.Start()
	run, _ = w.Plan(run, lifecycle.Outcome{Changes: plan.Summary{FormatVersion: plan.SummaryVersion}}, true)
	for _, missing := range w.Gate(run) {
		fmt.Println(missing.Summary)
	}
	run, _ = run.Approve("reviewer")
	run, err := w.Claim(run)
	fmt.Println(run.Status, err)
	// Output:
	// run r1 has 0 of the 1 approvals that the workspace requires
	// running <nil>
}
