package runner_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
)

func needRelay(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the relay runs only on Linux")
	}
}

func probeWorkspace(t *testing.T, engine, config string) (*enginetest.Workspace, *probe.Probe) {
	needRelay(t)
	w := enginetest.New(t, engine, enginetest.Files{"main.tf": probe.Required + config})
	return w, probe.Install(w)
}

func TestRelayShowsEveryKindOfTypeThatASliceNeeds(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w, p := probeWorkspace(t, engine, `
resource "probe_old" "renamed" { value = "kept" }
resource "probe_data" "orphan" {}
`)
		w.Run("apply", "-auto-approve")
		config := `
provider "probe" {
  alias  = "second"
  region = ephemeral.probe_token.t.value
}
ephemeral "probe_token" "t" {}
data "probe_info" "i" {
  provider   = probe.second
  depends_on = [probe_thing.new]
}
moved {
  from = probe_old.renamed
  to   = probe_thing.renamed
}
resource "probe_thing" "renamed" { value = "kept" }
resource "probe_thing" "new" {
  value = provider::probe::twice("ab")
  # action
}
`
		if engine == "terraform" {
			config = strings.Replace(config, "# action", "lifecycle {\n action_trigger {\n events = [after_create]\n actions = [action.probe_count.c]\n}\n}", 1)
			config += `action "probe_count" "c" {}`
		}
		w.Write(enginetest.Files{"main.tf": probe.Required + config})
		request := applyTo("probe_thing.renamed", "probe_thing.new", "probe_data.orphan", "data.probe_info.i")
		assert.True(t, assertRelayChangesNothing(t, w, p.Env(), request))
	})
}

func TestRelayShowsWhatAWiderRoundNeeds(t *testing.T) {
	t.Parallel()
	config := func(trigger string) string {
		return `
resource "probe_data" "a" { triggers_replace = "` + trigger + `" }
resource "probe_thing" "b" { value = probe_data.a.id }
`
	}
	w, p := probeWorkspace(t, "tofu", config("1"))
	w.Run("apply", "-auto-approve")
	w.Write(enginetest.Files{"main.tf": probe.Required + config("2")})
	assert.True(t, assertRelayChangesNothing(t, w, p.Env(), applyTo("probe_thing.b")))
}

func TestRelayedPlanAppliesFromAnotherClone(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		const config = `resource "probe_thing" "a" { value = "x" }`
		here, planner := probeWorkspace(t, engine, config)
		there, applier := probeWorkspace(t, engine, config)
		statePath := filepath.Join(t.TempDir(), "shared.tfstate")
		for _, w := range []*enginetest.Workspace{here, there} {
			w.Write(enginetest.Files{"backend.tf": "terraform {\n backend \"local\" { path = \"" + statePath + "\" }\n}\n"})
			w.Run("init", "-plugin-dir="+w.Path(".terraform/providers"))
		}
		rig := applyRigOn(t, here)
		rig.options.Env = planner.Env()
		spec := rig.save(applyTo("probe_thing.a"))
		assert.Equal(t, []int{1, 1}, []int{planner.Count("start"), planner.Count("relayed")})

		rig.options.Dir, rig.options.Env = there.Dir, applier.Env()
		_, err := rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
		require.NoError(t, err)
		assert.Equal(t, 1, applier.Count("apply"))
		assert.Equal(t, []int{1, 1}, []int{applier.Count("start"), applier.Count("relayed")})
		assert.False(t, slices.ContainsFunc(applier.Processes("start"), probe.Running))
		there.Run("plan", "-detailed-exitcode")
	})
}

func TestVerifyPlansEverythingWithoutTheRelay(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "tofu", `resource "probe_thing" "a" {}`)
	request := applyTo("probe_thing.a")
	request.Verify = true
	_, err := planWith(t, w, runner.Options{Env: p.Env()}, request)
	require.NoError(t, err)
	assert.Equal(t, 2, p.Count("configure"))
	assert.Equal(t, 1, p.Count("relayed"))
}

func TestEngineStartsProvidersWhenTheRelayDeclines(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "tofu", `resource "probe_thing" "a" {}`)
	w.Write(enginetest.Files{"dev.tfrc": "provider_installation {\n dev_overrides { \"" + probe.Address + "\" = \"" + filepath.Dir(p.Program) + "\" }\n}\n"})
	for reason, options := range map[string]runner.Options{
		"the relay is switched off":                {NoRelay: true},
		"TF_REATTACH_PROVIDERS is set":             {Env: []string{"TF_REATTACH_PROVIDERS={}"}},
		w.Path("dev.tfrc") + " sets dev_overrides": {Env: []string{"TF_CLI_CONFIG_FILE=dev.tfrc"}},
	} {
		options.Env = append(options.Env, p.Env()...)
		result, log, err := planLogged(t, w, options, applyTo("probe_thing.a"))
		require.NoError(t, err)
		assert.False(t, result.Plan.IsNoOp())
		assert.Contains(t, log, relayDeclined+reason)
	}
	assert.Zero(t, p.Count("relayed"))
}

func TestAProviderIsAskedForASchemaThatMayHaveChanged(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "tofu", `resource "probe_thing" "a" {}`)
	options := runner.Options{Env: append(p.Env(), "PROBE_LARGE=1")}
	_, err := planWith(t, w, options, applyTo("probe_thing.a"))
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(filepath.Join(p.Home, "extra"), nil, 0o600))
	result, log, err := planLogged(t, w, options, applyTo("probe_thing.a"))
	require.NoError(t, err)
	assert.NotContains(t, log, relayDeclined)
	assert.Contains(t, stableJSON(t, result.Plan), `"extra": null`)
}

func TestTamperedProviderIsRefused(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w, p := probeWorkspace(t, engine, `resource "probe_thing" "a" {}`)
		require.NoError(t, exec.Command("sh", "-c", `echo >>"$0"`, p.Program).Run())
		_, log, err := planLogged(t, w, runner.Options{Env: p.Env()}, applyTo("probe_thing.a"))
		assert.ErrorIs(t, err, diag.NotInitialized)
		assert.Contains(t, log, "matches no checksum in the lock file")
		assert.Zero(t, p.Count("start"))
	})
}

func TestCrashedProviderFailsThePlanWithItsTrace(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "terraform", `data "probe_info" "i" { do = "crash" }`)
	_, err := planWith(t, w, runner.Options{Env: p.Env()}, applyTo("data.probe_info.i"))
	require.ErrorIs(t, err, diag.EngineError)
	failures := diag.From(err)
	crash := failures[len(failures)-1]
	assert.Equal(t, "the provider "+probe.Address+" has crashed", crash.Summary)
	assert.Contains(t, crash.Detail, "panic: the probe was told to crash")
}

func TestCanceledPlanStopsItsProviders(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "terraform", `data "probe_info" "i" { do = "hang" }`)
	r, err := runner.New(t.Context(), runner.Options{Dir: w.Dir, Engine: w.Engine, Env: p.Env()})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool { return p.Count("child") == 1 }, time.Minute, 10*time.Millisecond)
	}()
	_, err = r.Plan(ctx, applyTo("data.probe_info.i"))
	assert.ErrorIs(t, err, diag.Canceled)
	assert.Equal(t, 1, p.Count("stop"))
	assert.False(t, slices.ContainsFunc(p.Processes("start"), probe.Running))
}
