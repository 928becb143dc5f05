package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const (
	jobVariable = "TFCLOSURE_TEST_JOB"
	jobBackend  = "terraform {\n backend \"local\" {}\n}\n"
)

// With the variable set, the test program is a worker that does one job.
func init() {
	words := strings.Split(os.Getenv(jobVariable), "\n")
	if len(words) != 4 {
		return
	}
	l, _, err := ledgerdb.Open(context.Background(), words[0])
	if err == nil {
		_, err = jobWorker(l, words[1], words[2], words[3], ".").Next(context.Background())
	}
	fmt.Println(err)
	os.Exit(0)
}

func jobWorker(l *ledger.Ledger, engine, repository, statePath, dir string) runner.Worker {
	return runner.Worker{
		Options:    runner.Options{Dir: dir, Engine: engine, Ledger: l, Workspace: lifecycle.Workspace{Name: "test", Path: "root"}},
		Repository: repository, InitArgs: []string{"-backend-config=path=" + statePath},
	}
}

type jobRig struct {
	*applyRig
	worker    runner.Worker
	statePath string
}

func jobRigFor(t *testing.T, engine, config string) *jobRig {
	rig := &jobRig{applyRig: applyRigFor(t, engine, jobBackend+config), statePath: filepath.Join(t.TempDir(), "state")}
	rig.Commit()
	rig.git("branch", "-M", "main")
	rig.worker = jobWorker(rig.ledger, engine, filepath.Dir(rig.Dir), rig.statePath, t.TempDir())
	return rig
}

func (rig *jobRig) git(args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", rig.Dir}, args...)...).Output()
	require.NoError(rig.t, err)
	return strings.TrimSpace(string(out))
}

func (rig *jobRig) create(request lifecycle.Request) lifecycle.ID {
	run, err := rig.ledger.Create(rig.t.Context(), rig.worker.Options.Workspace, request, nil)
	require.NoError(rig.t, err)
	return run.ID
}

func (rig *jobRig) next(status lifecycle.Status) lifecycle.Run {
	rig.t.Helper()
	result, err := rig.worker.Next(rig.t.Context())
	require.NotNil(rig.t, result, err)
	require.Equal(rig.t, status, result.Run.Status, err)
	return result.Run
}

func (rig *jobRig) idle() {
	rig.t.Helper()
	result, err := rig.worker.Next(rig.t.Context())
	require.NoError(rig.t, err)
	require.Nil(rig.t, result)
}

func (rig *jobRig) queued(request lifecycle.Request) lifecycle.ID {
	rig.t.Helper()
	id := rig.create(request)
	rig.next(lifecycle.Planned)
	_, err := rig.ledger.QueueApply(rig.t.Context(), id)
	require.NoError(rig.t, err)
	return id
}

func (rig *jobRig) log(id lifecycle.ID) string {
	log, err := rig.ledger.Log(rig.t.Context(), id, 0)
	require.NoError(rig.t, err)
	return string(log)
}

func (rig *jobRig) stateText() string {
	text, err := os.ReadFile(rig.statePath)
	require.NoError(rig.t, err)
	return string(text)
}

func TestJobsPlanAndApplyInDifferentProcesses(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		file := filepath.Join(t.TempDir(), "file")
		rig := jobRigFor(t, engine, fmt.Sprintf(`
			variable "given" {}
			module "m" { source = "../module" }
			resource "local_file" "file" {
			  filename = %q
			  content  = "${var.given} ${module.m.note}"
			}
			data "local_file" "read" { filename = "../module/note" }`, file))
		rig.Write(enginetest.Files{"../module/main.tf": `output "note" { value = file("${path.module}/note") }`, "../module/note": "planned"})
		rig.Commit()
		planned := rig.git("rev-parse", "HEAD")

		id := rig.create(lifecycle.Request{})
		rig.worker.Vars = []runner.Var{{Name: "given", Value: "given"}}
		rig.worker.Hooks = []runner.Hook{
			func(_ context.Context, dir string, log io.Writer) error {
				assert.FileExists(t, filepath.Join(dir, "../.git/shallow"))
				assert.NoDirExists(t, filepath.Join(dir, ".terraform"))
				_, err := io.WriteString(log, "first hook\n")
				return err
			},
			func(_ context.Context, _ string, log io.Writer) error {
				assert.Eventually(t, func() bool { return strings.Contains(rig.log(id), "first hook") }, time.Minute, 10*time.Millisecond, "the log is streamed")
				_, err := io.WriteString(log, "second hook\n")
				return err
			},
		}
		run := rig.next(lifecycle.Planned)
		assert.Equal(t, planned, run.Commit)
		assert.Len(t, run.Changes.Changes, 1)
		assert.Regexp(t, `(?s)Cloned main.*first hook.*second hook.*initialized.*local_file.file: Plan to create`, rig.log(id))
		rig.idle()

		rig.Write(enginetest.Files{"../module/note": "pushed since"})
		rig.Commit()
		_, err := rig.ledger.QueueApply(t.Context(), id)
		require.NoError(t, err)
		program, err := os.Executable()
		require.NoError(t, err)
		other := exec.Command(program)
		other.Dir = t.TempDir()
		other.Env = append(other.Environ(), jobVariable+"="+strings.Join([]string{rig.location, engine, rig.worker.Repository, rig.statePath}, "\n"))
		out, err := other.CombinedOutput()
		require.NoError(t, err)
		require.Equal(t, "<nil>\n", string(out))
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, "given planned", string(content))
		assert.Regexp(t, `(?s)Plan to create.*Cloned main.*Creation complete`, rig.log(id))
		inventory, err := rig.ledger.Inventory(t.Context(), "test")
		require.NoError(t, err)
		assert.Equal(t, []string{"local_file.file"}, applyNames(inventory.Addresses))

		require.NoError(t, os.Remove(file))
		before := rig.stateText()
		drift := rig.create(lifecycle.Request{Trigger: lifecycle.Drift})
		rig.worker.Hooks = nil
		rig.next(lifecycle.Completed)
		report, err := rig.ledger.Report(t.Context(), drift)
		require.NoError(t, err)
		assert.Contains(t, string(report), "local_file.file")
		assert.Equal(t, before, rig.stateText())

		pruned, err := rig.ledger.Prune(t.Context(), "test", 0)
		require.NoError(t, err)
		assert.Equal(t, 2, pruned)
		assert.Empty(t, rig.log(id))
		clones, err := os.ReadDir(rig.worker.Options.Dir)
		require.NoError(t, err)
		assert.Empty(t, clones)
	})
}

func TestWorkerEndsWhatItCannotApply(t *testing.T) {
	t.Parallel()
	rig := jobRigFor(t, "terraform", applyData("a")+applyData("b"))
	id := rig.queued(lifecycle.Request{})
	rig.worker.Hooks = []runner.Hook{func(_ context.Context, _ string, log io.Writer) error {
		fmt.Fprintln(log, "no credentials")
		return errors.New("it is broken")
	}}
	assert.Contains(t, rig.next(lifecycle.Failed).Reason, "hook 1 failed")
	assert.Contains(t, rig.log(id), "no credentials")
	rig.idle()

	rig.worker.Hooks = nil
	rig.create(lifecycle.Request{Branch: "deleted"})
	assert.Contains(t, rig.next(lifecycle.Failed).Reason, "cannot clone")

	// An apply that is held up stays queued, and lets plans pass.
	a := applyTo("terraform_data.a").Targets
	id = rig.queued(lifecycle.Request{Targets: a})
	lease, err := rig.ledger.Acquire(t.Context(), ledger.LeaseRequest{Workspace: "test", Reservation: target.Reservation{Write: a}})
	require.NoError(t, err)
	passing := rig.create(lifecycle.Request{})
	assert.Equal(t, passing, rig.next(lifecycle.Planned).ID)
	require.NoError(t, lease.Release(t.Context()))

	rig.Run("init", rig.worker.InitArgs[0])
	rig.Run("apply", "-auto-approve")
	stale := rig.next(lifecycle.Canceled)
	assert.Equal(t, id, stale.ID)
	assert.Contains(t, stale.Reason, "stale")

	rig.queued(lifecycle.Request{})
	assert.Contains(t, rig.next(lifecycle.Canceled).Reason, "nothing to apply")
	rig.idle()

	rig.worker.InitArgs = nil
	rig.create(lifecycle.Request{})
	assert.Contains(t, rig.next(lifecycle.Failed).Reason, "inside the clone")
}

func TestWorkerKeepsAResultThatItCannotCommit(t *testing.T) {
	t.Parallel()
	rig := jobRigFor(t, "terraform", applyData("a"))
	id := rig.queued(lifecycle.Request{})
	rig.worker.Options = runner.WritingOnlyAtTheEnd(rig.worker.Options)
	rig.worker.Options.Progress = func(event runner.Event) {
		if event.Step == runner.Applied {
			rig.Run("init", rig.worker.InitArgs[0])
			rig.Run("apply", "-auto-approve", "-lock=false")
		}
	}
	rig.next(lifecycle.Failed)
	theirs := rig.stateText()

	// Another workspace's worker shares the directory, and must leave the result alone.
	other := jobWorker(rig.ledger, "terraform", rig.worker.Repository, rig.statePath+".other", rig.worker.Options.Dir)
	other.Options.Workspace.Name = "other"
	results, err := other.Recover(t.Context(), runner.RecoverOptions{})
	require.NoError(t, err)
	assert.Empty(t, results)

	_, err = rig.worker.Recover(t.Context(), runner.RecoverOptions{})
	require.ErrorIs(t, err, diag.StateConflict)
	results, err = rig.worker.Recover(t.Context(), runner.RecoverOptions{OnConflict: state.KeepResult})
	require.NoError(t, err)
	require.Len(t, results, 1)
	assert.Equal(t, id, results[0].Run.ID)
	assert.NotEqual(t, theirs, rig.stateText())
}
