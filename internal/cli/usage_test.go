package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

func TestFlagForms(t *testing.T) {
	u := newOperator(t, chain)
	u.Write(enginetest.Files{"targets": "\ufeff# saved on Windows\r\nterraform_data.b\r\n", "b.tfvars": ""})
	for _, line := range []string{
		"scope --target terraform_data.b --json", "scope -target=terraform_data.b -json", "-json scope -target terraform_data.b -var size=-1",
		"--target=terraform_data.b scope --json=true -var-file b.tfvars", "scope --json true --target-file targets --destroy=false",
	} {
		stdout, _ := u.call(exitDone, strings.Fields(line)...)
		d := decode(t, stdout)
		assert.Equal(t, []string{"terraform_data.b"}, d.Scope.Write, line)
		assert.Equal(t, []string{"terraform_data.a"}, d.Scope.Read, line)
		assert.Contains(t, d.Scope.Validation, "var.size", line)
		assert.Equal(t, "dependency", d.Why["terraform_data.a"].Cause, line)
	}
	assert.Contains(t, u.text(exitDone, "scope", "--target", "terraform_data.b"), "terraform_data.a  read by terraform_data.b (main.tf:5)")
	assert.Equal(t, []string{"terraform_data.c"}, u.json(exitDone, "scope", "--exclude", "terraform_data.a").Scope.Write)
	assert.Contains(t, u.text(exitDone, "-version"), "tfclosure version")
	assert.Contains(t, u.text(exitDone, "apply", "-help"), "--confirm-scope")
	assert.Contains(t, u.text(exitDone, "completion", "bash"), "__complete")
}

func TestEveryFailureIsOneDocument(t *testing.T) {
	u := newOperator(t, chain)
	u.Write(enginetest.Files{
		"empty":                     "",
		"invalid/main.tf":           `resource "terraform_data" "a" {`,
		"nomodule/main.tf":          `module "m" { source = "./absent" }`,
		"backend/main.tf":           "terraform {\n backend \"local\" {}\n}\n" + chain,
		"corrupt/main.tf":           chain,
		"corrupt/terraform.tfstate": `{"version": 4, "outputs": {"password": "hunter2`,
		"cycle/main.tf":             `resource "terraform_data" "a" { input = local.x }` + "\nlocals { x = terraform_data.a.id }",
		"nothing/README":            "",
	})
	in := func(dir string) string { return " --chdir " + u.Path(dir) }
	const a = " --target terraform_data.a"
	for line, code := range map[string]diag.Code{
		"aply":                                diag.Usage,
		"state move a b":                      diag.Usage,
		"plan --bogus=hunter2":                diag.Usage,
		"plan --var password= hunter2":        diag.Usage,
		"plan --var hunter2":                  diag.Usage,
		"plan --destroy --refresh-only":       diag.Usage,
		"plan --changed=":                     diag.Usage,
		"plan --exclude terraform_data.b" + a: diag.Usage,
		"apply --wait=soon":                   diag.Usage,
		"apply empty --run x":                 diag.Usage,
		"analyze":                             diag.Usage,
		"graph --format png":                  diag.Usage,
		"runs list --status done":             diag.Usage,
		"state recover --keep both":           diag.Usage,
		"runs list --ledger mysql://user:hunter2@127.0.0.1/db": diag.Usage,
		"plan --target a.b[":                         diag.InvalidAddress,
		"plan --target terraform_data.z":             diag.TargetNotFound,
		"apply --target-file empty --confirm-scope":  diag.TargetNotFound,
		"plan --target-file absent":                  diag.Failed,
		"apply main.tf":                              diag.InvalidSpec,
		"runs show absent":                           diag.RunNotFound,
		"state unlock absent":                        diag.LeaseNotFound,
		"state mv terraform_data.y terraform_data.z": diag.InvalidMove,
		"plan --engine absent":                       diag.EngineNotFound,
		"plan" + in("absent"):                        diag.InvalidConfig,
		"apply" + in("nothing"):                      diag.InvalidConfig,
		"plan" + a + in("invalid"):                   diag.InvalidConfig,
		"graph" + in("invalid"):                      diag.InvalidConfig,
		"lint" + in("invalid"):                       diag.InvalidConfig,
		"plan" + in("invalid"):                       diag.EngineError,
		"scope" + a + in("nomodule"):                 diag.ModuleNotFound,
		"plan" + a + in("backend"):                   diag.NotInitialized,
		"plan" + in("backend"):                       diag.NotInitialized,
		"apply" + a + in("corrupt"):                  diag.InvalidState,
		"state list" + in("corrupt"):                 diag.InvalidState,
		"lint" + in("cycle"):                         diag.Cycle,
	} {
		assert.Contains(t, u.json(exitError, strings.Fields(line)...).codes(diag.Error), code, line)
		stdout, stderr := u.call(exitError, strings.Fields(line)...)
		assert.Empty(t, stdout, line)
		assert.Contains(t, stderr, "["+string(code)+"]", line)
		assert.NotContains(t, stderr, "hunter2", line)
	}
	assert.NoDirExists(t, u.Path("nothing/.tfclosure"))
}

func TestWithoutAnEngine(t *testing.T) {
	u := newOperator(t, chain)
	out, err := u.shell(`PATH=${PATH%%:*}; tfclosure scope --target terraform_data.b >/dev/null && tfclosure plan --json`).Output()
	require.EqualError(t, err, "exit status 1")
	assert.Equal(t, []diag.Code{diag.EngineNotFound}, decode(t, string(out)).codes(diag.Error))
}

func TestGraphAndLint(t *testing.T) {
	u := newOperator(t, chain)
	assert.Contains(t, u.text(exitDone, "graph"), "digraph")
	assert.NotContains(t, u.text(exitDone, "graph", "--format=mermaid", "--target=terraform_data.b"), "terraform_data.c")
	assert.Equal(t, "terraform_data.b\nterraform_data.a\n", u.text(exitDone, "graph", "--format=destroy-order", "--target=terraform_data.b"))
	assert.Contains(t, u.text(exitDone, "graph", "--blast-radius=terraform_data.a"), "terraform_data.b")
	assert.Equal(t, "No findings.\n", u.text(exitDone, "lint", "--strict"))
	u.Write(enginetest.Files{"kept.tf": "resource \"terraform_data\" \"kept\" {\n triggers_replace = terraform_data.a.id\n lifecycle { prevent_destroy = true }\n}"})
	assert.Contains(t, u.text(exitDenied, "lint", "--strict", "--replace=terraform_data.a"), "prevent_destroy")
}

func TestPlanFiles(t *testing.T) {
	u := newOperator(t, chain+`
		variable "password" {
		  sensitive = true
		  default   = "hunter2-secret"
		}
		resource "terraform_data" "secret" {
		  input = var.password
		  lifecycle {
		    precondition {
		      condition     = var.size < 9
		      error_message = "too large"
		    }
		  }
		}`)
	u.Run("plan", "-out=full.tfplan")
	full := u.Run("show", "-json", "full.tfplan")
	_, err := u.Try("plan", "-out=errored.tfplan", "-var=size=9")
	require.Error(t, err)
	u.Write(enginetest.Files{
		"full.json": string(full), "scoped.json": string(u.PlanJSON("-target=terraform_data.b")), "deny.hcl": "version = 1\ndefault = \"deny\"\n",
	})

	u.stdin = string(full)
	for _, name := range []string{"full.json", "-", "full.tfplan"} {
		assert.Len(t, u.json(exitChanges, "analyze", name, "--detailed-exitcode").Changes, 4)
	}
	assert.NotContains(t, u.text(exitDone, "analyze", "full.json", "--json")+u.text(exitDone, "analyze", "full.json", "--markdown", "--config=."), "hunter2")
	u.stdin = u.text(exitDone, "redact", "full.json")
	assert.NotContains(t, u.stdin, "hunter2")
	assert.Len(t, u.json(exitDone, "analyze", "-").Changes, 4)
	assert.NotEmpty(t, u.json(exitError, "redact", "main.tf").codes(diag.Error))

	u.json(exitDone, "check", "full.json")
	u.json(exitDenied, "check", "--policy", "deny.hcl", "full.json")
	assert.True(t, u.json(exitDone, "analyze", "errored.tfplan").Errored)
	u.json(exitDenied, "check", "errored.tfplan")

	u.json(exitDone, "parity", "full.json", "scoped.json", "--target=terraform_data.b")
	u.json(exitDenied, "parity", "full.json", "scoped.json")
	u.json(exitDenied, "parity", "full.json", "--no-op")

	assert.NotEmpty(t, u.json(exitDone, "plan", "--target=terraform_data.b", "--verify").Parity)
	assert.NotContains(t, u.text(exitDone, "plan"), "scope")
}

func TestTheReferenceNamesEveryCommandAndFlag(t *testing.T) {
	reference, err := os.ReadFile("../../docs/command.md")
	require.NoError(t, err)
	for pending := []*cobra.Command{new(app).rootCommand()}; len(pending) > 0; pending = append(pending[1:], pending[0].Commands()...) {
		assert.True(t, strings.Contains(string(reference), strings.TrimPrefix(pending[0].CommandPath(), "tfclosure ")), pending[0].CommandPath())
		pending[0].LocalFlags().VisitAll(func(flag *pflag.Flag) {
			assert.True(t, strings.Contains(string(reference), "--"+flag.Name), flag.Name)
		})
	}
}

func TestVerifyStopsAnApplyThatDiffers(t *testing.T) {
	u := newOperator(t, `
		variable "release" { default = 1 }
		resource "terraform_data" "a" { triggers_replace = var.release }`)
	u.Run("apply", "-auto-approve")
	// With this dependent, the full plan creates first.
	u.Write(enginetest.Files{"b.tf": `
		resource "terraform_data" "b" {
		  input = terraform_data.a.id
		  lifecycle { create_before_destroy = true }
		}`})
	before := u.Read("terraform.tfstate")
	differs := u.json(exitDenied, "apply", "--target=terraform_data.a", "--var=release=2", "--unsafe-target", "--verify", "--confirm-scope")
	assert.Contains(t, differs.codes(diag.Error), diag.PlansDiffer)
	assert.Equal(t, before, u.Read("terraform.tfstate"))
}
