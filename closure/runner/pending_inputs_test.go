package runner_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// newProvenRig returns a workspace in which all has a proof.
func newProvenRig(t *testing.T, engine string, files enginetest.Files) *pendingRig {
	rig := newPendingRig(t, engine, files)
	rig.plan()
	rig.requireNothingPlanned()
	return rig
}

// assertBothFail expects an error of the engine's own plan, and the same of what is pending.
func (rig *pendingRig) assertBothFail(message string, assignments ...string) {
	rig.T.Helper()
	args, request := []string{"plan", "-refresh=false"}, runner.Request{Pending: true}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		args, request.Vars = append(args, "-var="+assignment), append(request.Vars, runner.Var{Name: name, Value: value})
	}
	_, err := rig.Try(args...)
	require.Error(rig.T, err, message)
	_, err = rig.runner().Plan(rig.T.Context(), request)
	assert.ErrorIs(rig.T, err, diag.EngineError, message)
	assert.ErrorContains(rig.T, err, message)
}

func TestWhatIsNoLongerEnabledStaysPending(t *testing.T) {
	t.Parallel()
	rig := newProvenRig(t, "tofu", enginetest.Files{"m/main.tf": `resource "terraform_data" "inner" {}`, "main.tf": `
variable "on" { default = true }
resource "terraform_data" "outer" {
  lifecycle { enabled = var.on }
}
module "m" {
  source = "./m"
  lifecycle { enabled = var.on }
}`})
	for range 2 { // the first plan proves the declarations
		assert.ElementsMatch(t, []string{"terraform_data.outer", "module.m.terraform_data.inner"}, mutated(rig.plan(runner.Var{Name: "on", Value: "false"}).Plan))
	}
}

func TestAPlanThatDoesNotRefreshLeavesDriftPending(t *testing.T) {
	t.Parallel()
	rig := newProvenRig(t, "terraform", enginetest.Files{"main.tf": `
resource "local_file" "note" {
  filename = "note"
  content  = "a"
}`})
	require.NoError(t, os.Remove(rig.Path("note")))
	_, err := rig.runner().Drift(t.Context(), runner.Request{All: true})
	require.NoError(t, err)
	_, err = rig.runner().Plan(t.Context(), runner.Request{Pending: true, NoRefresh: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"local_file.note"}, mutated(rig.plan().Plan))
}

func TestAnArchiveIsSparedOnlyIfItWouldBeTheSame(t *testing.T) {
	t.Parallel()
	rig := newProvenRig(t, "terraform", enginetest.Files{"src/code": "1", "main.tf": `
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "src"
  output_path = "code.zip"
}
resource "terraform_data" "function" { input = data.archive_file.code.output_md5 }`})
	archive, function := rig.Read("code.zip"), []string{"terraform_data.function"}
	info, err := os.Stat(rig.Path("src/code"))
	require.NoError(t, err)

	require.NoError(t, os.Chmod(rig.Path("src/code"), info.Mode()^0o020))
	assert.Equal(t, function, mutated(rig.plan().Plan))
	require.NoError(t, os.Chmod(rig.Path("src/code"), info.Mode()))
	assert.Zero(t, rig.plan().Scope.Size().Read, "its reader has a proof")
	assert.Equal(t, archive, rig.Read("code.zip"), "the last plan has left another")

	require.NoError(t, os.Remove(rig.Path("code.zip")))
	rig.plan()
	assert.FileExists(t, rig.Path("code.zip"))
	rig.requireNothingPlanned()

	rig.Write(enginetest.Files{"src/sample.tfstate": "{}"})
	assert.Equal(t, function, mutated(rig.plan().Plan))
	require.NoError(t, os.Remove(rig.Path("src/sample.tfstate")))
	require.NoError(t, os.Symlink("nowhere", rig.Path("src/link")))
	rig.assertBothFail("Archive creation error")
}

func TestPendingSeesADirectoryThatAProvidersFunctionLooksFor(t *testing.T) {
	t.Parallel()
	rig := newPendingRig(t, "terraform", enginetest.Files{"main.tf": `
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
output "found" { value = provider::local::direxists("extras") }`})
	require.True(t, rig.plan().Plan.IsNoOp())
	require.NoError(t, os.Mkdir(rig.Path("extras"), 0o700))
	assert.False(t, rig.plan().Plan.IsNoOp())
}

func TestPendingSeesAProviderReplacedInTheState(t *testing.T) {
	t.Parallel()
	rig := newProvenRig(t, "terraform", enginetest.Files{"main.tf": `resource "null_resource" "a" {}`})
	rig.Run("state", "replace-provider", "-auto-approve", "hashicorp/null", "other/null")
	rig.assertBothFail("other/null")
}

func TestPendingHasTheErrorsOfWhatLeavesNothingInTheState(t *testing.T) {
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := newProvenRig(t, engine, enginetest.Files{
			"settings.json": `{"size": 1}`, "script": "", "labels/main.tf": `locals { name = "a" }`, "main.tf": `
variable "length" { default = 8 }
variable "copies" { default = 1 }
variable "proxy" { default = "http://127.0.0.1:1" }
variable "names" {
  type    = map(string)
  default = { size = "size" }
}
variable "size" {
  default = 1
  validation {
    condition     = var.size > 0
    error_message = "The ${var.names.size} is too small."
  }
}
locals { settings = jsondecode(file("settings.json")) }
provider "tls" {
  proxy { url = var.proxy }
}
resource "tls_private_key" "off" {
  count     = 0
  algorithm = "RSA"
}
resource "terraform_data" "off" {
  count = 0
  input = [local.settings.size, file("script")]
}
resource "terraform_data" "on" {}
ephemeral "random_password" "unread" { length = var.length }
module "labels" {
  source = "./labels"
  count  = var.copies
}
moved {
  from = terraform_data.first
  to   = terraform_data.second
}`,
		})
		rig.assertBothFail("Invalid Attribute Value", "length=0")
		rig.assertBothFail("Invalid count argument", "copies=-1")
		rig.assertBothFail("Invalid URL scheme", "proxy=ftp://127.0.0.1:1")
		rig.assertBothFail("Missing map element", "names={}")

		undo := rig.replace("settings.json", "size", "other")
		rig.assertBothFail("Unsupported attribute")
		undo()
		require.NoError(t, os.Remove(rig.Path("script")))
		rig.assertBothFail("Invalid function argument")
		rig.Write(enginetest.Files{"script": "", "back.tf": "moved {\n  from = terraform_data.second\n  to = terraform_data.first\n}"})
		rig.assertBothFail("Cyclic dependency in move statements")
	})
}
