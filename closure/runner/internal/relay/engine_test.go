//go:build linux

package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
)

const patience, poll = time.Minute, 10 * time.Millisecond

func TestThreeAliasesUsedInTurnKeepTheirOwnProcesses(t *testing.T) {
	t.Parallel()
	config := `provider "probe" { region = "default" }` + "\n"
	for _, alias := range []string{"a", "b", "c"} {
		config += fmt.Sprintf("provider \"probe\" {\n alias = %q\n region = %q\n}\n", alias, alias)
	}
	turns := []string{"", ".a", ".b", ".c", ".a", "", ".c", ".b"}
	previous := `""`
	var reads []string
	for i, turn := range turns {
		config += fmt.Sprintf("data \"probe_info\" \"n%d\" {\n provider = probe%s\n do = %s\n}\n", i, turn, previous)
		previous = fmt.Sprintf("data.probe_info.n%d.pid", i)
		reads = append(reads, fmt.Sprintf("data.probe_info.n%d", i))
	}
	config += fmt.Sprintf("output \"regions\" { value = [%s][*].region }\n", strings.Join(reads, ", "))

	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, config)
		for run := 1; run <= 2; run++ {
			assert.Equal(t, []string{"default", "a", "b", "c", "a", "default", "c", "b"}, output[[]string](t, g.plan(), "regions"))
			configured := slices.Sorted(slices.Values(g.probe.Processes("configure")))
			assert.Len(t, configured, 4*run)
			assert.Len(t, slices.Compact(configured), 4*run, "a process was configured twice")
		}
		assert.False(t, slices.ContainsFunc(g.probe.Processes("start"), probe.Running))
	})
}

func TestProtocol6GivesTheEnginesOwnPlanFromPartOfTheSchema(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, `
provider "probe" { region = ephemeral.probe_token.t.value }
provider "probe" { alias = "first" }
ephemeral "probe_token" "t" { provider = probe.first }
resource "probe_thing" "a" { value = provider::probe::twice("ab") }
`, "PROBE_LARGE=1")
		relayed := g.plan()
		assert.Contains(t, string(relayed.Changes), `{"region":"token","value":"abab"}`)
		assert.Equal(t, g.planWith(nil), relayed)

		var shown struct {
			Providers map[string]struct {
				Resources   map[string]json.RawMessage `json:"resource_schemas"`
				DataSources map[string]json.RawMessage `json:"data_source_schemas"`
				Lists       map[string]json.RawMessage `json:"list_resource_schemas"`
				Actions     map[string]json.RawMessage `json:"action_schemas"`
			} `json:"provider_schemas"`
		}
		require.NoError(t, json.Unmarshal(g.run(g.start(), "providers", "schema", "-json"), &shown))
		types := shown.Providers[probe.Address]
		assert.Equal(t, []string{"probe_thing"}, slices.Collect(maps.Keys(types.Resources)))
		assert.Empty(t, types.DataSources)
		assert.Empty(t, types.Actions)
		assert.NotContains(t, types.Lists, "probe_old")
	})
}

func TestAProviderThatMustBeAskedForItsSchemaIsAskedInEveryProcess(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", `
provider "probe" { alias = "other" }
resource "probe_thing" "a" {}
resource "probe_thing" "b" { provider = probe.other }
`, "PROBE_STRICT=1", "PROBE_LARGE=1")
	g.plan()
	assert.Equal(t, 2, g.probe.Count("configure"))
	assert.Subset(t, g.probe.Processes("schema"), g.probe.Processes("configure"))
	assert.Empty(t, g.cached("schema"))
}

// No plan makes a streaming call today, so this applies.
func TestAStreamingCallPassesEveryMessage(t *testing.T) {
	t.Parallel()
	g := newRig(t, "terraform", `action "probe_count" "c" {}`)
	out := g.run(g.start(), "apply", "-auto-approve", "-invoke=action.probe_count.c")
	assert.Regexp(t, `(?s)counted one.*counted two`, string(out))
}

const surroundingsConfig = `
data "probe_info" "i" {}
output "env" { value = split("\u001f", data.probe_info.i.env) }
output "dir" { value = data.probe_info.i.dir }
`

func inherited(t *testing.T, p planned) environment {
	return environment(output[[]string](t, p, "env")).without("PLUGIN_CLIENT_CERT", "PLUGIN_UNIX_SOCKET_DIR", "PLUGIN_PROTOCOL_VERSIONS")
}

func TestAProviderGetsTheEnginesEnvironmentAndDirectory(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, surroundingsConfig, "TF_VAR_odd-name=a\nb", "TWICE=1", "TWICE=2")
		relayed := g.plan()
		assert.Equal(t, 1, g.probe.Count("start"), "one process validates and plans")
		assert.Equal(t, inherited(t, g.planWith(nil)), inherited(t, relayed))
		assert.Equal(t, g.Dir, output[string](t, relayed, "dir"))
	})
}

func (g *rig) wrapEngine(exports string) {
	g.Write(enginetest.Files{"wrapper": "#!/bin/sh\nexport " + exports + "\nexec " + g.Engine + ` "$@"`})
	g.Engine = g.Path("engine")
	// A file that this process held open for writing during another test's fork could not be run.
	require.NoError(g.T, exec.Command("install", g.Path("wrapper"), g.Engine).Run())
}

func TestAProviderGetsWhatAWrapperGivesTheEngine(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", surroundingsConfig+`resource "probe_thing" "a" { value = "x" }`, "PROBE_LARGE=1")
	g.plan()
	g.wrapEngine("ACCOUNT=production PROBE_SENSITIVE=1")
	relayed := g.plan()
	assert.Equal(t, "production", inherited(t, relayed).get("ACCOUNT"))
	assert.Contains(t, string(relayed.Changes), `"after_sensitive":{"value":true}`)
}

func TestOverridesThatAWrapperBringsAreNoticed(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", surroundingsConfig)
	g.Write(enginetest.Files{"dev.tfrc": "provider_installation {\n dev_overrides {}\n direct {}\n}\n"})
	g.wrapEngine("TF_CLI_CONFIG_FILE=dev.tfrc")
	r := g.start()
	assert.ErrorContains(t, r.Check(g.fail(r)), "dev.tfrc sets dev_overrides")
	assert.Zero(t, g.probe.Count("configure"))
}

func TestAProviderGetsNothingOfOurs(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", surroundingsConfig, "OURS=added", "REPLACED=ours", "BOTH=ours", "DROPPED=1")
	options := g.options()
	options.PlainEnv = append(environment(g.env).without("OURS"), "REPLACED=theirs", "BOTH=theirs", "STRIPPED=theirs")
	r, err := Start(t.Context(), options)
	require.NoError(t, err)
	defer r.Close()
	g.wrapEngine("BOTH=wrapper; unset DROPPED")
	env := inherited(t, g.planWith(r))
	for name, want := range map[string]string{
		"OURS": "", reattachVariable: "", "REPLACED": "theirs", "STRIPPED": "theirs", "BOTH": "wrapper", "DROPPED": "",
	} {
		assert.Equal(t, want, env.get(name), name)
	}
}

func TestACrashIsReportedWithItsTrace(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, `data "probe_info" "i" { do = "crash" }`)
		r := g.start()
		failure := g.fail(r)
		assert.ErrorContains(t, failure, "Plugin did not respond")
		require.NoError(t, r.Check(failure), "the failure is the provider's")
		require.Len(t, r.Crashes(), 1)
		assert.Equal(t, probe.Address, r.Crashes()[0].Provider)
		assert.Regexp(t, `(?s)^panic: the probe was told to crash.*ReadDataSource`, r.Crashes()[0].Trace)
	})
}

func TestATypeThatWasNotShownIsTheRelaysFault(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, "")
		r := g.start()
		for _, block := range []string{`resource "probe_thing"`, `data "probe_info"`, `ephemeral "probe_token"`} {
			g.Write(enginetest.Files{"unseen.tf": block + ` "a" {}`})
			assert.Error(t, r.Check(g.fail(r)), block)
		}
		g.Write(enginetest.Files{"unseen.tf": `resource "probe_thing" "a" {}`})
		g.run(nil, "apply", "-auto-approve")
		g.Write(enginetest.Files{"unseen.tf": ""})
		assert.Error(t, r.Check(g.fail(r)))

		g.stateTypes = []string{"probe_thing"}
		assert.Contains(t, string(g.plan().Changes), `"actions":["delete"]`)
	})
}

func TestAnEngineThatCannotReachTheRelayIsTheRelaysFault(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, `resource "probe_thing" "a" {}`)
		r := g.start()
		require.NoError(t, os.Remove(r.keeper.socket(0)))
		assert.Error(t, r.Check(g.fail(r)))
	})
}

func TestAnInterruptStopsTheProvider(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		g := newRig(t, engine, `data "probe_info" "i" { do = "hang" }`)
		r := g.start()
		plan := g.command(r, "plan")
		require.NoError(t, plan.Start())
		require.Eventually(t, func() bool { return g.probe.Count("child") == 1 }, patience, poll)
		require.NoError(t, plan.Process.Signal(os.Interrupt))
		_ = plan.Wait() // the engines differ on whether this is a failure
		assert.Equal(t, g.probe.Processes("configure"), g.probe.Processes("stop"))

		r.Close()
		assert.Eventually(t, func() bool { return !probe.Running(g.probe.Processes("child")[0]) }, patience, poll)
		assert.NoDirExists(t, r.keeper.dir)
	})
}

func TestProviderLogsGoWhereTheEnginesWould(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", `data "probe_info" "i" { do = "log" }`, "TF_LOG=", "TF_LOG_PROVIDER=warn", "TF_LOG_PATH=engine.log")
	g.plan()
	assert.NotContains(t, string(g.Read("engine.log")), "a detail from the probe")
	g.env = append(g.env, "TF_LOG_PROVIDER=debug")
	g.plan()
	assert.Regexp(t, `provider.terraform-provider-probe_v1.0.0: .*a detail from the probe`, string(g.Read("engine.log")))
}

func TestSocketsArePrivate(t *testing.T) {
	t.Parallel()
	r := newRig(t, "tofu", "").start()
	info, err := os.Stat(filepath.Dir(r.keeper.socket(0)))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	assert.Contains(t, r.Env(), r.keeper.socket(0))
}

// TestMain also stands in for a command that is killed in the middle of a plan.
func TestMain(m *testing.M) {
	dir := os.Getenv("RELAY_TEST_PLAN_IN")
	if dir == "" {
		fixedSchemas = append(fixedSchemas, "test/probe")
		os.Exit(m.Run())
	}
	read := func(name string) []byte {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return text
	}
	r, err := Start(context.Background(), Options{
		Installed: filepath.Join(dir, ".terraform", "providers"), Lock: read(".terraform.lock.hcl"), Used: []string{probe.Address},
		Files: map[string][]byte{"main.tf": read("main.tf")}, OpenTofu: true, StartDir: dir, Dir: dir, Env: os.Environ(), PlainEnv: os.Environ(),
	})
	if err != nil {
		panic(err)
	}
	plan := exec.Command("tofu", "plan")
	plan.Dir, plan.Env = dir, append(os.Environ(), r.Env())
	if err := plan.Start(); err != nil {
		panic(err)
	}
	fmt.Println(r.keeper.dir, r.keeper.watchdog.Process.Pid, plan.Process.Pid)
	_ = plan.Wait()
}

func TestNothingOutlivesAKill(t *testing.T) {
	t.Parallel()
	g := newRig(t, "tofu", `data "probe_info" "i" { do = "hang" }`)
	command := exec.Command(os.Args[0])
	command.Env = append(g.env, "RELAY_TEST_PLAN_IN="+g.Dir)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	var sockets string
	var watchdog, engine int
	_, err = fmt.Fscan(out, &sockets, &watchdog, &engine)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return g.probe.Count("child") == 1 }, patience, poll)
	started := slices.Concat(g.probe.Processes("start"), g.probe.Processes("child"), []int{watchdog, engine})
	for _, pid := range started {
		require.True(t, probe.Running(pid))
	}

	require.NoError(t, command.Process.Kill())
	require.Error(t, command.Wait())
	require.Eventually(t, func() bool { return !slices.ContainsFunc(started, probe.Running) }, patience, poll)
	assert.NoDirExists(t, sockets)
}
