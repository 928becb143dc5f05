//go:build unix

package cli

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/pgtest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Each instance of slow writes KEY.started, and then waits for the file go.
const pausing = `
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  count = 8
  input = terraform_data.first.id
  provisioner "local-exec" {
    command = "touch ${count.index}.started; while [ ! -e go ] && [ -e main.tf ]; do sleep 0.1; done"
  }
}
`

func TestEightProcessesAtOnce(t *testing.T) {
	t.Parallel()
	sqlite := func(t testing.TB) string { return filepath.Join(t.TempDir(), "ledger.db") }
	for name, ledger := range map[string]func(testing.TB) string{"sqlite": sqlite, "postgres": pgtest.URL} {
		t.Run(name, func(t *testing.T) {
			u := newOperator(t, pausing)
			location := "--ledger=" + ledger(t)
			u.Run("apply", "-auto-approve", "-target=terraform_data.first")
			processes := map[*exec.Cmd]*bytes.Buffer{}
			for i := range 8 {
				cmd, stdout := u.process("apply", location, "--confirm-scope", fmt.Sprintf("--target=terraform_data.slow[%d]", i))
				require.NoError(t, cmd.Start())
				processes[cmd] = stdout
			}
			// No engine can end until all eight are applying.
			for i := range 8 {
				u.await(fmt.Sprintf("%d.started", i))
			}
			assert.Len(t, u.json(exitDone, "state", "unlock", location).Leases, 8)

			for _, wait := range []string{"--wait=0", "--wait=200ms"} {
				refused := u.json(exitConflict, "apply", location, wait, "--confirm-scope", "--target=terraform_data.slow[3]")
				assert.Regexp(t, `^terraform_data.slow\[3\] is reserved by .*\(pid \d+\)`, refused.Diagnostics[len(refused.Diagnostics)-1].Summary)
			}
			u.json(exitConflict, "state", "mv", location, "terraform_data.first", "terraform_data.renamed")

			u.Write(enginetest.Files{"go": ""})
			for cmd, stdout := range processes {
				require.NoError(t, cmd.Wait(), "%s", stdout)
			}
			u.Run("plan", "-detailed-exitcode")
			assert.Len(t, u.json(exitDone, "runs", "list", location, "--status=applied").Runs, 8)
		})
	}
}

func TestCtrlCStopsTheEngineAndCommits(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		u := &operator{Workspace: enginetest.New(t, engine, enginetest.Files{"main.tf": pausing}), t: t}
		cmd, stdout := u.process("apply", "--engine", engine, "--target=terraform_data.slow[0]", "--confirm-scope")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		require.NoError(t, cmd.Start())
		u.await("0.started")
		for range 2 { // a second one would make a plain engine lose its state
			require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
		}
		require.EqualError(t, cmd.Wait(), "exit status 1")

		result := decode(t, stdout.String())
		assert.Equal(t, []diag.Code{diag.Canceled, diag.ApplyIncomplete}, result.codes(diag.Error))
		assert.Equal(t, lifecycle.Failed, result.Run.Status)
		assert.Equal(t, "[{terraform_data.slow[0]}]", fmt.Sprint(result.Remaining))
		assert.Equal(t, []string{"terraform_data.first", "terraform_data.slow[0]"}, u.json(exitDone, "state", "list").Inventory)
		assert.Contains(t, string(u.Read("terraform.tfstate")), "tainted")
		assert.Contains(t, u.text(exitDone, "state", "unlock"), "Nothing is reserved.")
	})
}

func TestAKilledApplyIsCommittedWithoutHelp(t *testing.T) {
	u := newOperator(t, pausing)
	cmd, _ := u.process("apply", "--target=terraform_data.slow[0]", "--confirm-scope")
	require.NoError(t, cmd.Start())
	u.await("0.started")
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	require.Eventually(t, func() bool {
		committed, _ := filepath.Glob(u.Path(".tfclosure/applies/*/committed"))
		return len(committed) > 0
	}, time.Minute, 20*time.Millisecond)
	assert.Contains(t, string(u.Read("terraform.tfstate")), "tainted")
	_, err := u.Try("plan")
	require.Error(t, err, "what is half made stays held until a person has seen it")
	u.text(exitDone, "state", "recover")
	u.Run("plan", "-lock-timeout=1m")
	assert.Contains(t, u.text(exitDone, "state", "unlock"), "Nothing is reserved.")
	assert.Len(t, u.json(exitDone, "runs", "list", "--status=failed").Runs, 1)
}

func TestAnUnattendedApplyPrintsItsPlanFirstAndOnce(t *testing.T) {
	u := newOperator(t, pausing)
	cmd := u.shell("exec tfclosure apply '--target=terraform_data.slow[0]' --confirm-scope >log 2>&1")
	require.NoError(t, cmd.Start())
	u.await("0.started")
	assert.Contains(t, string(u.Read("log")), "Plan: 2 to add")
	require.Eventually(t, func() bool { return bytes.Contains(u.Read("log"), []byte("Applying (1 of 2 steps done")) }, time.Minute, 50*time.Millisecond)
	u.Write(enginetest.Files{"go": ""})
	require.NoError(t, cmd.Wait())
	assert.Equal(t, 1, bytes.Count(u.Read("log"), []byte("Plan: 2 to add")))
}
