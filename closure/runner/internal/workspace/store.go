package workspace

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
)

// WorkspacesDir is where the local backend keeps the workspaces other than the default one.
const WorkspacesDir = "terraform.tfstate.d"

// Store returns the state's store. An update calls onWait if it finds the state locked.
func (s *Setup) Store(onWait func()) (store.Store, error) {
	location, err := s.Location()
	if err != nil {
		return nil, err
	}
	encrypted := s.IsEncrypted() // only the engine can then read a local state too
	if location.LocalPath != "" && !encrypted {
		return store.Local{Path: location.LocalPath, LockTimeout: s.LockTimeout, OnWait: onWait}, nil
	}
	// Someone may select another workspace in this directory while an apply runs.
	env := slices.Concat(s.options.Env, []string{"TF_WORKSPACE=" + s.Name}, s.withoutProviders())
	return store.Backend{
		Engine: s.Engine.Path, Dir: s.Engine.Dir, Env: env, VarArgs: s.LoadingVariables(), Encrypted: encrypted,
		LockTimeout: s.LockTimeout, OnWait: onWait,
	}, s.NoEngine
}

// ReadState returns the latest state, which is nil if there is none yet.
func (s *Setup) ReadState(ctx context.Context) (*state.State, error) {
	kept, err := s.Store(nil)
	if err != nil {
		return nil, err
	}
	return kept.Read(ctx)
}

// ForceUnlock releases the lock of a remote backend.
func (s *Setup) ForceUnlock(ctx context.Context, id string) error {
	args := slices.Concat([]string{"force-unlock", "-no-color", "-force"}, s.BackendVariables(), []string{"--", id})
	_, err := s.Engine.In(s.Engine.Dir, s.withoutProviders()...).Output(ctx, args...)
	return err
}

// withoutProviders is the environment for a command that only reaches the backend. Such a command
// starts no provider, yet hashes them all, which takes a second for a large one. The engines
// leave alone a provider that is said to be running already.
func (s *Setup) withoutProviders() []string {
	const variable = "TF_REATTACH_PROVIDERS"
	b, _ := s.backend() // the caller has reported a fault
	mayStartProviders := b.Type == "cloud" || b.Type == "remote" || b.Type == "state_store"
	locked := s.lockedProviders()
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
