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
	"github.com/tfclosure/tfclosure/target"
)

func TestAnApplyWithoutChangesRecordsNewDependencies(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigAfter(t, engine, applyData("a")+applyData("b"), applyData("a")+applyData("b", "depends_on = [terraform_data.a]"))
		_, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.b"), runner.ApplyOptions{})
		require.NoError(t, err)
		require.Empty(t, rig.object("terraform_data.b").Dependencies(), "nothing is written unconfirmed")

		assert.True(t, rig.apply(applyTo("terraform_data.b")).Committed)
		assert.Equal(t, []string{"terraform_data.a"}, applyNames(rig.object("terraform_data.b").Dependencies()))
		assert.False(t, rig.apply(applyTo("terraform_data.b")).Committed, "there is nothing new to record")
	})
}

const sharedOutput = `
resource "terraform_data" "svc" { for_each = toset(["a", "b"]) }
output "ids" { value = join(" ", [for s in terraform_data.svc : s.id]) }`

func replacing(address string) runner.Request {
	request := applyTo(address)
	request.Replace = request.Targets
	return request
}

func TestAnOutputIsRecomputedAfterPlansThatOverlap(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigAfter(t, engine, sharedOutput, sharedOutput)
		specs := []*closure.Spec{rig.save(replacing(`terraform_data.svc["a"]`)), rig.save(replacing(`terraform_data.svc["b"]`))}
		for _, spec := range specs {
			result, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
			require.NoError(t, err)
			assert.NotContains(t, fmt.Sprint(result.Diagnostics), "stale")
		}
		rig.settled()
	})
}

func TestARecoveryNamesTheOutputsThatItCannotRecompute(t *testing.T) {
	t.Parallel()
	rig := applyRigAfter(t, "terraform", sharedOutput, sharedOutput)
	rig.keepResult(replacing(`terraform_data.svc["a"]`))
	rig.apply(replacing(`terraform_data.svc["b"]`))
	warning := rig.recover(runner.RecoverOptions{}).Diagnostics[0]
	assert.Equal(t, diag.StaleOutputs, warning.Code)
	assert.Contains(t, warning.Summary, "output.ids")
}

func TestARecoveryNamesTheOutputsOfAProcessThatEndedAfterItsCommit(t *testing.T) {
	t.Parallel()
	rig := applyRigAfter(t, "terraform", sharedOutput, sharedOutput)
	kept := rig.keepResult(replacing(`terraform_data.svc["a"]`))
	rig.apply(replacing(`terraform_data.svc["b"]`))
	rig.touch(".tfclosure/applies/" + string(kept) + "/committed")
	assert.Contains(t, fmt.Sprint(rig.recover(runner.RecoverOptions{}).Diagnostics), "output.ids")
}

func TestASavedPlanNamesTheOutputsThatItLeavesBehind(t *testing.T) {
	t.Parallel()
	config := applyData("a") + applyData("b") + `output "both" { value = [terraform_data.a.id, terraform_data.b.id] }`
	rig := applyRigAfter(t, "terraform", config, config)
	result, err := rig.runner().ApplySpec(t.Context(), rig.save(replacing("terraform_data.a")), applyConfirmed)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(result.Diagnostics), "output.both")
}

func TestOpenTofuReadsWhatIsWrittenForAProviderWithKeys(t *testing.T) {
	t.Parallel()
	const providers = `
provider "time" {}
provider "time" {
  alias    = "region"
  for_each = toset(["eu", "us", "ap", "other"])
}
resource "time_static" "plain" { for_each = { a = 1, b = 1 } }
`
	rig := applyRigFor(t, "tofu", providers+`resource "time_static" "r" { for_each = { eu = 1, us = 1 } }`)
	rig.Run("init")
	rig.Run("apply", "-auto-approve")
	rig.configure(providers + "resource \"time_static\" \"r\" {\nfor_each = { eu = 1, us = 1, ap = 1 }\nprovider = time.region[each.key]\n}")
	rig.apply(applyTo(`time_static.r["ap"]`))
	rig.Run("state", "list")

	for _, move := range [][2]string{{`time_static.plain["a"]`, `time_static.r["other"]`}, {`time_static.r["ap"]`, `time_static.plain["c"]`}} {
		_, err := rig.runner().Move(t.Context(), target.MustParse(move[0]), target.MustParse(move[1]), runner.MoveOptions{})
		require.NoError(t, err)
		assert.Contains(t, string(rig.Run("state", "list")), move[1])
	}
	assert.Empty(t, rig.object(`time_static.plain["c"]`).Provider().Alias)
	assert.Equal(t, "region", rig.object(`time_static.r["other"]`).Provider().Alias)
}
