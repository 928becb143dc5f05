package runner_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/internal/testing/pgtest"
)

// applyServer is the server side of the http backend. Like GitLab's, it takes a write only with the lock's ID.
type applyServer struct {
	sync.Mutex
	state, lock []byte
	down        bool
	readOnly    bool
	// secretive servers do not say who holds a lock.
	secretive bool
}

func lockID(info []byte) string {
	var lock struct{ ID string }
	_ = json.Unmarshal(info, &lock) // it then has none
	return lock.ID
}

func (s *applyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.Lock()
	defer s.Unlock()
	switch {
	case s.down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Method == http.MethodGet && s.state == nil:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		_, _ = w.Write(s.state)
	case r.Method == http.MethodPost && (s.readOnly || r.URL.Query().Get("ID") != lockID(s.lock)):
		w.WriteHeader(http.StatusConflict)
	case r.Method == http.MethodPost:
		s.state = body
	case r.Method == "LOCK" && s.lock != nil:
		w.WriteHeader(http.StatusLocked)
		if !s.secretive {
			_, _ = w.Write(s.lock)
		}
	case r.Method == "LOCK":
		s.lock = body
	case r.Method == "UNLOCK" && lockID(body) != "" && lockID(body) != lockID(s.lock):
		w.WriteHeader(http.StatusConflict)
	case r.Method == "UNLOCK":
		s.lock = nil
	}
}

func (s *applyServer) set(change func()) {
	s.Lock()
	defer s.Unlock()
	change()
}

func (s *applyServer) backend(t *testing.T, locks bool) string {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	settings := fmt.Sprintf("address = %q\nretry_max = 0\n", server.URL+"/state")
	if locks {
		settings += fmt.Sprintf("lock_address = %q\nunlock_address = %[1]q\n", server.URL+"/state")
	}
	return "terraform {\nbackend \"http\" {\n" + settings + "}\n}\n"
}

func applyPostgresBackend(t *testing.T) string {
	return fmt.Sprintf("terraform {\nbackend \"pg\" { conn_str = %q }\n}\n", pgtest.URL(t))
}

func TestBackendsTakeAppliesSideBySide(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		backend   func(*testing.T) string
		workspace string
	}{
		"http-unlocked":   {backend: func(t *testing.T) string { return new(applyServer).backend(t, false) }},
		"pg-workspace":    {backend: applyPostgresBackend, workspace: "staging"},
		"local-workspace": {backend: func(*testing.T) string { return "" }, workspace: "staging"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			enginetest.Each(t, func(t *testing.T, engine string) {
				rig := applyRigFor(t, engine, test.backend(t)+applyData("a", applyPauses("a"))+applyData("b", applyPauses("b")))
				rig.options.Env = []string{"TF_VAR_unused=1"}
				rig.Run("init")
				if test.workspace != "" {
					rig.Run("workspace", "new", test.workspace)
				}
				// Both start from no state at all.
				a := applyInBackground(t, rig.runner(), applyTo("terraform_data.a"), applyConfirmed)
				b := applyInBackground(t, rig.runner(), applyTo("terraform_data.b"), applyConfirmed)
				rig.await("a.started")
				rig.await("b.started")
				if test.workspace != "" {
					rig.Run("workspace", "select", "default")
				}
				rig.touch("a.go")
				rig.touch("b.go")
				_, errA := a()
				_, errB := b()
				require.NoError(t, cmp.Or(errA, errB))
				if test.workspace != "" {
					assert.Empty(t, rig.inventory(), "the workspace that was selected meanwhile")
					rig.Run("workspace", "select", test.workspace)
				}
				rig.settled()
			})
		})
	}
}

func TestLockedOrLostBackend(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		var server applyServer
		rig := applyRigFor(t, engine, server.backend(t, true)+applyData("a"))
		rig.Run("init")
		server.set(func() { server.lock = []byte(`{"ID":"a-plain-apply"}`) })
		rig.options.LockTimeout = time.Millisecond
		result, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
		require.ErrorIs(t, err, diag.StateLocked)
		assert.ErrorContains(t, err, "Runner.Unlock with the ID a-plain-apply")
		assert.NotContains(t, err.Error(), "-lock=false")
		assert.False(t, result.Run.Claimed, "nothing starts under someone else's lock")

		server.set(func() { server.lock = nil })
		rig.options.LockTimeout = 0
		_, err = rig.runnerAt(runner.Merging, func() { server.set(func() { server.down = true }) }).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
		require.ErrorIs(t, err, diag.StateUnavailable)
		require.ErrorIs(t, err, diag.RecoveryNeeded)

		// The lock stays with the result.
		server.set(func() { server.down = false })
		out, err := rig.Try("apply", "-auto-approve")
		require.Error(t, err)
		assert.Contains(t, string(out), "already locked")
		rig.recover(runner.RecoverOptions{})
		rig.settled()
	})
}

func TestTheEnginesOwnApplyLosesNoResultThatTheBackendRefuses(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, func(t *testing.T, engine string) {
		server := &applyServer{secretive: true}
		rig := applyRigFor(t, engine, server.backend(t, true)+applyData("a"))
		rig.Run("init")
		rig.touch("errored.tfstate/in-the-way")
		result, err := rig.runnerAt(runner.Claimed, func() { server.set(func() { server.readOnly = true }) }).Apply(t.Context(), applyTo("terraform_data.a"), applyConfirmed)
		require.ErrorIs(t, err, diag.StateUnavailable)
		assert.False(t, result.Committed)

		server.set(func() { server.readOnly = false })
		kept := rig.Path(".tfclosure/errored-" + string(result.Run.ID) + ".tfstate")
		require.ErrorContains(t, err, "state push "+kept)
		rig.Run("state", "push", kept)
		rig.settled()
	})
}

func TestTheEnginesOwnApplyHidesANewSecretInItsError(t *testing.T) {
	t.Parallel()
	server := &applyServer{secretive: true}
	rig := applyRigFor(t, "terraform", server.backend(t, true)+applyData("a")+
		applyData("b", "input = sensitive(terraform_data.a.id)")+applyData("c", applyRuns("echo ${terraform_data.b.output} Saved plan is stale, Failed to save state; exit 1")))
	rig.Run("init")
	_, err := rig.runner().Apply(t.Context(), applyTo("terraform_data.c"), applyConfirmed)
	require.ErrorIs(t, err, diag.ApplyIncomplete)
	assert.ErrorContains(t, err, "echo (sensitive value)")
}
