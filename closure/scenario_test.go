package closure_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/scenario"
	"github.com/tfclosure/tfclosure/target"
)

// The scenarios' recorded plans say what a closure must hold before any engine has run.
func TestScenariosWithoutAnEngine(t *testing.T) {
	for _, s := range scenario.Load(t, "../testdata/scenarios") {
		if s.Changed { // it has no selectors
			continue
		}
		for _, engine := range s.Engines {
			t.Run(s.Name+"/"+engine, func(t *testing.T) { checkScenario(t, s, engine) })
		}
	}
}

func computeScenario(t *testing.T, s scenario.Scenario, engine string) (*closure.Scope, error) {
	config, err := s.Graph(engine, s.After)
	if errors.Is(err, diag.NotInitialized) {
		t.Skip("only init can resolve the source of a module here")
	} else if err != nil {
		return nil, err
	}
	return closure.Compute(t.Context(), closure.Request{
		Config: config, State: s.InferredState(t, engine),
		Targets: selectorSet(t, s.Targets), Excludes: selectorSet(t, s.Excludes),
		Options: closure.Options{Destroy: s.Destroy, Replace: selectorSet(t, s.Replace)},
	})
}

func selectorSet(t *testing.T, texts []string) target.Set {
	set, err := target.ParseSet(texts...)
	require.NoError(t, err)
	return set
}

func checkScenario(t *testing.T, s scenario.Scenario, engine string) {
	expected := s.Expected[engine]
	scope, err := computeScenario(t, s, engine)
	// The engines' other errors show only in a plan.
	switch {
	case strings.HasPrefix(expected.FullError, "Cycle"):
		require.ErrorIs(t, err, diag.Cycle)
		return
	case strings.HasPrefix(expected.FullError, "Reference to undeclared"):
		require.ErrorIs(t, err, diag.UndeclaredReference)
		return
	case err != nil && s.MustRefuse(engine):
		assert.NotEqual(t, diag.Failed, diag.From(err)[0].Code)
		return
	}
	require.NoError(t, err)

	held := scope.Write().Union(scope.Read())
	targets := selectorSet(t, s.Targets)
	for name, action := range expected.Targeted {
		// Terraform also deletes the deposed objects of dependents, which lie outside any closure.
		if strings.HasSuffix(name, " (deposed)") || action == "open" || action == "no-op" {
			continue
		}
		address := target.MustParse(name)
		// It also deletes a target's object in a module instance from before count was added. The plan shows that, and widens.
		isFormerTarget := action == "delete" && !targets.Contains(address) &&
			slices.ContainsFunc(slices.Collect(targets.All()), func(a target.Address) bool { return a.Unkeyed() == address })
		assert.True(t, held.Contains(address) || isFormerTarget, "the engine plans %s, and the scope lacks it", name)
	}
	for name := range expected.InFull().Changes {
		if address := target.MustParse(strings.TrimSuffix(name, " (deposed)")); targets.Contains(address) {
			assert.True(t, scope.Covers(address), "%s is targeted, and cannot be written", name)
		}
	}
	for name, previous := range expected.Moved {
		assert.True(t, scope.Covers(target.MustParse(name)) && scope.Covers(target.MustParse(previous)), "the move of %s is not covered", name)
	}
	for name, action := range expected.TargetedOutputs {
		if action != "no-op" {
			assert.Contains(t, slices.Collect(scope.Outputs()), name)
		}
	}
	for address := range selectorSet(t, s.Excludes).All() {
		assert.False(t, scope.Covers(address), "excluded %s can be written", address)
	}
	for address := range held.All() {
		assert.False(t, s.Untouchable().Contains(address), "unrelated %s is in the scope", address)
		assert.NotEmpty(t, scope.Why(address).Cause, "%s has no reason", address)
	}
}
