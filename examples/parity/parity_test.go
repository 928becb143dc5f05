package parity_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/target"
)

func read(t *testing.T, name string) *plan.Plan {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	p, err := plan.Parse(data)
	require.NoError(t, err)
	return p
}

func TestNothingIsLeftAfterTheApply(t *testing.T) {
	parity.RequireNoOp(t, read(t, "settled.json"))
}

func TestScopedPlanAgreesInsideItsScope(t *testing.T) {
	scope, err := target.ParseSet("terraform_data.network", "terraform_data.database")
	require.NoError(t, err)
	parity.RequireEqual(t, read(t, "full.json"), read(t, "scoped.json"), scope.Contains)
}

func TestScopedPlanLeavesTheAppStale(t *testing.T) {
	err := parity.Compare(read(t, "full.json"), read(t, "scoped.json"), nil).Err()
	require.ErrorContains(t, err, "terraform_data.app (actions): full: update; scoped: not planned")
}
