package runner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestSpecIsStaleWhenAnOutputThatItReadsHasChanged(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		upstream := enginetest.New(t, engine, nil)
		publish := func(read, other string) {
			upstream.Write(enginetest.Files{"main.tf": fmt.Sprintf("output \"read\" { value = %q }\noutput \"other\" { value = %q }", read, other)})
			upstream.Run("apply", "-auto-approve")
		}
		publish("first-value", "1")
		rig := applyRigFor(t, engine, `
			variable "path" {}
			data "terraform_remote_state" "up" {
			  for_each = toset(["a"])
			  backend  = "local"
			  config   = { path = var.path }
			}
			locals { up = data.terraform_remote_state.up["a"].outputs }
		`+applyData("a", "input = local.up.read")+applyData("b", "input = local.up.other"))
		request := applyTo("terraform_data.a")
		request.Vars = []runner.Var{{Name: "path", Value: upstream.Path("terraform.tfstate")}}
		refused := func(spec *closure.Spec) {
			t.Helper()
			_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
			require.ErrorIs(t, err, diag.StaleSpec)
			assert.ErrorContains(t, err, "the output read has changed")
			assert.NotContains(t, err.Error(), "-value")
		}

		spec := rig.save(request)
		publish("second-value", "2")
		refused(spec)
		publish("first-value", "2")
		_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.NoError(t, err, "it does not read the other output")

		withoutChanges := rig.save(request)
		publish("second-value", "2")
		refused(withoutChanges)
	})
}
