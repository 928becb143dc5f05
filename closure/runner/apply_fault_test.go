//go:build unix

package runner_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/pgtest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

const (
	applyFaultVariable = "TFCLOSURE_TEST_FAULT"
	applyFileLimit     = 400 << 10
)

// With the variable set, the test program is one apply of terraform_data.a that meets a fault at a step.
func init() {
	words := strings.Split(os.Getenv(applyFaultVariable), "\n")
	if len(words) != 4 {
		return
	}
	fault, step, engine, location := words[0], runner.Step(words[1]), words[2], words[3]
	ctx := context.Background()
	var limit syscall.Rlimit
	limited := false
	_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)
	l, _, err := ledgerdb.Open(ctx, location)
	r, newErr := runner.New(ctx, runner.Options{Engine: engine, Ledger: l, Workspace: lifecycle.Workspace{Name: "test"}, Progress: func(event runner.Event) {
		switch {
		case fault == "kill" && event.Step == step:
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		case event.Step == step:
			limited = true
			limit.Cur = applyFileLimit
		case fault == "no room" && limited && event.Step == runner.Log: // the engine has started, and keeps its own limit
			limit.Cur = 1
		case fault == "no room" && event.Step == runner.Waiting:
			fmt.Println(event.Message)
			limit.Cur = limit.Max
		}
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
	}})
	if err = errors.Join(err, newErr); err == nil {
		_, err = r.Apply(ctx, applyTo("terraform_data.a"), applyConfirmed)
	}
	fmt.Println(err)
	os.Exit(0)
}

func (rig *applyRig) process(fault string, step runner.Step) *exec.Cmd {
	program, err := os.Executable()
	require.NoError(rig.t, err)
	cmd := exec.Command(program)
	cmd.Dir = rig.Dir
	cmd.Env = append(cmd.Environ(), applyFaultVariable+"="+strings.Join([]string{fault, string(step), rig.Engine, rig.location}, "\n"))
	return cmd
}

// applyMade records each object that really comes to exist.
var applyMade = applyRuns("echo ${self.id} >> made")

// holdsAllThatWasMade requires that no object was lost, or made twice.
func (rig *applyRig) holdsAllThatWasMade(count int) {
	rig.t.Helper()
	made := strings.Fields(string(rig.Read("made")))
	require.Len(rig.t, made, count)
	for _, id := range made {
		assert.Contains(rig.t, string(rig.Read("terraform.tfstate")), id)
	}
}

func TestKillAtEachStep(t *testing.T) {
	t.Parallel()
	old := applyData("old", applyMade)
	first := applyRigAfter(t, "terraform", old, old)
	for step, recovered := range map[runner.Step]lifecycle.Status{
		runner.Reserved: "", runner.Claimed: lifecycle.Failed, runner.Applying: lifecycle.Failed, runner.Applied: lifecycle.Applied,
		runner.Merging: lifecycle.Applied, runner.Committed: lifecycle.Applied, runner.Recorded: lifecycle.Applied, runner.Released: "",
	} {
		t.Run(string(step), func(t *testing.T) {
			t.Parallel()
			rig := applyRigFor(t, "terraform", old+applyData("a", "count = 2", "input = terraform_data.old.id", applyMade))
			rig.Write(enginetest.Files{"terraform.tfstate": string(first.Read("terraform.tfstate")), "made": string(first.Read("made"))})
			require.ErrorContains(t, rig.process("kill", step).Run(), "killed")
			if step == runner.Applied || step == runner.Merging {
				_, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
				require.ErrorIs(t, err, diag.RecoveryNeeded)
			}
			if recovered != "" {
				assert.Equal(t, recovered, rig.recover(runner.RecoverOptions{}).Run.Status)
			}
			again, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{})
			require.NoError(t, err)
			assert.Empty(t, again)
			if step == runner.Reserved {
				rig.releaseAll() // sooner than it expires
			}
			if recovered != lifecycle.Applied && step != runner.Released {
				rig.apply(applyTo("terraform_data.a"))
			}
			rig.holdsAllThatWasMade(3)
			rig.settled()
		})
	}
}

func TestKillWhileTheEngineRuns(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigFor(t, engine, applyData("first", applyMade, applyPauses("first"))+applyData("a", "input = terraform_data.first.id", applyMade))
		process := rig.process("", "")
		require.NoError(t, process.Start())
		rig.await("first.started")
		none, err := rig.runner().Recover(t.Context(), runner.RecoverOptions{})
		require.NoError(t, err)
		require.Empty(t, none, "a live apply is left alone")
		require.NoError(t, process.Process.Kill())
		require.Error(t, process.Wait())

		// The engine lives on. The ledger is lost as well.
		rig.useLedger(rig.location + ".new")
		results, err := rig.runnerAt(runner.Waiting, func() {
			_, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), runner.ApplyOptions{DryRun: true})
			assert.ErrorIs(t, err, diag.RecoveryNeeded, "while it is being recovered")
			rig.touch("first.go")
		}).Recover(t.Context(), runner.RecoverOptions{})
		require.NoError(t, err)
		require.Len(t, results, 1)
		assert.Empty(t, results[0].Remaining)
		rig.holdsAllThatWasMade(2)
		rig.settled()
	})
}

func TestKilledEngineLosesNothingOlder(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		rig := applyRigAfter(t, engine, applyData("old"), applyData("old")+applyData("a", "input = terraform_data.old.id", applyRuns("kill -9 $PPID")))
		result, err := rig.runner().Apply(t.Context(), applyTo(), applyConfirmed)
		require.ErrorIs(t, err, diag.ApplyIncomplete)
		assert.Equal(t, []string{"terraform_data.a"}, applyNames(result.Remaining))
		assert.Equal(t, []string{"terraform_data.old"}, rig.inventory())
	})
}

func TestRecoveryDoesNotRepeatACommit(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a"))
	require.Error(t, rig.process("kill", runner.Committed).Run())
	rig.Run("destroy", "-auto-approve")
	rig.recover(runner.RecoverOptions{})
	assert.Empty(t, rig.inventory())
}

func TestFullDiskAtTheCommit(t *testing.T) {
	t.Parallel()
	large := applyData("large", fmt.Sprintf(`input = format("%%%ds", "")`, applyFileLimit))
	rig := applyRigAfter(t, "terraform", large, large+applyData("a", applyMade))
	rig.useLedger(pgtest.URL(t))
	before := rig.Read("terraform.tfstate")
	out, err := rig.process("limit", runner.Applied).Output()
	require.NoError(t, err)
	assert.Contains(t, string(out), "file too large")
	assert.Contains(t, string(out), "Runner.Recover")
	assert.Equal(t, before, rig.Read("terraform.tfstate"))
	rig.recover(runner.RecoverOptions{})
	rig.holdsAllThatWasMade(1)
	rig.settled()
}

func TestFullDiskForTheEngine(t *testing.T) {
	t.Parallel()
	// Indented, this is over the limit. The engine can only print it, in one line.
	deep := strings.Repeat("[", 120) + "range(1000)" + strings.Repeat("]", 120)
	for _, fault := range []string{"limit", "no room"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			rig := applyRigFor(t, "terraform", applyData("a", "triggers_replace = ["+deep+", "+deep+"]", applyMade))
			rig.useLedger(pgtest.URL(t))
			out, err := rig.process(fault, runner.Applying).Output()
			require.NoError(t, err)
			require.Contains(t, string(out), "file too large")
			assert.NotContains(t, string(out), ",997,")
			if fault == "no room" { // for a while, the result was only in memory
				assert.Contains(t, string(out), "Make room")
				rig.recover(runner.RecoverOptions{})
			}
			rig.holdsAllThatWasMade(1)
			assert.NoFileExists(t, rig.Path("errored.tfstate"))
			rig.settled()
		})
	}
}

func TestRecoveryFromTheEnginesErroredState(t *testing.T) {
	t.Parallel()
	rig := applyRigAfter(t, "terraform", applyData("old"), applyData("old")+applyData("a", "input = terraform_data.old.id", applyMade))
	rig.Write(enginetest.Files{"errored.tfstate": "from an earlier day"})
	require.Error(t, rig.process("kill", runner.Applied).Run())
	applies, err := os.ReadDir(rig.Path(".tfclosure/applies"))
	require.NoError(t, err)
	own := ".tfclosure/applies/" + applies[0].Name() + "/terraform.tfstate"
	result := string(rig.Read(own))

	// Neither an empty result nor another apply's may be taken for a deletion.
	rig.Write(enginetest.Files{own: "", "errored.tfstate": `{"version":4,"serial":99,"resources":[]}`})
	_, err = rig.runner().Recover(t.Context(), runner.RecoverOptions{})
	require.ErrorIs(t, err, diag.RecoveryNeeded)

	rig.Write(enginetest.Files{"errored.tfstate": result})
	rig.recover(runner.RecoverOptions{})
	rig.holdsAllThatWasMade(1)
	assert.NoFileExists(t, rig.Path("errored.tfstate"))
	rig.settled()
}

func TestLostDatabaseKeepsTheResult(t *testing.T) {
	t.Parallel()
	rig := applyRigFor(t, "terraform", applyData("a", applyMade))
	rig.useLedger(pgtest.URL(t))
	location, err := url.Parse(rig.location)
	require.NoError(t, err)
	admin, err := sql.Open("pgx", pgtest.URL(t))
	require.NoError(t, err)
	defer admin.Close()
	allow := func(allowed bool) {
		_, err := admin.Exec(fmt.Sprintf("ALTER DATABASE %s ALLOW_CONNECTIONS %t", location.Path[1:], allowed))
		require.NoError(t, err)
		_, err = admin.Exec("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1 AND NOT $2", location.Path[1:], allowed)
		require.NoError(t, err)
	}
	result, err := rig.runnerAt(runner.Applied, func() { allow(false) }).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.LedgerUnavailable)
	require.ErrorIs(t, err, diag.RecoveryNeeded)
	assert.False(t, result.Committed)

	allow(true)
	rig.recover(runner.RecoverOptions{})
	runs, err := rig.ledger.Runs(t.Context(), ledger.Filter{Status: lifecycle.Applied})
	require.NoError(t, err)
	assert.Len(t, runs, 1)
	rig.holdsAllThatWasMade(1)
	rig.settled()
}
