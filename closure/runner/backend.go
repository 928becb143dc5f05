package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/state/store"
)

// backend is what init has recorded about where the state lives.
type backend struct {
	Type   string                     `json:"type"`
	Config map[string]json.RawMessage `json:"config"`
}

func (b backend) setting(name string) (value string) {
	_ = json.Unmarshal(b.Config[name], &value) // what is not a string does not locate a state
	return value
}

func (b backend) isLocal() bool { return b.Type == "" || b.Type == "local" }

func (r *Runner) backend() (backend, error) {
	var recorded struct {
		Backend    backend         `json:"backend"`
		StateStore json.RawMessage `json:"state_store"`
	}
	data, err := os.ReadFile(r.path(r.dataDir, "terraform.tfstate"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return backend{}, nil
	}
	if err != nil || json.Unmarshal(data, &recorded) != nil {
		return backend{}, diag.Errorf(diag.NotInitialized, "the backend settings in %s cannot be read", r.dataDir).WithFix("run init -reconfigure")
	}
	if len(recorded.StateStore) > len("null") {
		recorded.Backend.Type = "state_store"
	}
	return recorded.Backend, nil
}

func (r *Runner) localStatePath(b backend) string {
	if r.workspace == "default" {
		return r.path(cmp.Or(b.setting("path"), "terraform.tfstate"))
	}
	return r.path(cmp.Or(b.setting("workspace_dir"), workspacesDir), r.workspace, "terraform.tfstate")
}

const workspacesDir = "terraform.tfstate.d"

func (r *Runner) store() (store.Store, error) {
	b, err := r.backend()
	if err != nil {
		return nil, err
	}
	onWait := func() { r.progress(Waiting, "Waiting for the state's lock") }
	if b.isLocal() {
		return store.Local{Path: r.localStatePath(b), LockTimeout: r.options.LockTimeout, OnWait: onWait}, nil
	}
	// Someone may select another workspace in this directory while an apply runs.
	env := slices.Concat(r.options.Env, []string{"TF_WORKSPACE=" + r.workspace})
	return store.Backend{Engine: r.engine.Path, Dir: r.engine.Dir, Env: env, LockTimeout: r.options.LockTimeout, OnWait: onWait}, r.noEngine
}

func (r *Runner) readState(ctx context.Context) (*state.State, error) {
	s, err := r.store()
	if err != nil {
		return nil, err
	}
	return s.Read(ctx)
}

// checkBackend refuses what would make us read the wrong state, or write one in the clear.
func (r *Runner) checkBackend(tree *config.Tree) error {
	if r.engine.OpenTofu && (tree.Encrypted() || r.getenv("TF_ENCRYPTION") != "") {
		return diag.Errorf(diag.EncryptedState, "state encryption is configured, and a slice would hold the state unencrypted").
			WithFix("use tofu plan -target and tofu apply for this workspace")
	}
	b, err := r.backend()
	if err == nil && b.Type != tree.Backend() {
		return diag.Errorf(diag.NotInitialized, "the directory is not initialised for its %s backend", cmp.Or(tree.Backend(), "local")).
			WithFix("run init in the root module")
	}
	return err
}

// locators are the backend settings that say which state it is. None is a credential.
var locators = []string{
	"bucket", "key", "prefix", "path", "storage_account_name", "container_name",
	"schema_name", "table_name", "organization", "namespace", "secret_suffix",
}

// WorkspaceName returns the name under which the ledger keeps this state's runs
// and reservations. Unless the options give one, it says where the state lives,
// so that every checkout of one workspace arrives at the same name.
func (r *Runner) WorkspaceName() (string, error) {
	b, err := r.backend()
	switch {
	case r.options.Workspace.Name != "" || err != nil:
		return r.options.Workspace.Name, err
	case b.isLocal():
		return "local:" + r.localStatePath(b), nil
	}
	var names []string
	for _, setting := range locators {
		if value := b.setting(setting); value != "" {
			names = append(names, value)
		}
	}
	// One server has many names, so hosts do not count.
	for _, address := range []string{b.setting("address"), b.setting("conn_str")} {
		if parsed, err := url.Parse(address); err == nil && parsed.Scheme != "" {
			names = append(names, strings.Trim(parsed.Path, "/"))
		}
	}
	return b.Type + ":" + strings.Join(append(names, r.workspace), "/"), nil
}
