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
	"time"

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
	options := runner.Options{Engine: engine, Ledger: l, Workspace: lifecycle.Workspace{Name: "test"}, Progress: func(event runner.Event) {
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
	}}
	if fault == "limit" || fault == "no room" {
		options = runner.WritingOnlyAtTheEnd(options)
	}
	r, newErr := runner.New(ctx, options)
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

func TestKillAtEachStep(t *testing.T) {
	t.Parallel()
	steps := []runner.Step{runner.Reserved, runner.Claimed, runner.Applying, runner.Applied, runner.Merging, runner.Committed, runner.Recorded, runner.Released}
	recoveredAs := map[runner.Step]lifecycle.Status{
		runner.Claimed: lifecycle.Failed, runner.Applying: lifecycle.Failed, runner.Applied: lifecycle.Applied,
		runner.Merging: lifecycle.Applied, runner.Committed: lifecycle.Applied, runner.Recorded: lifecycle.Applied,
	}
	for name, backend := range lockingBackends {
		for i, step := range steps {
			t.Run(name+"/"+string(step), func(t *testing.T) {
				t.Parallel()
				team := newTeam(t, []string{"terraform", "tofu"}[(i+len(name))%2], backend(t), applyData("a", "count = 2", teamMade))
				killed, other := team.clone(), team.clone()
				require.ErrorContains(t, killed.process("kill", step).Run(), "killed")
				if recoveredAs[step] != "" {
					other.requireLockedOut()
					assert.Equal(t, recoveredAs[step], killed.recover(runner.RecoverOptions{}).Run.Status)
				}
				again, err := killed.runner().Recover(t.Context(), runner.RecoverOptions{})
				require.NoError(t, err)
				assert.Empty(t, again)
				if step == runner.Reserved {
					killed.releaseAll() // sooner than it expires
				}
				other.apply(applyTo("terraform_data.a"))
				team.holdsAllThatWasMade(other, 2)
				killed.settled()
			})
		}
	}
}

func TestAnUnfinishedApplyKeepsItsObjectsHoweverLong(t *testing.T) {
	t.Parallel()
	team := newTeam(t, "terraform", localSharedBackend(t), applyData("a", teamMade)+applyData("b", teamMade))
	killed := team.clone()
	other := team.cloneSharing(killed)
	require.Error(t, killed.process("kill", runner.Applied).Run())
	db, err := sql.Open("sqlite", killed.location)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("UPDATE tfclosure_leases SET expires = 0")
	require.NoError(t, err)

	other.apply(applyTo("terraform_data.b"))
	_, err = other.runner().Apply(t.Context(), replacing("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.ReservationConflict)
	assert.ErrorContains(t, err, "belongs to an unfinished apply")
	killed.recover(runner.RecoverOptions{})
	team.holdsAllThatWasMade(other, 2)
	other.settled()
}

func TestProgressOutlivesALostMachine(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"local", "pg"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// OpenTofu takes 20 seconds to write anything, as in a plain apply.
			team := newTeam(t, "terraform", lockingBackends[name](t), applyData("first", teamMade)+applyData("a", "input = terraform_data.first.id", applyPauses("a")))
			lost, other := team.clone(), team.clone()
			process := lost.process("", "")
			require.NoError(t, process.Start())
			require.Eventually(t, func() bool { return len(other.inventory()) > 0 }, 2*time.Minute, 250*time.Millisecond)
			require.NoError(t, process.Process.Kill())
			require.Error(t, process.Wait())
			require.Eventually(t, func() bool { return os.RemoveAll(lost.Dir) == nil }, time.Minute, 10*time.Millisecond)

			other.touch("a.go")
			other.apply(applyTo("terraform_data.a"))
			team.holdsAllThatWasMade(other, 1)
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

		// The engine ends what it has begun, and starts nothing. The ledger is lost as well.
		_, err = rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), runner.ApplyOptions{DryRun: true})
		assert.ErrorIs(t, err, diag.RecoveryNeeded)
		rig.useLedger(rig.location + ".new")
		recovered := rig.recover(runner.RecoverOptions{})
		assert.Equal(t, []string{"terraform_data.a", "terraform_data.first"}, applyNames(recovered.Remaining))
		rig.holdsAllThatWasMade(1)
		rig.Run("plan")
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
	rig.Run("destroy", "-auto-approve", "-lock=false")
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

func TestALedgerThatIsDownDoesNotHoldUpTheCommit(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"local", "http"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			team := newTeam(t, "terraform", lockingBackends[name](t), applyData("a", teamMade))
			rig := team.clone()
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
			require.NoError(t, err)
			assert.True(t, result.Committed)
			assert.Equal(t, diag.LedgerUnavailable, result.Diagnostics[0].Code)
			rig.Run("plan", "-detailed-exitcode") // the lock is free too

			allow(true)
			rig.recover(runner.RecoverOptions{})
			runs, err := rig.ledger.Runs(t.Context(), ledger.Filter{Status: lifecycle.Applied})
			require.NoError(t, err)
			assert.Len(t, runs, 1)
			team.holdsAllThatWasMade(rig, 1)
			rig.settled()
		})
	}
}
