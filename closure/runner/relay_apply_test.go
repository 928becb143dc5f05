//go:build linux

package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
)

func parseEnvironment(text, separator string) map[string]string {
	env := map[string]string{}
	for entry := range strings.SplitSeq(text, separator) {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func environmentOfApply(t *testing.T, p *probe.Probe) map[string]string {
	text, err := os.ReadFile(filepath.Join(p.Home, "env"))
	require.NoError(t, err)
	return parseEnvironment(string(text), "\x1f")
}

var usersOptions = []string{"TF_CLI_ARGS_init=-upgrade", "TF_CLI_ARGS=-no-color", "TF_INPUT=1"}

func assertHasNothingOfOurs(t *testing.T, env map[string]string, users ...string) {
	t.Helper()
	want := parseEnvironment(strings.Join(slices.Concat(os.Environ(), users), "\x00"), "\x00")
	for _, name := range []string{"TF_ENCRYPTION", "TF_REATTACH_PROVIDERS", "TF_INPUT", "TF_IN_AUTOMATION", "TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_DATA_DIR", "GOGC"} {
		assert.Equal(t, want[name], env[name], name)
	}
}

func TestAProvisionerGetsNothingOfOurs(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "terraform", `resource "probe_thing" "a" {`+"\n"+applyRuns("cat /proc/$$/environ >seen")+"\n}")
	rig := applyRigOn(t, w)
	rig.options.Env = slices.Concat(p.Env(), usersOptions)
	rig.apply(applyTo("probe_thing.a"))
	assertHasNothingOfOurs(t, parseEnvironment(string(w.Read("seen")), "\x00"), usersOptions...)
}

func TestAProviderDoesNotGetThePlansKey(t *testing.T) {
	t.Parallel()
	const config = `
data "probe_info" "i" {}
resource "probe_thing" "a" { value = data.probe_info.i.region }
`
	for name, noRelay := range map[string]bool{"planned through the relay": false, "planned without it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, p := probeWorkspace(t, "tofu", config)
			w.Write(enginetest.Files{"encryption.tf": inTerraformBlock(encrypting(strconv.Quote(passphrase), statesEncrypted))})
			rig := applyRigOn(t, w)
			rig.options.Env, rig.options.NoRelay = slices.Concat(p.Env(), usersOptions), noRelay
			spec := rig.save(applyTo("probe_thing.a"))
			planned, err := os.ReadFile(filepath.Join(p.Home, "env"))
			require.NoError(t, err)
			rig.options.NoRelay = false
			_, err = rig.runner().ApplySpec(t.Context(), spec, applyConfirmed)
			require.NoError(t, err)
			assertHasNothingOfOurs(t, environmentOfApply(t, p), usersOptions...)

			assertHasNothingOfOurs(t, parseEnvironment(string(planned), "\x1f"), usersOptions...)
			assert.NoFileExists(t, w.Path("~tfclosure_override.tf"))
		})
	}
}

func TestAnUnrelayedPlanWorksWithMethodsInTheEnvironment(t *testing.T) {
	t.Parallel()
	w, p := probeWorkspace(t, "tofu", `data "probe_info" "i" {}`+"\n"+`resource "probe_thing" "a" { value = data.probe_info.i.env }`)
	env := append(p.Env(), "TF_ENCRYPTION="+encrypting(strconv.Quote(passphrase), statesEncrypted+plansEncrypted))
	result, err := planWith(t, w, runner.Options{Env: env, NoRelay: true}, applyTo("probe_thing.a"))
	require.NoError(t, err)
	assert.NotContains(t, stableJSON(t, result.Plan), "aes_gcm.tfclosure")
}

func TestRelayLeavesAConfinedEngineToItself(t *testing.T) {
	t.Parallel()
	for name, confine := range map[string]string{"namespace": "exec unshare -Urm", "umask": "umask 0057 && exec"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if exec.Command("sh", "-c", confine+" true").Run() != nil {
				t.Skip("this system does not allow it")
			}
			w, p := probeWorkspace(t, "tofu", `resource "probe_thing" "a" {}`)
			w.Write(enginetest.Files{"wrapper": "#!/bin/sh\n" + confine + ` tofu "$@"`})
			rig := applyRigOn(t, w)
			rig.options.Engine, rig.options.Env = filepath.Join(t.TempDir(), "tofu"), p.Env()
			// A file that this process held open for writing during another test's fork could not be run.
			require.NoError(t, exec.Command("install", w.Path("wrapper"), rig.options.Engine).Run())
			rig.apply(applyTo("probe_thing.a"))
			assert.Equal(t, 1, p.Count("apply"))
			for _, configured := range p.Processes("configure") {
				assert.NotContains(t, p.Processes("relayed"), configured)
			}
		})
	}
}
