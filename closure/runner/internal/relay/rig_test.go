//go:build linux

package relay

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/probe"
)

// rig is a workspace with the probe, in which an engine runs with a relay or without.
type rig struct {
	*enginetest.Workspace
	probe      *probe.Probe
	env        []string
	stateTypes []string
}

func newRig(t *testing.T, program, config string, env ...string) *rig {
	w := enginetest.New(t, program, enginetest.Files{"main.tf": probe.Required + config})
	g := &rig{Workspace: w, probe: probe.Install(w)}
	g.env = slices.Concat(os.Environ(), g.probe.Env(), []string{"TF_INPUT=0", "TF_IN_AUTOMATION=1", "PWD=" + w.Dir, "CHECKPOINT_DISABLE=1"}, env)
	return g
}

func (g *rig) options() Options {
	return Options{
		Installed: g.Path(".terraform/providers"), Lock: g.Read(".terraform.lock.hcl"),
		Used:  []string{probe.Address},
		Files: map[string][]byte{"main.tf": g.Read("main.tf")}, StateTypes: g.stateTypes,
		OpenTofu: g.Engine == "tofu", StartDir: g.Dir, Dir: g.Dir, Env: g.env, PlainEnv: g.env,
	}
}

func (g *rig) start() *Relay {
	g.T.Helper()
	r, err := Start(g.T.Context(), g.options())
	require.NoError(g.T, err)
	g.T.Cleanup(r.Close)
	return r
}

// command runs the engine through r, or by itself if r is nil.
func (g *rig) command(r *Relay, args ...string) *exec.Cmd {
	cmd := exec.Command(g.Engine, args...)
	cmd.Dir, cmd.Env = g.Dir, slices.Clone(g.env)
	if r != nil {
		cmd.Env = append(cmd.Env, r.Env())
	}
	return cmd
}

func (g *rig) run(r *Relay, args ...string) []byte {
	g.T.Helper()
	var complaints bytes.Buffer
	cmd := g.command(r, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	require.NoError(g.T, err, "%s%s", out, &complaints)
	return out
}

// fail runs a plan that must fail.
func (g *rig) fail(r *Relay) error {
	g.T.Helper()
	cmd := g.command(r)
	_, err := engine.Engine{Path: cmd.Path, Dir: cmd.Dir, Env: cmd.Env}.Stream(g.T.Context(), func(string) {}, "plan", "-json")
	require.Error(g.T, err)
	return err
}

type planned struct {
	Changes json.RawMessage `json:"resource_changes"`
	Outputs map[string]struct {
		After json.RawMessage
	} `json:"output_changes"`
}

func (g *rig) planWith(r *Relay) (p planned) {
	g.T.Helper()
	g.run(r, "plan", "-out=plan")
	require.NoError(g.T, json.Unmarshal(g.run(r, "show", "-json", "plan"), &p))
	return p
}

// plan uses a relay of its own, which must find no fault.
func (g *rig) plan() planned {
	g.T.Helper()
	r := g.start()
	defer r.Close()
	p := g.planWith(r)
	require.NoError(g.T, r.Check(nil))
	require.Empty(g.T, r.Crashes())
	return p
}

func output[T any](t *testing.T, p planned, name string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(p.Outputs[name].After, &value))
	return value
}

func (g *rig) cached(kind string) []string {
	entries, err := filepath.Glob(filepath.Join(g.probe.Home, "tfclosure", cacheName, kind+"-*"))
	require.NoError(g.T, err)
	return entries
}

// schema returns what the engine would be shown, with no engine.
func (g *rig) schema() (shown schema, fromCache bool) {
	g.T.Helper()
	r := g.start()
	defer r.Close()
	pool := r.providers[0].pool.Load()
	shown, err := pool.schema(g.T.Context())
	require.NoError(g.T, err)
	return shown, pool.fromCache
}
