package runner_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/awstest"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/pgtest"
)

// lockingBackends each return the configuration of a new state. That of s3 needs scripts/test-aws.
var lockingBackends = map[string]func(*testing.T) string{
	"local": localSharedBackend,
	"http":  func(t *testing.T) string { return new(applyServer).backend(t, true) },
	"pg":    applyPostgresBackend,
	"s3":    func(t *testing.T) string { return awstest.Backend(t) },
}

func localSharedBackend(t *testing.T) string {
	return localBackend(fmt.Sprintf("path = %q", filepath.Join(t.TempDir(), "shared.tfstate")))
}

func onEachBackend(t *testing.T, test func(t *testing.T, engine, backend string)) {
	t.Parallel()
	for name, backend := range lockingBackends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			enginetest.Each(t, func(t *testing.T, engine string) { test(t, engine, backend(t)) })
		})
	}
}

// teamMade records each object that really comes to exist, in a file that all clones share.
var teamMade = applyRuns("echo ${self.id} >> team/made")

// team is several clones of one root module.
type team struct {
	t              *testing.T
	engine, config string
	shared         string
	initialised    []byte // init's record of the backend
}

func newTeam(t *testing.T, engine, backend, config string) *team {
	return &team{t: t, engine: engine, config: backend + config, shared: t.TempDir()}
}

// clone returns one with a ledger of its own.
func (m *team) clone() *applyRig {
	rig := applyRigFor(m.t, m.engine, m.config)
	require.NoError(m.t, os.Symlink(m.shared, rig.Path("team")))
	if m.initialised == nil {
		rig.Run("init")
		m.initialised = rig.Read(".terraform/terraform.tfstate")
	}
	rig.Write(enginetest.Files{".terraform/terraform.tfstate": string(m.initialised)})
	return rig
}

func (m *team) cloneSharing(first *applyRig) *applyRig {
	rig := m.clone()
	rig.useLedger(first.location)
	return rig
}

func (m *team) holdsAllThatWasMade(rig *applyRig, count int) {
	m.t.Helper()
	rig.holdsAllIn("team/made", count)
}

// requireLockedOut requires that a plain apply meets the state's lock, and ours too.
func (rig *applyRig) requireLockedOut() {
	rig.t.Helper()
	out, err := rig.Try("apply", "-auto-approve", "-no-color")
	require.Error(rig.t, err)
	require.Contains(rig.t, string(out), "Error acquiring the state lock")

	impatient := *rig
	impatient.options.LockTimeout = time.Millisecond
	rig.Write(enginetest.Files{"more.tf": applyData("more")})
	_, err = impatient.runner().Apply(rig.t.Context(), applyTo("terraform_data.more"), applyConfirmed)
	require.ErrorIs(rig.t, err, diag.StateLocked)
	require.NoError(rig.t, os.Remove(rig.Path("more.tf")))
}

// start begins an apply of an object that pauses, and returns what lets it go on and waits for it.
func (rig *applyRig) start(name string) (finish func()) {
	outcome := applyInBackground(rig.t, rig.runner(), applyTo("terraform_data."+name), applyConfirmed)
	rig.await(name + ".started")
	return func() {
		rig.t.Helper()
		rig.touch(name + ".go")
		_, err := outcome()
		require.NoError(rig.t, err)
	}
}

var twoThatPause = applyData("a", teamMade, applyPauses("a")) + applyData("b", teamMade, applyPauses("b"))

func TestTheLockLastsFromTheFirstRunToTheLast(t *testing.T) {
	onEachBackend(t, func(t *testing.T, engine, backend string) {
		team := newTeam(t, engine, backend, twoThatPause)
		first, outsider := team.clone(), team.clone()
		second := team.cloneSharing(first)

		finishFirst := first.start("a")
		outsider.requireLockedOut()
		finishSecond := second.start("b")
		finishFirst()
		outsider.requireLockedOut()
		finishSecond()
		team.holdsAllThatWasMade(outsider, 2)
		first.settled()
	})
}

func TestAnApplyWaitsForAPlainOneAndPlansAgain(t *testing.T) {
	onEachBackend(t, func(t *testing.T, engine, backend string) {
		team := newTeam(t, engine, backend, applyData("a", teamMade, applyPauses("a")))
		ours, theirs := team.clone(), team.clone()
		plain := theirs.Command("apply", "-auto-approve")
		require.NoError(t, plain.Start())
		theirs.await("a.started")

		var said string
		ours.options.Progress = func(event runner.Event) {
			if event.Step == runner.Waiting {
				said = event.Message
				theirs.touch("a.go")
			}
		}
		r, err := runner.New(t.Context(), ours.options)
		require.NoError(t, err)
		_, err = r.Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
		require.NoError(t, err)
		require.NoError(t, plain.Wait())
		assert.Regexp(t, `locked.* by \S+@.*OperationTypeApply|does not say by whom`, said)
		team.holdsAllThatWasMade(ours, 1)
		ours.settled()
	})
}

// hideHolder makes the engine that holds a run's lock look as if it were on another machine.
func (rig *applyRig) hideHolder() {
	leases, err := rig.ledger.Leases(rig.t.Context(), "test")
	require.NoError(rig.t, err)
	var note struct {
		Ticket struct {
			Dir string `json:"holder_dir"`
		}
	}
	require.NoError(rig.t, json.Unmarshal(leases[0].Note, &note))
	require.NoError(rig.t, os.Remove(filepath.Join(note.Ticket.Dir, "pipe")))
}

func TestTheLockIsSharedBetweenMachines(t *testing.T) {
	t.Parallel()
	for name, engine := range map[string]string{"http": "terraform", "pg": "tofu", "s3": "terraform"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			team := newTeam(t, engine, lockingBackends[name](t), twoThatPause)
			first, outsider := team.clone(), team.clone()
			second := team.cloneSharing(first)
			done := make(chan struct{})
			isDone := runner.Waiting // it stays for the other
			if name == "s3" {
				isDone = runner.Released // it hands the lock over
			}
			outcome := applyInBackground(t, first.runnerAt(isDone, func() { close(done) }), applyTo("terraform_data.a"), applyConfirmed)
			first.await("a.started")
			first.hideHolder()
			finishSecond := second.start("b")
			first.touch("a.go")
			<-done
			outsider.requireLockedOut()
			finishSecond()
			_, err := outcome()
			require.NoError(t, err)
			team.holdsAllThatWasMade(outsider, 2)
			first.settled()
		})
	}
}

func TestEightClonesOverlapOnOneLedger(t *testing.T) {
	t.Parallel()
	const clones = 8
	team := newTeam(t, "tofu", applyPostgresBackend(t), applyData("a", fmt.Sprint("count = ", clones), teamMade, applyPauses("a")))
	location := pgtest.URL(t)
	var rigs []*applyRig
	var outcomes []func() (*runner.Result, error)
	for i := range clones {
		rig := team.clone()
		rig.useLedger(location)
		rigs = append(rigs, rig)
		outcomes = append(outcomes, applyInBackground(t, rig.runner(), applyTo(fmt.Sprintf("terraform_data.a[%d]", i)), applyConfirmed))
	}
	for _, rig := range rigs {
		rig.await("a.started")
	}
	for _, rig := range rigs {
		rig.touch("a.go")
	}
	for _, outcome := range outcomes {
		_, err := outcome()
		require.NoError(t, err)
	}
	team.holdsAllThatWasMade(rigs[0], clones)
	rigs[0].settled()
}

func TestALostLockInterruptsTheEngine(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) (backend string, breakLock func()){
		"http": func(t *testing.T) (string, func()) {
			server := new(applyServer)
			return server.backend(t, true), func() { server.set(func() { server.lock = nil }) }
		},
		"pg": func(t *testing.T) (string, func()) {
			backend := applyPostgresBackend(t)
			return backend, func() {
				db, err := sql.Open("pgx", regexp.MustCompile(`postgres://[^"]+`).FindString(backend))
				require.NoError(t, err)
				defer db.Close()
				_, err = db.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
				require.NoError(t, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backend, breakLock := prepare(t)
			team := newTeam(t, "terraform", backend, applyData("a", teamMade, applyPauses("a"))+applyData("b", "input = terraform_data.a.id", teamMade))
			rig := team.clone()
			outcome := applyInBackground(t, rig.runner(), applyTo("terraform_data.b"), applyConfirmed)
			rig.await("a.started")
			breakLock()
			result, err := outcome()
			require.ErrorContains(t, err, "the state's lock was lost")
			assert.True(t, result.Committed, "under a new lock")
			team.holdsAllThatWasMade(rig, 1)
			rig.Run("plan")
		})
	}
}

func TestWithoutALockTheCommitChecksWhatWasRead(t *testing.T) {
	t.Parallel()
	team := newTeam(t, "terraform", new(applyServer).backend(t, false), applyData("image")+applyData("a", "input = terraform_data.image.id", teamMade))
	rig := team.clone()
	rig.Run("apply", "-auto-approve", "-target=terraform_data.image")
	result, err := rig.runnerAt(runner.Applying, func() {
		rig.Run("apply", "-auto-approve", "-target=terraform_data.image", "-replace=terraform_data.image")
	}).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
	require.ErrorIs(t, err, diag.StateConflict)
	assert.ErrorContains(t, err, "what the apply read: terraform_data.image")
	assert.True(t, result.Committed)
	team.holdsAllThatWasMade(rig, 1)
}

// A server that keeps a lock's ID to itself, yet wants it with each write, is to us what Azure is.
func TestWhereWeCannotWriteUnderTheLockTheEngineApplies(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		server := &applyServer{secretive: true}
		team := newTeam(t, engine, server.backend(t, true), `variable "name" {}`+"\n"+
			applyData("a", "input = var.name", teamMade, applyPauses("a"))+applyData("b", teamMade)+`output "a" { value = terraform_data.a.output }`)
		rig, other := team.clone(), team.clone()
		request := applyTo("terraform_data.a")
		request.Vars = []runner.Var{{Name: "name", Value: "given"}}
		stale := other.save(request)
		outcome := applyInBackground(t, rig.runner(), request, applyConfirmed)
		rig.await("a.started")
		out, err := other.Try("apply", "-auto-approve", "-no-color", "-var=name=plain")
		require.Error(t, err)
		assert.Contains(t, string(out), "Error acquiring the state lock")
		rig.touch("a.go")
		result, err := outcome()
		require.NoError(t, err)
		assert.True(t, result.Committed)
		assert.Equal(t, []string{"terraform_data.a"}, applyNames(result.Applied.Inventory()))

		_, err = other.runner().ApplySpec(t.Context(), stale, applyConfirmed)
		require.ErrorIs(t, err, diag.StaleSpec)
		team.holdsAllThatWasMade(rig, 1)
		rig.settled("-var=name=given", "-target=terraform_data.a")
	})
}
