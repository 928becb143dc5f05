package closure_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func TestAFullPlanProvesWhatIsApplied(t *testing.T) {
	w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": `
		variable "sizes" {
		  type    = map(number)
		  default = { a = 1, b = 1 }
		}
		resource "terraform_data" "db" {
		  for_each = var.sizes
		  input    = each.value
		}`})
	config, err := tfconfig.Load(os.DirFS(w.Dir), ".", nil)
	require.NoError(t, err)
	latest, err := state.Parse(w.Read("terraform.tfstate"))
	require.NoError(t, err)
	pending := func(vars map[string]string, proofs ...[]byte) *closure.Scope {
		scope, err := closure.Compute(t.Context(), closure.Request{
			Config: config.Graph(), State: latest, Values: config.Values(tfconfig.Inputs{Vars: vars}),
			Pending: &closure.Evidence{Engine: "terraform 1.15.5", Proofs: proofs},
		})
		require.NoError(t, err)
		return scope
	}

	cold := pending(nil)
	assert.Equal(t, "terraform_data.db", cold.Write().String())
	assert.Equal(t, closure.Unchecked, cold.Why(target.MustParse("terraform_data.db")).Cause)
	full, err := plan.Parse(w.PlanJSON())
	require.NoError(t, err)
	proofs, err := cold.Prove(full)
	require.NoError(t, err)
	assert.Zero(t, pending(nil, proofs).Write().Len())
	assert.Equal(t, `terraform_data.db["b"]`, pending(map[string]string{"sizes": `{ a = 1, b = 2 }`}, proofs).Write().String())
}
