package runner_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func runnerFor(t testing.TB, w *enginetest.Workspace) *runner.Runner {
	t.Helper()
	l, closer, err := ledgerdb.Open(t.Context(), w.Path("../../ledger.db"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = closer.Close() })
	r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: w.Engine, Ledger: l})
	require.NoError(t, err)
	return r
}

func setOf(t testing.TB, texts ...string) target.Set {
	t.Helper()
	set, err := target.ParseSet(texts...)
	require.NoError(t, err)
	return set
}

func requestFor(t testing.TB, s scenario.Scenario) runner.Request {
	request := runner.Request{Targets: setOf(t, s.Targets...), Excludes: setOf(t, s.Excludes...)}
	if s.Changed {
		request.ChangedSince = "HEAD"
	}
	request.Replace, request.Destroy = setOf(t, s.Replace...), s.Destroy
	for name, value := range s.Vars {
		request.Vars = append(request.Vars, runner.Var{Name: name, Value: value})
	}
	return request
}

func stateAt(t testing.TB, path string) *state.State {
	t.Helper()
	data, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return nil
	}
	require.NoError(t, err)
	s, err := state.Parse(data)
	require.NoError(t, err)
	return s
}

func fullPlan(t testing.TB, w *enginetest.Workspace, options ...string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse(w.PlanJSON(options...))
	require.NoError(t, err)
	return p
}

func TestScenarios(t *testing.T) {
	standIn := buildStandIn(t)
	for i, s := range scenario.Load(t, "../../testdata/scenarios") {
		for _, engine := range s.Engines {
			t.Run(s.Name+"/"+engine, func(t *testing.T) {
				t.Parallel()
				if engine == s.Engines[i%len(s.Engines)] { // the engines take turns behind the stand-in
					runScenario(t, s, engine, standIn)
				} else {
					runScenario(t, s, engine, "")
				}
			})
		}
	}
}

func runScenario(t *testing.T, s scenario.Scenario, engine, standIn string) {
	w, expected, request := s.Prepare(t, engine), s.Expected[engine], requestFor(t, s)
	r := runnerFor(t, w)
	if len(s.Before) > 0 && expected.FullError == "" && !s.Destroy && len(s.Vars)+len(s.Replace) == 0 {
		changed, err := r.Plan(t.Context(), runner.Request{ChangedSince: "HEAD"})
		require.NoError(t, err)
		assert.False(t, changed.Scope.Covers(target.Address{}), "--changed fell back to a full plan")
		for change := range changed.Plan.Mutations() {
			assert.True(t, changed.Scope.Covers(change.Address()), "--changed does not reserve %s", change)
		}
		assert.Equal(t, expected.InFull(), scenario.Observe(changed.Plan), "--changed")
	}

	// Without a provider there is no relay, and so nothing to compare.
	if _, err := os.Stat(w.Path(".terraform.lock.hcl")); err == nil || os.Getenv("TFCLOSURE_TEST_RELAY") == "all" {
		assertRelayChangesNothing(t, w, nil, request)
	}

	var textPlan string
	if !s.MustRefuse(engine) {
		textPlan = enginesText(w, s)
	}

	var shown *plan.Plan
	if standIn != "" && !s.MustRefuse(engine) {
		shown = standInsPlan(t, standIn, w, s)
	}

	before := stateAt(t, w.Path(s.StatePath()))
	result, err := r.Apply(t.Context(), request, runner.ApplyOptions{Confirm: true})
	if s.MustRefuse(engine) {
		if err != nil || !s.MaySucceed {
			require.Error(t, err)
			assert.NotEqual(t, diag.Failed, diag.From(err)[0].Code)
			assert.False(t, result.Run.Claimed)
		}
		return
	}
	require.NoError(t, err)
	s.Judge(t, engine, result.Scope, result.Plan)
	assertReportShowsAll(t, textPlan, result.Plan)
	if shown != nil {
		assert.Equal(t, scenario.Observe(result.Plan), scenario.Observe(shown), "the stand-in")
	}

	after := stateAt(t, w.Path(s.StatePath()))
	if before != nil && !result.Plan.IsNoOp() {
		assert.Equal(t, before.Lineage(), after.Lineage())
		assert.Greater(t, after.Serial(), before.Serial())
	}
	for _, change := range state.Diff(before, after) {
		assert.True(t, result.Scope.Covers(change.Object.Address), "%s changed outside the scope", change.Object)
	}
	applied := scenario.Observe(result.Plan)
	if s.Destroy {
		for name := range applied.Changes {
			assert.Empty(t, slices.Collect(after.Objects(target.MustParse(name))), "%s survived", name)
		}
		return
	}
	var options []string
	for name, value := range s.Vars {
		options = append(options, "-var="+name+"="+value)
	}
	if expected.FullError != "" { // it may fail still, so ask only about what was applied
		for address := range result.Scope.Write().All() {
			options = append(options, "-target="+address.String())
		}
	}
	if !result.Plan.IsNoOp() {
		left := scenario.Observe(fullPlan(t, w, options...))
		for name := range applied.Changes {
			assert.NotContains(t, left.Changes, name, "a later plan still changes it")
		}
	}
}
