package estate_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/estate"
	"github.com/tfclosure/tfclosure/plan"
)

func TestOnlyTheRaisedReleaseIsPending(t *testing.T) {
	for shape, changes := range map[estate.Shape]int{estate.TenantResources: 3, estate.TenantCounts: 3, estate.TenantModules: 18} {
		w := enginetest.New(t, "tofu", nil)
		_, err := estate.Write(w.Dir, shape, 0)
		require.NoError(t, err)
		require.NoError(t, estate.RaiseRelease(w.Dir))
		w.Run("get")
		full, err := plan.Parse(w.PlanJSON())
		require.NoError(t, err)
		assert.Len(t, slices.Collect(full.Mutations()), changes, shape)
	}
}
