//go:build unix

package runner_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

const sized = "variable \"size\" { default = 1 }\nresource \"terraform_data\" \"a\" { count = var.size }\n"

func withVars(request runner.Request, vars ...runner.Var) runner.Request {
	request.Vars = vars
	return request
}

func TestAVariableFileMayBeAPipe(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, sized)
		rig.options.Stdin = strings.NewReader("size = 2")
		request := withVars(applyTo("terraform_data.a"), runner.Var{File: "-"})
		request.Verify = true
		rig.apply(request)
		assert.Len(t, rig.inventory(), 2)
		_, err := rig.runner().Apply(t.Context(), request, applyConfirmed)
		require.ErrorContains(t, err, "it is empty", "the default would destroy an object")

		require.NoError(t, syscall.Mkfifo(rig.Path("pipe"), 0o600))
		go func() { _ = os.WriteFile(rig.Path("pipe"), []byte("size = 3"), 0) }()
		spec := rig.save(withVars(applyTo("terraform_data.a"), runner.Var{File: "pipe"}))
		_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.NoError(t, err, "nothing feeds the pipe again")
		rig.settled("-var=size=3")
	})
}

func TestARetryHasWhatWasPiped(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", sized+applyData("b", "unheard_of = 1"))
	rig.options.Stdin = strings.NewReader("size = 2")
	failed, err := rig.runner().Plan(t.Context(), withVars(applyTo("terraform_data.a", "terraform_data.b"), runner.Var{File: "-"}))
	require.ErrorIs(t, err, diag.EngineError)
	rig.configure(sized + applyData("b"))
	result, err := rig.runner().Retry(t.Context(), failed.Run.ID)
	require.NoError(t, err)
	assert.Len(t, slices.Collect(result.Plan.Mutations()), 3)
}

func TestARetryOfAnApplyReadsTheSameArguments(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", sized+"broken")
	rig.options.Env = []string{"TF_CLI_ARGS_apply=-var size=2"}
	failed, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.InvalidConfig)
	rig.configure(sized)
	result, err := rig.runner().Retry(t.Context(), failed.Run.ID)
	require.NoError(t, err)
	assert.Len(t, slices.Collect(result.Plan.Mutations()), 2)
}

func TestWaitingForAPipeCanBeInterrupted(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", sized)
	require.NoError(t, syscall.Mkfifo(rig.Path("pipe"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := rig.runner().Plan(ctx, withVars(applyTo("terraform_data.a"), runner.Var{File: "pipe"}))
	require.ErrorIs(t, err, diag.Canceled)
}

func TestAPipeThatTheEngineWouldOpenByItselfIsRefused(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", sized)
	require.NoError(t, syscall.Mkfifo(rig.Path("terraform.tfvars"), 0o600))
	_, err := rig.runner().Plan(t.Context(), applyTo("terraform_data.a"))
	require.ErrorContains(t, err, "pass that with Var.File")
}

func TestTheEnginesOwnArgumentsCannotNameAnotherState(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", sized)
	for _, setting := range []string{"TF_CLI_ARGS=-state=prod.tfstate", "TF_CLI_ARGS_apply=-state-out prod.tfstate"} {
		rig.options.Env = []string{setting}
		_, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
		require.ErrorIs(t, err, diag.WrongState, setting)
	}
	rig.options.Env = []string{"TF_CLI_ARGS=-state=./terraform.tfstate"}
	assert.Empty(t, rig.inventory())
}

// wrap puts the engine behind a script that, as some CI wrappers do, gives it no standard input. It logs the commands.
func (rig *applyRig) wrap() (commands func() []string) {
	dir := rig.t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >>%s/log\nexec %s \"$@\" </dev/null\n", dir, enginetest.Need(rig.t, rig.Engine))
	rig.options.Engine = filepath.Join(dir, rig.Engine)
	require.NoError(rig.t, os.WriteFile(rig.options.Engine, []byte(script), 0o700))
	return func() []string {
		log, err := os.ReadFile(filepath.Join(dir, "log"))
		require.NoError(rig.t, err)
		var names []string
		for _, match := range regexp.MustCompile(`(?m)^(?:-chdir=\S+ )?([a-z-]+(?: [a-z]+)?)`).FindAllStringSubmatch(string(log), -1) {
			names = append(names, match[1])
		}
		return names
	}
}

// It is not parallel: a script cannot be run while a process that was forked meanwhile has it open for writing.
func TestARemoteApplyMakesOnlyTheCallsThatItNeeds(t *testing.T) {
	rig := applyRigFor(t, "terraform", new(applyServer).backend(t, true)+applyData("a"))
	rig.Run("init")
	commands := rig.wrap()
	var timed string
	rig.options.Progress = func(event runner.Event) {
		if event.Step == runner.Timed {
			timed = event.Message
		}
	}
	r, err := runner.New(t.Context(), rig.options)
	require.NoError(t, err)
	_, err = r.Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.NoError(t, err)
	// A look at the lock goes on beside the commit's pull, and a slow machine may add more.
	calls := commands()
	assert.Equal(t, []string{"state pull", "plan", "show", "plan", "untaint", "state pull"}, calls[:6])
	assert.Equal(t, []string{"apply", "state pull", "state push"}, slices.DeleteFunc(calls[6:], func(call string) bool { return call == "untaint" }))
	assert.Regexp(t, `^Took .* s: .*reading the state \S+ s \(3 times\)`, timed)
	assert.NotContains(t, timed, "terraform")
	rig.settled()
}

func TestVariablesReachABackendThatReadsThem(t *testing.T) {
	t.Parallel()
	var server applyServer
	backend := strings.ReplaceAll(server.backend(t, true), "/state", "/${var.env}")
	rig := applyRigFor(t, "tofu", "variable \"env\" {}\n"+backend+applyData("a"))
	rig.Write(enginetest.Files{"prod.tfvars": `env = "prod"`})
	rig.Run("init", "-var-file=prod.tfvars")
	rig.keepResult(withVars(applyTo("terraform_data.a"), runner.Var{File: "prod.tfvars"}))
	require.NoError(t, os.Remove(rig.Path("prod.tfvars")))
	rig.recover(runner.RecoverOptions{})

	rig.options.Vars = []runner.Var{{Name: "env", Value: "prod"}}
	server.set(func() { server.lock = []byte(`{"ID":"left-behind"}`) })
	_, err := rig.runner().Unlock(t.Context(), "left-behind")
	require.NoError(t, err)
	assert.Equal(t, []string{"terraform_data.a"}, rig.inventory())
}

func TestARecoveryTakesARenewedCredential(t *testing.T) {
	t.Parallel()
	backend := strings.Replace(new(applyServer).backend(t, true), `"http" {`, "\"http\" {\nusername = \"me\"\npassword = var.token\n", 1)
	rig := applyRigFor(t, "tofu", "variable \"token\" {}\n"+backend+applyData("a"))
	rig.Run("init", "-var=token=expired")
	rig.keepResult(withVars(applyTo("terraform_data.a"), runner.Var{Name: "token", Value: "expired"}))

	rig.Run("init", "-reconfigure", "-var=token=renewed")
	rig.options.Vars = []runner.Var{{Name: "token", Value: "renewed"}}
	assert.True(t, rig.recover(runner.RecoverOptions{}).Committed)
}

func TestVariablesReachAModuleSourceThatReadsThem(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		constant := map[string]string{"terraform": "const = true"}[engine]
		rig := applyRigFor(t, engine, new(applyServer).backend(t, true)+
			"variable \"release\" {\ntype = string\n"+constant+"\n}\nmodule \"m\" { source = \"./${var.release}\" }")
		rig.Write(enginetest.Files{"v1/main.tf": applyData("a")})
		rig.Run("init", "-var=release=v1")
		request := withVars(applyTo("module.m"), runner.Var{Name: "release", Value: "v1"})
		request.Verify = true
		rig.apply(request)
		rig.settled("-var=release=v1")
	})
}

func TestACollectionFromTheCommandLineIsGivenAgain(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, "variable \"tags\" { type = map(string) }\n"+applyData("a", "input = var.tags"))
		rig.Write(enginetest.Files{"terraform.tfvars": `tags = { weaker = 1 }`})
		rig.apply(withVars(applyTo("terraform_data.a"), runner.Var{Name: "tags", Value: `{ team = "a" } # a comment`}))
		rig.settled(`-var=tags={team="a"}`)
	})
}

func TestTheEnginesOwnArgumentsForAnApplyCount(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", sized+applyData("b"))
	spec := rig.save(applyTo("terraform_data.b"))
	rig.options.Env = []string{"TF_CLI_ARGS_apply=-var size=2 -lock=false"}
	result := rig.apply(applyTo("terraform_data.a"))
	assert.Len(t, rig.inventory(), 2)
	assert.Contains(t, fmt.Sprint(result.Diagnostics), "-lock in TF_CLI_ARGS_apply is ignored")

	result, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(result.Diagnostics), "size in TF_CLI_ARGS_apply or TF_CLI_ARGS is ignored")
}

func TestAPlanIsAppliedByTheEngineThatMadeIt(t *testing.T) {
	t.Parallel()
	enginetest.Need(t, "terraform")
	rig := applyRigFor(t, "tofu", applyData("a"))
	spec := rig.save(applyTo("terraform_data.a"))
	rig.options.Engine = ""
	_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
	require.NoError(t, err)
	rig.settled()
}

func TestAFailedPlanShowsNoSecret(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		const known = `
variable "filed" { sensitive = true }
variable "settings" { type = object({ user = string, password = string }) }
resource "random_password" "stored" {
  length  = 20
  special = false
}
module "m" {
  source   = "./m"
  password = var.settings.password
}
`
		rig := applyRigFor(t, engine, known)
		rig.Write(enginetest.Files{
			"terraform.tfvars": `filed = "SECRET-filed"`,
			"m/main.tf":        "variable \"password\" { sensitive = true }\nresource \"local_file\" \"none\" {\ncount = 0\nfilename = \"f\"\ncontent = \"\"\n}",
		})
		settings := runner.Var{Name: "settings", Value: `{ user = "visible", password = "SECRET-field" }`}
		rig.Run("init")
		rig.Run("apply", "-auto-approve", "-var=settings="+settings.Value)
		stored := regexp.MustCompile(`"result": ?"(\w+)"`).FindSubmatch(rig.Read("terraform.tfstate"))[1]

		rig.configure(known + `data "local_file" "f" { filename = "/nonexistent/${var.settings.user}/${var.filed}/${var.settings.password}/${random_password.stored.result}" }`)
		for _, request := range []runner.Request{applyTo("data.local_file.f"), applyTo()} {
			result, err := rig.runner().Plan(t.Context(), withVars(request, settings))
			require.ErrorContains(t, err, "/nonexistent/visible/")
			log, logErr := rig.ledger.Log(t.Context(), result.Run.ID, 0)
			require.NoError(t, logErr)
			assert.NotRegexp(t, "SECRET|"+string(stored), err.Error()+string(log)+result.Run.Reason)
			assert.True(t, result.IsSecret("settings"), "a printed command must not show it")
		}
	})
}

func TestAFailedApplyShowsNoSecretThatItHasMade(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, `
resource "random_password" "new" {
  length  = 20
  special = false
}
data "local_file" "f" { filename = "/nonexistent/${random_password.new.result}" }
`)
		rig.Run("init")
		result, err := rig.runner().Apply(t.Context(), applyTo("data.local_file.f"), applyConfirmed)
		require.ErrorContains(t, err, "/nonexistent/")
		log, logErr := rig.ledger.Log(t.Context(), result.Run.ID, 0)
		require.NoError(t, logErr)
		made := regexp.MustCompile(`"result": ?"(\w+)"`).FindSubmatch(rig.Read("terraform.tfstate"))[1]
		assert.NotContains(t, err.Error()+string(log), string(made))
	})
}
