package runner_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// ledgerHolds looks for a text in a run's request and plan.
func (rig *applyRig) ledgerHolds(id lifecycle.ID, secret string) bool {
	request, err := rig.ledger.Private(rig.t.Context(), id)
	require.NoError(rig.t, err)
	var stored []byte
	if packed, err := rig.ledger.StoredPlan(rig.t.Context(), id); err == nil {
		unpacked, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(rig.t, err)
		stored, err = io.ReadAll(unpacked)
		require.NoError(rig.t, err)
	}
	return bytes.Contains(append(stored, request...), []byte(secret))
}

func TestAnEphemeralValueIsAskedForAgain(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, `
			variable "region" {}
			variable "token" { ephemeral = true }
			variable "key" { ephemeral = true }
			variable "pin" { ephemeral = true }
			`+applyData("a", "input = var.region", applyRuns("echo ${var.token} ${var.key} ${var.pin} >used")))
		rig.Write(enginetest.Files{"a.auto.tfvars": "region = <<X\neu\nX\nkey = \"key-1\"", "b.tfvars.json": `{"pin": "pin-1", "region": "us"}`})
		request := applyTo("terraform_data.a")
		request.Vars = []runner.Var{{File: "b.tfvars.json"}, {Name: "token", Value: "token-1"}}
		spec := rig.save(request)
		for _, secret := range []string{"token-1", "key-1", "pin-1"} {
			assert.False(t, rig.ledgerHolds(lifecycle.ID(spec.Run), secret), secret)
		}

		options := applyConfirmed
		_, err := rig.runner().ApplySpec(t.Context(), spec, options)
		require.ErrorContains(t, err, "the variable token is ephemeral")
		options.Vars = []runner.Var{{Name: "token", Value: "token-2"}, {Name: "region", Value: "ap"}}
		_, err = rig.runner().ApplySpec(t.Context(), spec, options)
		require.ErrorContains(t, err, "region cannot be given")

		rig.Write(enginetest.Files{"b.tfvars.json": `{"pin": "pin-2", "region": "us"}`})
		options.Vars = options.Vars[:1]
		_, err = rig.runner().ApplySpec(t.Context(), spec, options)
		require.NoError(t, err)
		assert.Equal(t, "token-2 key-1 pin-2\n", string(rig.Read("used")))
	})
}

func TestAPlanThatCannotBeAppliedIsErased(t *testing.T) {
	rig := applyRigFor(t, "terraform", `variable "name" {}`+"\n"+applyData("a", "input = var.name"))
	request := applyTo("terraform_data.a")
	request.Vars = []runner.Var{{Name: "name", Value: "unmarked-secret"}}
	overtaken, applied := rig.save(request), rig.save(request)
	require.True(t, rig.ledgerHolds(lifecycle.ID(overtaken.Run), "unmarked-secret"))

	_, err := rig.runner().ApplySpec(t.Context(), applied, applyConfirmed)
	require.NoError(t, err)
	assert.False(t, rig.ledgerHolds(lifecycle.ID(applied.Run), "unmarked-secret"))
	assert.False(t, rig.ledgerHolds(lifecycle.ID(overtaken.Run), "unmarked-secret"))
	_, err = rig.runner().ApplySpec(t.Context(), overtaken, applyConfirmed)
	assert.ErrorIs(t, err, diag.StaleSpec)
}

func TestAnUndeclaredValueIsNotStored(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, `variable "name" {}`+"\n"+applyData("a", "input = var.name"))
		rig.Write(enginetest.Files{"all.auto.tfvars": "name = \"a\"\nothers = \"hush\"", "all.tfvars.json": `{"more": "hush"}`})
		request := applyTo("terraform_data.a")
		request.Vars = []runner.Var{{Name: "mistyped", Value: "hush"}}
		failed, err := rig.runner().Plan(t.Context(), request)
		require.Error(t, err)
		assert.False(t, rig.ledgerHolds(failed.Run.ID, "hush"))

		request.Vars = []runner.Var{{File: "all.tfvars.json"}}
		spec := rig.save(request)
		assert.False(t, rig.ledgerHolds(lifecycle.ID(spec.Run), "hush"))
		_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.NoError(t, err)
		rig.settled()
	})
}
