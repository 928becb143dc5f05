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
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan"
)

// newReader returns an operator for commands that need no engine.
func newReader(t *testing.T, files enginetest.Files) *operator {
	u := &operator{Workspace: &enginetest.Workspace{T: t, Dir: t.TempDir()}, t: t}
	u.Write(files)
	return u
}

func (u *operator) refusesUsage(because string, args ...string) {
	u.t.Helper()
	stderr := u.text(exitError, args...)
	assert.Contains(u.t, stderr, "[usage]", args)
	assert.Contains(u.t, stderr, because, args)
}

func TestNoFlagTakesAnEmptyValueOrANegativeCount(t *testing.T) {
	u := newReader(t, nil)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, child := range cmd.Commands() {
			visit(child)
		}
		if cmd.HasSubCommands() {
			return
		}
		var arguments []string
		for cmd.ValidateArgs(arguments) != nil {
			arguments = append(arguments, "x")
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
				arguments = append(arguments, "--"+flag.Name+"=x")
			}
		})
		line := func(flags ...string) []string {
			return append(append(strings.Fields(cmd.CommandPath())[1:], arguments...), flags...)
		}
		check := func(flag *pflag.Flag) {
			name := "--" + flag.Name
			u.refusesUsage(name, line(name+"=")...)
			u.refusesUsage(name, line(name+"= ")...)
			if flag.NoOptDefVal == "" {
				u.refusesUsage(name, line(name, "")...)
				u.refusesUsage(name, line(name, "--no-color")...)
			}
			if flag.Value.Type() == "int" || flag.Value.Type() == "duration" {
				u.refusesUsage("negative", line(name+"=-1")...)
			}
		}
		cmd.LocalFlags().VisitAll(check)
		cmd.InheritedFlags().VisitAll(check)
	}
	visit(new(app).rootCommand())
	u.refusesUsage("an argument is empty", "apply", "", "--confirm-scope")
	u.refusesUsage("an argument is empty", "state", "unlock", "")
}

func TestARepeatedFlagDropsNoSafeguard(t *testing.T) {
	u := newReader(t, enginetest.Files{
		"plan.json": `{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":["delete"]}}]}`,
		"deny.hcl":  "version = 1\ndefault = \"deny\"\n",
		"allow.hcl": "version = 1\nrule \"all\" { effect = \"allow\" }\n",
	})
	for _, line := range []string{
		"apply --approvals 2 --approvals 0", "apply --dry-run --dry-run=false", "apply --run a --run b", "plan --verify -verify=false",
		"plan --changed main --changed HEAD", "apply --ledger a.db --ledger b.db", "check plan.json --approved 0 --approved 2",
	} {
		u.refusesUsage("is given twice", strings.Fields(line)...)
	}
	u.json(exitDone, "check", "plan.json", "--policy=allow.hcl", "--approved=1", "--approved=1", "--json")
	u.json(exitDenied, "check", "plan.json", "--policy=deny.hcl", "--policy=allow.hcl")
	u.json(exitDenied, "check", "plan.json", "--policy=allow.hcl", "--policy=deny.hcl")
}

func TestParityWithAMistypedTarget(t *testing.T) {
	u := newReader(t, enginetest.Files{"p.json": `{"format_version":"1.2","resource_changes":[{"address":"a.b[0]","change":{"actions":["delete"]}}]}`})
	assert.Equal(t, []diag.Code{diag.PlansDiffer}, u.json(exitDenied, "parity", "p.json", "p.json", "--target=a.typo").codes(diag.Error))
	assert.Equal(t, []diag.Code{diag.TargetNotFound}, u.json(exitDone, "parity", "p.json", "p.json", "--target=a.typo", "--target=a.b").codes(diag.Warning))
}

func TestADryRunExitsAsTheGateWould(t *testing.T) {
	u := newOperator(t, `resource "terraform_data" "a" {}`)
	u.Write(enginetest.Files{
		"deny.hcl":   "version = 1\ndefault = \"deny\"\n",
		"allow.hcl":  "version = 1\n",
		"review.hcl": "version = 1\nrule \"all\" { approvals = 1 }\n",
	})
	denied := u.json(exitDenied, "apply", "--target=terraform_data.a", "--dry-run", "--policy=deny.hcl", "--policy=allow.hcl")
	assert.Equal(t, []diag.Code{diag.PolicyDenied}, denied.codes(diag.Error))
	assert.Empty(t, denied.Command)

	waiting := u.json(exitDenied, "apply", "--target=terraform_data.a", "--dry-run", "--policy=review.hcl", "--policy=allow.hcl")
	assert.Equal(t, []diag.Code{diag.NeedsApproval}, waiting.codes(diag.Error))
	assert.Contains(t, waiting.Command, "--run "+string(waiting.Run.ID))
	u.json(exitDenied, "apply", "--run", string(waiting.Run.ID), "--confirm-scope")

	u.json(exitDenied, "apply", "--target=terraform_data.a", "--confirm-scope", "--policy=deny.hcl", "--policy=allow.hcl")
	assert.NoFileExists(t, u.Path("terraform.tfstate"))
}

func TestAFailedPlanLeavesNoEarlierOneAndItsRetryMeetsTheGate(t *testing.T) {
	u := newOperator(t, `resource "terraform_data" "a" { input = tonumber(file("size")) }`)
	u.Write(enginetest.Files{"size": "1", "deny.hcl": "version = 1\ndefault = \"deny\"\n"})
	line := []string{"plan", "--target=terraform_data.a", "--out=spec", "--bundle=bundle", "--plan-json=json"}
	u.json(exitDone, line...)

	u.Write(enginetest.Files{"size": "large"})
	saved := u.json(exitError, append(line, "--policy=deny.hcl")...)
	unsaved := u.json(exitError, "plan", "--target=terraform_data.a", "--policy=deny.hcl")
	for _, name := range []string{"spec", "bundle", "json"} {
		assert.NoFileExists(t, u.Path(name))
	}

	u.Write(enginetest.Files{"size": "2"})
	for _, id := range []string{string(saved.Run.ID), string(unsaved.Run.ID)} {
		retried := u.json(exitDenied, "runs", "retry", id)
		assert.Equal(t, []diag.Code{diag.PolicyDenied}, retried.codes(diag.Error))
		assert.Empty(t, retried.Command)
	}
}

func TestAPlanIsWrittenThroughALink(t *testing.T) {
	u := newOperator(t, `resource "terraform_data" "a" {}`)
	u.Write(enginetest.Files{"artifacts/plan": "an earlier plan"})
	require.NoError(t, os.Symlink("artifacts/plan", u.Path("link")))
	u.json(exitDone, "plan", "--target=terraform_data.a", "--bundle=link")
	u.json(exitDone, "show", "artifacts/plan")
}

func TestRedactedOrErroredPlansPassForNoGoodOnes(t *testing.T) {
	u := newOperator(t, `
		variable "secret" { sensitive = true }
		variable "file" { default = "needed" }
		resource "terraform_data" "a" { input = { secret = var.secret, file = file(var.file) } }`)
	_, err := u.Try("plan", "-var=secret=any", "-out=errored")
	require.Error(t, err)
	u.json(exitDone, "analyze", "errored")
	u.json(exitError, "analyze", "errored", "--detailed-exitcode")

	u.Write(enginetest.Files{"needed": ""})
	for _, name := range []string{"first", "second"} {
		p, err := plan.Parse(u.PlanJSON("-var=secret=hush-" + name))
		require.NoError(t, err)
		redacted, err := p.Redact()
		require.NoError(t, err)
		require.NoError(t, private.WriteFile(u.Path(name), redacted))
	}
	assert.Equal(t, []diag.Code{diag.PlansDiffer}, u.json(exitDenied, "parity", "first", "second").codes(diag.Error))
}
