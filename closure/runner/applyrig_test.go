package runner_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

var applyConfirmed = runner.ApplyOptions{Confirm: true}

// applyRig is an initialised workspace with a ledger, under the command's rules.
type applyRig struct {
	*enginetest.Workspace
	t        *testing.T
	location string
	ledger   *ledger.Ledger
	closer   io.Closer
	options  runner.Options
}

func applyRigOn(t *testing.T, w *enginetest.Workspace) *applyRig {
	rig := &applyRig{Workspace: w, t: t}
	rig.options = runner.Options{Dir: w.Dir, Engine: w.Engine, Workspace: lifecycle.Workspace{Name: "test"}}
	rig.useLedger(filepath.Join(t.TempDir(), "ledger.db"))
	return rig
}

// applyRigFor has no state yet. A configuration of terraform_data alone needs no init.
func applyRigFor(t *testing.T, engine, config string) *applyRig {
	return applyRigOn(t, enginetest.New(t, engine, enginetest.Files{"main.tf": config}))
}

// applyRigAfter has applied one configuration with the plain engine, and now holds the next.
func applyRigAfter(t *testing.T, engine, applied, next string) *applyRig {
	rig := applyRigFor(t, engine, applied)
	rig.Run("apply", "-auto-approve")
	rig.configure(next)
	return rig
}

func (rig *applyRig) useLedger(location string) {
	l, closer, err := ledgerdb.Open(rig.t.Context(), location)
	require.NoError(rig.t, err)
	rig.t.Cleanup(func() { _ = closer.Close() })
	rig.location, rig.ledger, rig.closer, rig.options.Ledger = location, l, closer, l
}

func (rig *applyRig) configure(config string) { rig.Write(enginetest.Files{"main.tf": config}) }

func (rig *applyRig) runner() *runner.Runner { return rig.runnerAt("", nil) }

// runnerAt returns a runner that does something the first time that it reaches a step.
func (rig *applyRig) runnerAt(step runner.Step, do func()) *runner.Runner {
	options := rig.options
	if step == runner.Applied || step == runner.Merging { // the test is about the commit
		options = runner.WritingOnlyAtTheEnd(options)
	}
	var once sync.Once
	options.Progress = func(event runner.Event) {
		if event.Step == step {
			once.Do(do)
		}
	}
	r, err := runner.New(rig.t.Context(), options)
	require.NoError(rig.t, err)
	return r
}

func applyTo(targets ...string) runner.Request {
	var addresses []target.Address
	for _, text := range targets {
		addresses = append(addresses, target.MustParse(text))
	}
	return runner.Request{Targets: target.NewSet(addresses...), All: len(targets) == 0}
}

func (rig *applyRig) apply(request runner.Request) *runner.Result {
	rig.t.Helper()
	result, err := rig.runner().Apply(rig.t.Context(), request, applyConfirmed)
	require.NoError(rig.t, err)
	return result
}

func (rig *applyRig) save(request runner.Request) *closure.Spec {
	rig.t.Helper()
	request.Save = true
	result, err := rig.runner().Plan(rig.t.Context(), request)
	require.NoError(rig.t, err)
	return result.Spec
}

func (rig *applyRig) recover(options runner.RecoverOptions) *runner.Result {
	rig.t.Helper()
	results, err := rig.runner().Recover(rig.t.Context(), options)
	require.NoError(rig.t, err)
	require.Len(rig.t, results, 1)
	return results[0]
}

func (rig *applyRig) state() *state.State {
	rig.t.Helper()
	latest, err := rig.runner().State(rig.t.Context())
	require.NoError(rig.t, err)
	return latest
}

func (rig *applyRig) inventory() []string { return applyNames(rig.state().Inventory()) }

func (rig *applyRig) object(address string) state.Object {
	rig.t.Helper()
	for object := range rig.state().Objects(target.MustParse(address)) {
		return object
	}
	rig.t.Fatalf("the state has no %s", address)
	return state.Object{}
}

// settled requires that the engine's own full plan has nothing to do, and that nothing is left behind.
func (rig *applyRig) settled(options ...string) {
	rig.t.Helper()
	rig.Run(append([]string{"plan", "-detailed-exitcode", "-no-color"}, options...)...)
	left, _ := os.ReadDir(rig.Path(".tfclosure/applies"))
	require.Empty(rig.t, left)
	leases, err := rig.ledger.Leases(rig.t.Context(), "test")
	require.NoError(rig.t, err)
	require.Empty(rig.t, leases)
}

func (rig *applyRig) releaseAll() {
	leases, err := rig.ledger.Leases(rig.t.Context(), "test")
	require.NoError(rig.t, err)
	require.NotEmpty(rig.t, leases)
	for _, lease := range leases {
		_, err := rig.runner().Unlock(rig.t.Context(), string(lease.ID))
		require.NoError(rig.t, err)
	}
}

func (rig *applyRig) await(name string) {
	rig.t.Helper()
	require.Eventually(rig.t, func() bool {
		_, err := os.Stat(rig.Path(name))
		return err == nil
	}, 2*time.Minute, 10*time.Millisecond, "%s has not appeared", name)
}

func (rig *applyRig) touch(name string) { rig.Write(enginetest.Files{name: ""}) }

// applyInBackground returns a function that waits for the outcome.
func applyInBackground(t *testing.T, r *runner.Runner, request runner.Request, options runner.ApplyOptions) func() (*runner.Result, error) {
	wait := sync.OnceValues(func() (*runner.Result, error) { return r.Apply(t.Context(), request, options) })
	go wait() //nolint:errcheck // the caller gets it
	t.Cleanup(func() { _, _ = wait() })
	return wait
}

func applyNames[T fmt.Stringer](items []T) (names []string) {
	for _, item := range items {
		names = append(names, item.String())
	}
	return names
}

// applyData declares a terraform_data resource.
func applyData(name string, lines ...string) string {
	text := `resource "terraform_data" "` + name + "\" {\n"
	for _, line := range lines {
		text += "  " + line + "\n"
	}
	return text + "}\n"
}

func applyRuns(command string) string {
	return fmt.Sprintf(`provisioner "local-exec" { command = %q }`, command)
}

// applyPauses writes NAME.started, and then waits for NAME.go.
func applyPauses(name string) string {
	return applyRuns(fmt.Sprintf("touch %s.started; while [ ! -e %[1]s.go ] && [ -e main.tf ]; do sleep 0.02; done", name))
}

func (rig *applyRig) awaitText(name, text string) {
	rig.t.Helper()
	require.Eventually(rig.t, func() bool {
		content, _ := os.ReadFile(rig.Path(name))
		return strings.Contains(string(content), text)
	}, 2*time.Minute, 10*time.Millisecond, "%s does not say %q", name, text)
}

// applyMade records each object that really comes to exist.
var applyMade = applyRuns("echo ${self.id} >> made")

// holdsAllThatWasMade requires that no object was lost, or made twice.
func (rig *applyRig) holdsAllThatWasMade(count int) {
	rig.t.Helper()
	rig.holdsAllIn("made", count)
}

func (rig *applyRig) holdsAllIn(log string, count int) {
	rig.t.Helper()
	made := strings.Fields(string(rig.Read(log)))
	require.Len(rig.t, made, count)
	var latest strings.Builder
	_, err := rig.state().WriteTo(&latest)
	require.NoError(rig.t, err)
	for _, id := range made {
		require.Contains(rig.t, latest.String(), id)
	}
}
