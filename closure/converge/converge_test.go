package converge_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/converge"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func files(t *testing.T, w *enginetest.Workspace) (names []string) {
	entries, err := os.ReadDir(w.Dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAModuleThatSettlesLeavesNothingBehind(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		w := enginetest.New(t, engine, enginetest.Files{"main.tf": `
variable "size" {}
resource "terraform_data" "a" { count = var.size }
resource "terraform_data" "b" {
  input = terraform_data.a[0].id
  provisioner "local-exec" {
    when    = destroy
    command = "touch destroyed"
  }
}`})
		converge.Require(t, w.Dir, converge.Options{Engine: engine, Vars: []runner.Var{{Name: "size", Value: "2"}}})
		assert.Equal(t, []string{"destroyed", "main.tf"}, files(t, w))
	})
}

func TestAPerpetualDiffIsNamed(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": `resource "terraform_data" "a" { input = timestamp() }`})
	err := converge.Check(t.Context(), w.Dir, converge.Options{Engine: w.Engine})
	require.ErrorIs(t, err, diag.PlanNotNoOp)
	assert.Regexp(t, `input: .* \(likely cause: always-unknown\)`, err.Error())
	assert.Equal(t, []string{"main.tf"}, files(t, w))
}

func TestAStateThatHasObjectsIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := enginetest.Applied(t, "terraform", enginetest.Files{"main.tf": `resource "terraform_data" "a" {}`})
	before := w.Read("terraform.tfstate")
	require.ErrorContains(t, converge.Check(t.Context(), w.Dir, converge.Options{Engine: w.Engine}), "already has 1 objects")
	assert.Equal(t, before, w.Read("terraform.tfstate"))
}

func TestWhatWouldProveNothingIsRefused(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": `resource "terraform_data" "a" { count = 0 }`})
	options := converge.Options{Engine: w.Engine}
	require.ErrorContains(t, converge.Check(t.Context(), w.Dir, options), "nothing to check")

	held, err := filelock.TryOpen(w.Path(".tfclosure-converge.lock"))
	require.NoError(t, err)
	defer held.Close()
	require.ErrorContains(t, converge.Check(t.Context(), w.Dir, options), "another check is running")

	options.Vars = []runner.Var{{File: "-"}}
	require.ErrorContains(t, converge.Check(t.Context(), w.Dir, options), "not a regular file")
}

func TestAFailedDestroyKeepsTheState(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t, "terraform", enginetest.Files{"main.tf": "resource \"terraform_data\" \"a\" {\nlifecycle { prevent_destroy = true }\n}"})
	require.ErrorIs(t, converge.Check(t.Context(), w.Dir, converge.Options{Engine: w.Engine}), diag.ApplyIncomplete)
	assert.Contains(t, string(w.Read("terraform.tfstate")), "terraform_data")
}

func ExampleCheck() {
	err := converge.Check(context.Background(), "examples/complete", converge.Options{
		Vars: []runner.Var{{Name: "name", Value: "test"}},
	})
	if err != nil {
		fmt.Println(err)
	}
}
