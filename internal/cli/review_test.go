package cli

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// atTerminal runs the command at a terminal. If it asks, answer gives the reply.
func (u *operator) atTerminal(status int, answer func() string, args ...string) string {
	u.t.Helper()
	screen, terminal, err := pty.Open()
	require.NoError(u.t, err)
	defer screen.Close()
	ended := make(chan int, 1)
	go func() {
		defer terminal.Close()
		ended <- run(u.t.Context(), append([]string{"--chdir", u.Dir, "--no-color"}, args...), terminal, terminal, terminal)
	}()
	var shown strings.Builder
	for in := bufio.NewReader(screen); ; {
		next, err := in.ReadByte()
		if err != nil {
			break
		}
		shown.WriteByte(next)
		if strings.HasSuffix(shown.String(), "Enter a value: ") {
			_, err = io.WriteString(screen, answer()+"\n")
			require.NoError(u.t, err)
		}
	}
	require.Equal(u.t, status, <-ended, shown.String())
	return shown.String()
}

func TestWhatWasReviewedIsWhatIsApplied(t *testing.T) {
	u := newOperator(t, `
		resource "terraform_data" "a" { input = file("v.txt") }
		output "made" { value = "${terraform_data.a.output}!" }`)
	u.Write(enginetest.Files{"v.txt": "reviewed"})
	apply := []string{"apply", "--target=terraform_data.a"}
	edit := func() string {
		u.Write(enginetest.Files{"v.txt": "edited"})
		return "yes"
	}

	declined := u.atTerminal(exitError, func() string { return "y" }, apply...)
	assert.Regexp(t, `(?s)input = "reviewed".*may change \(1\).*Plan: 1 to add.*Only 'yes'.*canceled`, declined)
	assert.Equal(t, lifecycle.Canceled, u.json(exitDone, "runs", "list").Runs[0].Status)
	unasked := u.atTerminal(exitError, edit, append(apply, "-input=false")...)
	assert.NotContains(t, unasked, "Enter a value")
	_, command, _ := strings.Cut(unasked, "To apply exactly this plan:")

	assert.Contains(t, u.atTerminal(exitError, edit, apply...), "stale")
	out, _ := u.shell(strings.Split(command, "\r\n")[1]).CombinedOutput()
	assert.Contains(t, string(out), "stale")
	require.NoFileExists(t, u.Path("terraform.tfstate"))

	applied := u.atTerminal(exitDone, edit, apply...)
	assert.Regexp(t, `(?s)Enter a value.*Apply complete! Resources: 1 added, 0 changed, 0 destroyed.*made = "edited!"`, applied)
	assert.Equal(t, 1, strings.Count(applied, "Planned changes"))
}

func (u *operator) clone() *operator {
	other := &operator{Workspace: enginetest.New(u.t, u.Engine, nil), t: u.t}
	for _, name := range []string{"main.tf", "terraform.tfstate"} {
		other.Write(enginetest.Files{name: string(u.Read(name))})
	}
	return other
}

func TestPlanOnceAndUseItAnywhere(t *testing.T) {
	u := newOperator(t, `
		variable "password" { sensitive = true }
		variable "size" { default = 1 }
		resource "terraform_data" "a" { input = var.size }
		resource "terraform_data" "b" { input = [terraform_data.a.input, var.password] }`)
	u.Run("apply", "-auto-approve", "-var=password=PLANTED-old")
	u.Write(enginetest.Files{"review.hcl": "version = 1\nrule \"all\" { approvals = 1 }\n", "deny.hcl": "version = 1\ndefault = \"deny\"\n"})
	plan := []string{"plan", "--target=terraform_data.b", "--var=size=2", "--var=password=PLANTED-new"}
	shown := u.text(exitDone, append(plan, "--bundle=p.bundle", "--out=spec.json", "--plan-json=plan.json", "--policy=review.hcl")...)
	assert.Contains(t, shown, "p.bundle holds secrets")
	assert.Contains(t, string(u.Read("plan.json")), "PLANTED-new")
	for _, name := range []string{"p.bundle", "plan.json"} {
		info, err := os.Stat(u.Path(name))
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode().Perm())
	}
	for _, name := range []string{"p.bundle", "spec.json", "-"} {
		u.stdin = string(u.Read("p.bundle"))
		assert.Len(t, u.json(exitDone, "analyze", name).Changes, 2)
		shown += u.text(exitDone, "redact", name) + u.text(exitDone, "show", name, "--json") + u.text(exitDone, "show", name)
		markdown := u.text(exitDone, "show", name, "--markdown")
		assert.Regexp(t, `(?s)needs 1 approval.*input = 1 -> "2".*Widened for safety.*terraform_data.a`, markdown)
		sarif := u.text(exitDenied, "check", name, "--policy=deny.hcl", "--sarif")
		assert.Regexp(t, `(?s)"uri": "main.tf".*"startLine": 4`, sarif)
		shown += markdown + sarif
	}
	assert.NotContains(t, shown, "PLANTED")
	u.json(exitDenied, "apply", "spec.json", "--confirm-scope")

	bundle := u.Path("p.bundle")
	other := u.clone()
	waiting := other.json(exitDenied, "apply", bundle, "--confirm-scope")
	other.json(exitDone, "runs", "approve", string(waiting.Run.ID))
	assert.Regexp(t, `^\*\*Plan: 0 to add, 2 to change(?s).*Apply complete`, first(other.call(exitDone, "apply", bundle, "--confirm-scope", "--markdown")))
	other.Run("plan", "-detailed-exitcode", "-var=size=2", "-var=password=PLANTED-new")
	for _, late := range []*operator{other, other.clone()} {
		assert.Equal(t, []diag.Code{diag.StaleSpec}, late.json(exitError, "apply", bundle, "--dry-run").codes(diag.Error))
	}

	elsewhere := u.clone()
	elsewhere.Run("workspace", "new", "other")
	assert.Regexp(t, `the plan is for the workspace.*\[wrong-state\]`, elsewhere.text(exitError, "apply", bundle, "--confirm-scope"))
	unrelated := u.clone()
	unrelated.Write(enginetest.Files{"main.tf": `resource "terraform_data" "other" {}`, "terraform.tfstate": `{"version": 4, "lineage": "another"}`})
	assert.Equal(t, []diag.Code{diag.WrongState}, unrelated.json(exitError, "apply", bundle, "--confirm-scope").codes(diag.Error))

	assert.Empty(t, u.json(exitDenied, append(plan, "--bundle=p.bundle", "--policy=deny.hcl")...).Command)
	assert.Contains(t, u.clone().json(exitDenied, "apply", bundle, "--confirm-scope").codes(diag.Error), diag.PolicyDenied)
}

func first(text, _ string) string { return text }

func TestAnApplyPrintsItsOutputsWithoutNewSecrets(t *testing.T) {
	u := newOperator(t, `
		resource "random_password" "p" {
		  length  = 24
		  special = false
		}
		resource "terraform_data" "svc" { input = { key = "UNMARKED-key" } }
		output "marked" {
		  value     = random_password.p.result
		  sensitive = true
		}
		output "copy" { value = "postgres://app:${nonsensitive(random_password.p.bcrypt_hash)}@host" }
		output "key" { value = "x-${terraform_data.svc.output.key}" }`)
	u.Run("init")
	shown := u.text(exitDone, "apply", "--confirm-scope", "--hide=terraform_data.*:input.key")
	_, outputs, _ := strings.Cut(shown, "Apply complete!")
	assert.Regexp(t, `copy = "postgres://app:\(sensitive value\)@host"\s+key = "x-\(sensitive value\)"\s+marked = \(sensitive value\)`, outputs)
	assert.NotContains(t, shown, "UNMARKED")
	assert.NotContains(t, shown, string(u.Run("output", "-raw", "marked")))
}

func TestAnErrorKeepsWhatTheEngineSaid(t *testing.T) {
	u := newOperator(t, `variable "password" { sensitive = true }
		resource "terraform_data" "n" {
		  for_each = { alpha = "1", beta = "pw=${nonsensitive(var.password)}" }
		  input    = tonumber(each.value)
		}
		resource "terraform_data" "p" {
		  for_each = toset(["alpha", "beta"])
		  provisioner "local-exec" { command = "test ${each.key} = alpha" }
		}`)
	plan := []string{"plan", "--target=terraform_data.n", "--var=password=PLANTED-secret"}
	shown := u.text(exitError, plan...)
	assert.Regexp(t, `at main.tf:4: input += tonumber\(each.value\)\n(?s).*each.value is "pw=\(sensitive`, shown)
	assert.NotContains(t, shown+u.text(exitError, append(plan, "--json")...), "PLANTED")
	assert.NotContains(t, u.text(exitError, append(plan, "--no-values")...), "pw=")
	assert.Contains(t, u.text(exitError, "apply", "--target=terraform_data.p", "--var=password=x", "--confirm-scope"), `with terraform_data.p["beta"]`)
}

func TestWildcards(t *testing.T) {
	t.Parallel()
	u := newReader(t, enginetest.Files{
		"main.tf": `
			resource "terraform_data" "stage_a" {}
			resource "terraform_data" "live" { for_each = toset(["prod-1", "prod-2", "dev", "a*", "ab", "*.example.com", "www.example.com"]) }
			resource "terraform_data" "late" { for_each = toset([terraform_data.stage_a.id]) }
			module "app" {
			  source   = "./app"
			  for_each = toset(["eu", "us"])
			}`,
		"app/main.tf": `resource "terraform_data" "stage_b" {}`,
	})
	for pattern, want := range map[string][]string{
		`terraform_data.stage_*`:               {`terraform_data.stage_a`},
		`*.terraform_data.stage_*`:             {`terraform_data.stage_a`, `module.app.terraform_data.stage_b`},
		`module.a*`:                            {`module.app`},
		`module.app["e*"]`:                     {`module.app["eu"]`},
		`terraform_data.live["prod-*"]`:        {`terraform_data.live["prod-1"]`, `terraform_data.live["prod-2"]`},
		`terraform_data.live["a*"]`:            {`terraform_data.live["a*"]`},
		`terraform_data.live["*.example.com"]`: {`terraform_data.live["*.example.com"]`},
	} {
		assert.ElementsMatch(t, want, u.json(exitDone, "scope", "--target", pattern).Scope.Write, pattern)
	}
	assert.Contains(t, u.text(exitDone, "scope", "--target=terraform_data.stage_*"), "terraform_data.stage_* matches terraform_data.stage_a")
	assert.NotContains(t, strings.Join(u.json(exitDone, "scope", "--exclude=terraform_data.l*").Scope.Write, " "), "live")
	assert.Equal(t, []diag.Code{diag.TargetNotFound}, u.json(exitError, "scope", "--target=terraform_data.typo_*").codes(diag.Error))
	assert.Equal(t, []diag.Code{diag.Unproven}, u.json(exitError, "scope", `--exclude=terraform_data.lat*["x*"]`).codes(diag.Error))
	assert.Empty(t, u.json(exitDone, "scope", "--target=terraform_data.typo_*", "--allow-missing").Scope.Write)
	assert.Equal(t, []string{"*"}, u.json(exitDone, "scope", "--exclude=terraform_data.typo_*", "--allow-missing").Scope.Write)

	why := u.text(exitDone, "scope", "--target=terraform_data.late", "--why=terraform_data.stage_a")
	assert.Regexp(t, "^terraform_data.stage_a: [^\n]*\n$", why)
}

func TestHabits(t *testing.T) {
	u := newOperator(t, `resource "terraform_data" "a" {}`)
	u.refusesUsage("--confirm-scope", "apply", "-auto-approve")
	u.refusesUsage("--lock-timeout", "apply", "-lock=false", "--confirm-scope")
	u.refusesUsage("at least 1", "plan", "-parallelism=0")

	out, err := u.shell("TF_LOG=debug tfclosure plan -target=terraform_data.a -input=false -lock=false -parallelism=3 -compact-warnings").CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), ".tfclosure/engine.log")
	assert.NotContains(t, string(out), "[DEBUG]")
	assert.Regexp(t, `(?s)\[DEBUG\].*-parallelism=3`, string(u.Read(".tfclosure/engine.log")))
}
