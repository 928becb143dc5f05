package runner_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

func TestSpecHoldsNoValueAndAppliesExactly(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, `
			variable "plain" {}
			variable "filed" {}
			variable "exported" {}
			variable "secret" { sensitive = true }
			variable "fleeting" { ephemeral = true }
			variable "renewed" { ephemeral = true }
		`+applyData("a", `input = [var.plain, var.filed, var.exported, var.secret, plantimestamp(), "literal-value"]`, applyRuns("echo ${var.fleeting} ${var.renewed} > fleeting.txt")))
		rig.Write(enginetest.Files{"given.tfvars": `filed = "filed-value"`})
		rig.options.Env = []string{"TF_VAR_exported=exported-value", "TF_VAR_renewed=expired"}
		request := applyTo("terraform_data.a")
		request.Vars = []runner.Var{
			{Name: "plain", Value: "plain-value"}, {File: "given.tfvars"}, {Name: "secret", Value: "secret-value"}, {Name: "fleeting", Value: "fleeting-value"},
		}
		var text bytes.Buffer
		_, err := rig.save(request).WriteTo(&text)
		require.NoError(t, err)
		assert.NotContains(t, text.String(), "-value")
		spec, err := closure.ReadSpec(&text)
		require.NoError(t, err)

		rig.options.Env = []string{"TF_VAR_exported=another", "TF_VAR_renewed=fresh", "TF_VAR_fleeting=fleeting-value"}
		edited := *spec
		edited.Write = applyTo("terraform_data.a", "terraform_data.b").Targets
		_, err = rig.runner().ApplySpec(t.Context(), &edited, applyConfirmed)
		require.ErrorIs(t, err, diag.InvalidSpec)
		_, err = rig.runner().ApplySpec(t.Context(), spec, runner.ApplyOptions{})
		require.ErrorIs(t, err, diag.NotConfirmed)
		require.NoFileExists(t, rig.Path("terraform.tfstate"))

		result, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Applied, result.Run.Status)
		for _, value := range []string{"plain-value", "filed-value", "exported-value", "secret-value", result.Plan.Timestamp()} {
			assert.Contains(t, string(rig.Read("terraform.tfstate")), value)
		}
		assert.Equal(t, "fleeting-value fresh\n", string(rig.Read("fleeting.txt")))
		assert.NotContains(t, string(rig.Read("terraform.tfstate")), "fleeting-value")

		_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		assert.ErrorIs(t, err, diag.StaleSpec, "a spec applies once")
	})
}

const applyStaleVariables = `
variable "used" {}
variable "unused" {}
variable "optional" { default = ["a"] }
`

func applyStaleRig(t *testing.T, engine string) (*applyRig, *closure.Spec) {
	base := applyStaleVariables + applyData("read") + applyData("other", "input = [var.unused, var.optional]")
	rig := applyRigOn(t, enginetest.Applied(t, engine, enginetest.Files{
		"main.tf": base, "terraform.tfvars": "used = 1\nunused = 1\n", "note.txt": "one", "name.tf": `resource "random_pet" "name" {}`,
	}))
	rig.configure(base + applyData("a", `input = [terraform_data.read.id, random_pet.name.id, var.used, file("note.txt")]`))
	return rig, rig.save(applyTo("terraform_data.a"))
}

func (rig *applyRig) edit(name, from, to string) (undo func()) {
	before := string(rig.Read(name))
	require.Contains(rig.t, before, from)
	rig.Write(enginetest.Files{name: strings.ReplaceAll(before, from, to)})
	return func() { rig.Write(enginetest.Files{name: before}) }
}

func TestSpecIsStaleWhenWhatItReadHasMoved(t *testing.T) {
	t.Parallel()
	rig, spec := applyStaleRig(t, "terraform")
	refused := func(says string) {
		t.Helper()
		result, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.ErrorIs(t, err, diag.StaleSpec)
		assert.ErrorContains(t, err, says)
		assert.False(t, result.Run.Claimed)
	}
	for _, edit := range []struct{ file, from, to, says string }{
		{"main.tf", `"read" {`, `"read" {` + "\ninput = 1", "configuration"},
		{"terraform.tfvars", "used = 1\nun", "used = 2\nun", "variable file"},
		{"note.txt", "one", "two", "a file that it read"},
		{".terraform.lock.hcl", `version = "`, `version = "1`, "provider"},
		{".terraform.lock.hcl", `"h1:`, `"h1:x`, ".terraform.lock.hcl"},
		{"terraform.tfstate", `"lineage": "`, `"lineage": "x`, "lineage"},
	} {
		undo := rig.edit(edit.file, edit.from, edit.to)
		refused(edit.says)
		undo()
	}

	// The same engine, which tells another version.
	upgraded := filepath.Join(t.TempDir(), "terraform")
	script := "#!/bin/sh\n[ \"$1\" = version ] && exec echo '{\"terraform_version\":\"1.99.0\"}'\nexec terraform \"$@\"\n"
	require.NoError(t, os.WriteFile(upgraded, []byte(script), 0o755))
	for _, engine := range []string{upgraded, enginetest.Need(t, "tofu")} {
		rig.options.Engine = engine
		refused("it was made by terraform")
	}
	rig.options.Engine = "terraform"

	_, err := rig.runner().ApplySpec(t.Context(), spec, runner.ApplyOptions{DryRun: true})
	require.NoError(t, err, "all is as it was")
	rig.Run("apply", "-auto-approve", "-target=terraform_data.read", "-replace=terraform_data.read")
	refused("terraform_data.read")
}

func TestSpecOutlivesChangesElsewhere(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig, spec := applyStaleRig(t, engine)
		rig.edit("main.tf", `"a" {`, "\"a\" { # a comment\n")
		rig.edit("main.tf", "[var.unused,", "[2, var.unused,")
		rig.edit("terraform.tfvars", "unused = 1", "unused = 2\noptional = [\"b\"]")
		rig.Write(enginetest.Files{"more.tf": applyData("new") + "variable \"later\" {}", "later.auto.tfvars": "later = 1"})
		rig.apply(applyTo("terraform_data.new"))
		rig.Run("apply", "-auto-approve", "-target=terraform_data.other")

		_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.NoError(t, err)
		rig.settled()
	})
}

func TestEngineMessagesHoldNoSecret(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", `
		variable "secret" { sensitive = true }
		variable "fleeting" { ephemeral = true }
	`+applyData("a", "input = var.secret", applyRuns("echo ${nonsensitive(var.secret)}"), applyRuns("echo ${var.secret} ${var.fleeting}; exit 1")))
	rig.Write(enginetest.Files{"terraform.tfvars": `secret = "hunter2-filed"`})
	var said strings.Builder
	rig.options.Progress = func(event runner.Event) { said.WriteString(event.Message + "\n") }
	r, err := runner.New(t.Context(), rig.options)
	require.NoError(t, err)
	request := applyTo("terraform_data.a")
	request.Vars = []runner.Var{{Name: "fleeting", Value: "hunter2-given"}}
	result, err := r.Apply(t.Context(), request, applyConfirmed)
	require.ErrorIs(t, err, diag.ApplyIncomplete)
	log, logErr := rig.ledger.Log(t.Context(), result.Run.ID, 0)
	require.NoError(t, logErr)
	assert.Contains(t, string(log), "local-exec")
	assert.NotContains(t, err.Error()+said.String()+string(log)+result.Run.Reason, "hunter2")

	rig.configure(`
		variable "secret" {}
		variable "fleeting" { sensitive = true }
	` + applyData("a", "input = tonumber(nonsensitive(var.fleeting))"))
	_, err = r.Plan(t.Context(), request)
	require.ErrorIs(t, err, diag.EngineError)
	assert.NotContains(t, err.Error(), "hunter2-given")
}

func TestPlansForTwoEntriesOfOneFileBothApply(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigOn(t, enginetest.Applied(t, engine, enginetest.Files{
			"main.tf": `variable "stage" { default = "test" }
			` + applyData("tenant", `for_each = yamldecode(file("tenants.yaml"))`, `input = [each.value, var.stage, path.cwd]`),
			"tenants.yaml": "{a: 1, b: 1}",
		}))
		save := func(tenants, key string) *closure.Spec {
			rig.Write(enginetest.Files{"tenants.yaml": tenants})
			return rig.save(applyTo(`terraform_data.tenant["` + key + `"]`))
		}
		rig.options.Env = []string{"TF_VAR_stage=live"}
		first, second := save("{a: 2, b: 1}", "a"), save("{a: 1, b: 2}", "b")
		_, err := rig.runner().ApplySpec(t.Context(), first, applyConfirmed)
		require.ErrorIs(t, err, diag.StaleSpec, "its own entry differs")

		rig.Write(enginetest.Files{"tenants.yaml": "{a: 2, b: 2}"})
		rig.options.Env = nil
		for _, spec := range []*closure.Spec{first, second} {
			_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
			require.NoError(t, err)
		}
		rig.settled("-var=stage=live")
	})
}
