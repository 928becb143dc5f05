package workspace

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tfclosure/tfclosure/internal/host/statefile"
	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
)

// WorkspacesDir is where the local backend keeps the workspaces other than the default one.
const WorkspacesDir = "terraform.tfstate.d"

// ThroughEngine returns the state as the engine's state commands reach it.
func (s *Setup) ThroughEngine() store.Backend {
	return store.Backend{
		Engine: s.Engine.Path, Dir: s.Engine.Dir, Env: slices.Concat(s.options.Env, s.backendEnv()), VarArgs: s.LoadingVariables(),
		Encrypted: s.IsEncrypted(), LockTimeout: s.LockTimeout,
	}
}

// backendEnv names the workspace, since someone may select another in this directory while an apply runs.
func (s *Setup) backendEnv() []string {
	return append(s.withoutProviders(), "TF_WORKSPACE="+s.Name)
}

// ReadState returns the latest state, which is nil if there is none yet.
func (s *Setup) ReadState(ctx context.Context) (*state.State, error) {
	switch {
	case s.NoBackend != nil:
		return nil, s.NoBackend
	case s.Location.LocalPath != "" && !s.IsEncrypted():
		defer timing.Measure(ctx, "reading the state")()
		return statefile.Read(ctx, s.Location.LocalPath)
	case s.Engine.NotFound != nil:
		return nil, s.Engine.NotFound
	}
	return s.ThroughEngine().Read(ctx)
}

// TryBackendLock takes the backend's lock and gives it up again. The error matches diag.StateLocked if someone holds it.
func (s *Setup) TryBackendLock(ctx context.Context) error {
	// No command only locks. This one locks, finds nothing to do, and needs no provider.
	args := slices.Concat([]string{"untaint", "-no-color", "-allow-missing"}, s.BackendVariables(), []string{"terraform_data.tfclosure_nothing"})
	_, err := s.Engine.In(s.Engine.Dir, s.backendEnv()...).Output(ctx, args...)
	return err
}

// Outputs returns what the engine prints of the latest state's outputs, with an option for the format.
func (s *Setup) Outputs(ctx context.Context, format string) ([]byte, error) {
	return s.Engine.In(s.Engine.Dir, s.backendEnv()...).Output(ctx, append([]string{"output", format}, s.BackendVariables()...)...)
}

// ForceUnlock releases the lock of a remote backend.
func (s *Setup) ForceUnlock(ctx context.Context, id string) error {
	args := slices.Concat([]string{"force-unlock", "-no-color", "-force"}, s.BackendVariables(), []string{"--", id})
	_, err := s.Engine.In(s.Engine.Dir, s.backendEnv()...).Output(ctx, args...)
	return err
}

// withoutProviders is the environment for a command that only reaches the backend. Such a command
// starts no provider, yet hashes them all, which takes a second for a large one. The engines
// leave alone a provider that is said to be running already.
func (s *Setup) withoutProviders() []string {
	const variable = "TF_REATTACH_PROVIDERS"
	mayStartProviders := slices.Contains([]string{"cloud", "remote", "state_store"}, s.backend.Type)
	locked := s.LockedProviders()
	if mayStartProviders || len(locked) == 0 || s.Getenv(variable) != "" {
		return nil
	}
	const nowhere = `{"Protocol":"grpc","ProtocolVersion":5,"Test":true,"Addr":{"Network":"unix","String":"/dev/null"}}`
	running := map[string]json.RawMessage{}
	for _, address := range locked {
		running[address] = json.RawMessage(nowhere)
	}
	text, _ := json.Marshal(running) // its values are valid
	return []string{variable + "=" + string(text)}
}
