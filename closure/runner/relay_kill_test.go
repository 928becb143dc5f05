//go:build linux

package runner_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
)

func TestRelayOutlivesAKilledApplyUntilTheEngineEnds(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		w, p := probeWorkspace(t, engine, `
resource "probe_thing" "first" { value = "under way" }
resource "probe_thing" "second" { value = probe_thing.first.value }
`+applyData("a", "input = probe_thing.second.value"))
		pause := filepath.Join(p.Home, "pause")
		require.NoError(t, os.WriteFile(pause, nil, 0o600))
		rig := applyRigOn(t, w)
		process := rig.process("", "")
		process.Env = append(process.Env, p.Env()...)
		require.NoError(t, process.Start())
		await := func(holds func() bool) { require.Eventually(t, holds, time.Minute, 10*time.Millisecond) }
		await(func() bool { _, err := os.Stat(filepath.Join(p.Home, "env")); return err == nil })
		require.NoError(t, process.Process.Kill())
		require.Error(t, process.Wait())

		await(func() bool { return p.Count("stop") > 0 })
		require.NoError(t, os.Remove(pause))
		rig.options.Env = p.Env()
		rig.recover(runner.RecoverOptions{})
		assert.Equal(t, []string{"probe_thing.first"}, rig.inventory())
		assert.Equal(t, 1, p.Count("apply"))
		assert.Equal(t, p.Processes("start"), p.Processes("relayed"))

		sockets := filepath.Dir(environmentOfApply(t, p)["PLUGIN_UNIX_SOCKET_DIR"])
		await(func() bool { _, err := os.Stat(sockets); return err != nil })
		assert.False(t, slices.ContainsFunc(p.Processes("start"), probe.Running))
	})
}
