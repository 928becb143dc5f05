package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const chain = `
variable "size" { default = 1 }
resource "terraform_data" "a" { input = var.size }
resource "terraform_data" "b" {
  input = terraform_data.a.id
  provisioner "local-exec" { command = "test ! -e broken" }
}
resource "terraform_data" "c" {}
`

func TestDryRunPrintsACommandToPaste(t *testing.T) {
	u := newOperator(t, `
		variable "note" {}
		variable "password" { sensitive = true }
		resource "terraform_data" "a" {
		  for_each = toset(["it's", "$(touch pwned) *", "a \"b\" \\ é; !x", "two\nlines", "unselected"])
		  input    = [var.note, var.password]
		}`)
	keys := []string{`terraform_data.a["$(touch pwned) *"]`, `terraform_data.a["a \"b\" \\ é; !x"]`, `terraform_data.a["it's"]`, `terraform_data.a["two\nlines"]`}
	u.stdin = keys[2] + "\n" + keys[3]
	args := []string{"apply", "--target", keys[0], "--target", keys[1], "--target-file", "-", "--var", "note=it's `x` $HOME", "--var", "password=hunter2"}

	refused := u.json(exitError, args...)
	assert.Equal(t, []diag.Code{diag.NotConfirmed}, refused.codes(diag.Error))
	assert.Equal(t, keys, refused.Reservation.Write)
	shown := u.text(exitDone, append(args, "--dry-run", "--confirm-scope")...)
	assert.Regexp(t, `\n  tfclosure apply .* --run \w+ --confirm-scope\n`, shown)
	assert.NotContains(t, shown+refused.Command, "hunter2")

	// A plan that is not saved can only be made again, and then waits for a confirmation.
	markdown, _ := u.call(exitDone, append([]string{"plan", "--markdown"}, args[1:]...)...)
	_, again, _ := strings.Cut(markdown, "```sh\n")
	again, _, _ = strings.Cut(again, "\n```")
	assert.NotContains(t, markdown, "hunter2")
	require.Error(t, u.shell(again+" --dry-run").Run(), "the secret must come from the environment")
	replanned, _ := u.shell("TF_VAR_password=hunter2; " + again + " --json").Output()
	assert.Equal(t, keys, decode(t, string(replanned)).Reservation.Write)
	require.NoFileExists(t, u.Path("terraform.tfstate"))

	out, err := u.shell(refused.Command).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "follow it with a full plan")
	assert.NotContains(t, string(out), "hunter2")
	assert.Equal(t, keys, u.json(exitDone, "state", "list").Inventory)
	assert.Contains(t, string(u.Read("terraform.tfstate")), "it's `x` $HOME")
	assert.NoFileExists(t, u.Path("pwned"))

	assert.Contains(t, u.text(exitDone, args...), "There is nothing to apply.")
}

func TestSpecAndTheGate(t *testing.T) {
	u := newOperator(t, chain)
	id := string(u.json(exitChanges, "plan", "--target", "terraform_data.b", "--out", "spec.json", "--detailed-exitcode").Run.ID)
	home, err := os.Stat(u.Path(".tfclosure"))
	require.NoError(t, err)
	assert.Zero(t, home.Mode().Perm()&0o077)
	assert.Equal(t, "*\n", string(u.Read(".tfclosure/.gitignore")))

	assert.Equal(t, []diag.Code{diag.Usage}, u.json(exitError, "apply", "spec.json", "--var", "size=2").codes(diag.Error))
	u.stdin = string(u.Read("spec.json"))
	assert.Contains(t, u.json(exitDone, "apply", "-", "--dry-run").Command, "--run "+id)
	u.Write(enginetest.Files{"policy.hcl": "version = 1\ndefault = \"deny\"\n"})
	assert.Contains(t, u.json(exitDenied, "apply", "spec.json", "--confirm-scope", "--policy", "policy.hcl").codes(diag.Error), diag.PolicyDenied)

	u.json(exitDone, "runs", "approve", id, "--as", "one")
	u.json(exitDone, "runs", "approve", id, "--as", "ONE")
	waiting := u.json(exitDenied, "apply", "spec.json", "--confirm-scope", "--approvals", "2")
	assert.Equal(t, []diag.Code{diag.NeedsApproval}, waiting.codes(diag.Error))
	assert.Len(t, u.json(exitDone, "runs", "approve", id).Run.Approvers, 2)
	out, err := u.shell(waiting.Command).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, []diag.Code{diag.StaleSpec}, u.json(exitError, "apply", "spec.json", "--confirm-scope").codes(diag.Error))

	id = string(u.json(exitDone, "plan", "--target", "terraform_data.c", "--out", "spec.json").Run.ID)
	assert.Equal(t, lifecycle.Canceled, u.json(exitDone, "runs", "cancel", id).Run.Status)
	assert.Equal(t, []diag.Code{diag.IllegalTransition}, u.json(exitError, "apply", "spec.json", "--confirm-scope").codes(diag.Error))
	assert.Equal(t, []string{"terraform_data.a", "terraform_data.b"}, u.json(exitDone, "state", "list").Inventory)
}

func TestRunsOfAFailedApply(t *testing.T) {
	u := newOperator(t, chain)
	u.Write(enginetest.Files{"broken": ""})
	failed := u.json(exitError, "apply", "--target", "terraform_data.b", "--var", "size=7", "--confirm-scope")
	assert.True(t, failed.Committed)
	assert.Equal(t, "[{terraform_data.b}]", fmt.Sprint(failed.Remaining))
	id := string(failed.Run.ID)
	assert.Contains(t, u.text(exitDone, "runs", "list", "--status", "failed"), id)
	assert.Contains(t, u.json(exitDone, "runs", "show", id).Log, "terraform_data.a: Creation complete")

	require.NoError(t, os.Remove(u.Path("broken")))
	retried := u.json(exitDone, "runs", "retry", id)
	assert.Equal(t, "[{terraform_data.b [delete create]}]", fmt.Sprint(retried.Changes), "it has the same targets and variables")
	u.json(exitError, "runs", "retry", id)
	assert.True(t, u.json(exitDone, "apply", "--run", string(retried.Run.ID), "--confirm-scope").Committed)

	assert.Contains(t, u.text(exitDone, "state", "mv", "terraform_data.b", "module.m.terraform_data.b"), "Moved")
	assert.Equal(t, "module.m.terraform_data.b\n", u.text(exitDone, "state", "list", "module.m"))
	listed := u.json(exitDone, "runs", "list")
	assert.Len(t, listed.Runs, 2)
	assert.Equal(t, "[{move}]", fmt.Sprint(listed.Operations))

	out, err := u.shell("tfclosure __complete plan --target mod").Output()
	require.NoError(t, err)
	assert.Equal(t, []string{"module.m.terraform_data.b", "module.m", ":4"}, strings.Fields(string(out)))

	assert.Zero(t, u.json(exitDone, "runs", "prune").Pruned)
	assert.Equal(t, 2, u.json(exitDone, "runs", "prune", "--older-than", "0").Pruned)
	assert.Empty(t, u.json(exitDone, "runs", "show", id).Log)
}

func TestDrift(t *testing.T) {
	u := newOperator(t, `
		resource "local_file" "file" {
		  filename = "file.txt"
		  content  = "text"
		}
		data "local_file" "source" { filename = "source.txt" }`)
	u.Write(enginetest.Files{"source.txt": ""})
	for _, args := range [][]string{{"plan"}, {"plan", "--target", "local_file.file"}} {
		assert.Equal(t, []diag.Code{diag.NotInitialized}, u.json(exitError, args...).codes(diag.Error))
	}
	u.Run("init")
	u.Run("apply", "-auto-approve")
	assert.Equal(t, []string{"local_file.file"}, u.json(exitDone, "state", "list").Inventory)
	clean, _ := u.call(exitDone, "drift", "--detailed-exitcode")
	assert.Equal(t, "No drift.\n", clean)
	assert.Equal(t, []diag.Code{notDue}, u.json(exitDone, "drift", "--every", "1h").codes(diag.Note))

	require.NoError(t, os.Remove(u.Path("file.txt")))
	before := u.Read("terraform.tfstate")
	assert.Regexp(t, "(?s)local_file.file has been deleted.*--refresh-only", u.text(exitChanges, "drift", "--target", "local_file.file", "--detailed-exitcode"))
	assert.Equal(t, before, u.Read("terraform.tfstate"))
	id := string(u.json(exitDone, "runs", "list").Runs[0].ID)
	assert.Contains(t, string(u.json(exitDone, "runs", "show", id).DriftReport), "local_file.file")
	for _, args := range [][]string{{"runs", "approve", id}, {"runs", "cancel", id}, {"runs", "retry", id}, {"apply", "--run", id, "--confirm-scope"}} {
		u.json(exitError, args...)
	}
}
