package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/internal/infile"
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

func (s *Setup) backend() (backend, error) {
	var recorded struct {
		Backend    backend         `json:"backend"`
		StateStore json.RawMessage `json:"state_store"`
	}
	data, err := infile.Read(s.Path(s.DataDir, "terraform.tfstate"), hclsafe.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return backend{}, nil
	}
	if err != nil || json.Unmarshal(data, &recorded) != nil {
		return backend{}, diag.Errorf(diag.NotInitialized, "the backend settings in %s cannot be read", s.DataDir).WithFix("run init -reconfigure")
	}
	if len(recorded.StateStore) > len("null") {
		recorded.Backend.Type = "state_store"
	}
	return recorded.Backend, nil
}

func (s *Setup) localStatePath(b backend) string {
	if s.Name == defaultWorkspace {
		return s.Path(cmp.Or(b.setting("path"), "terraform.tfstate"))
	}
	return s.Path(cmp.Or(b.setting("workspace_dir"), WorkspacesDir), s.Name, "terraform.tfstate")
}

// LocalStatePath returns where the state is, if it is a local file.
func (s *Setup) LocalStatePath() (path string, isLocal bool) {
	b, _ := s.backend() // reading the state reports a fault
	return s.localStatePath(b), b.isLocal()
}

// WorkspacesDir is where the local backend keeps the workspaces other than the default one.
const WorkspacesDir = "terraform.tfstate.d"

const defaultWorkspace = "default"

// Store returns the state's store. An update calls onWait if it finds the state locked.
func (s *Setup) Store(onWait func()) (store.Store, error) {
	b, err := s.backend()
	if err != nil {
		return nil, err
	}
	if b.isLocal() {
		return store.Local{Path: s.localStatePath(b), LockTimeout: s.options.LockTimeout, OnWait: onWait}, nil
	}
	// Someone may select another workspace in this directory while an apply runs.
	env := slices.Concat(s.options.Env, []string{"TF_WORKSPACE=" + s.Name})
	return store.Backend{Engine: s.Engine.Path, Dir: s.Engine.Dir, Env: env, LockTimeout: s.options.LockTimeout, OnWait: onWait}, s.NoEngine
}

// ReadState returns the latest state, which is nil if there is none yet.
func (s *Setup) ReadState(ctx context.Context) (*state.State, error) {
	kept, err := s.Store(nil)
	if err != nil {
		return nil, err
	}
	return kept.Read(ctx)
}

// CheckBackend refuses what would make us read the wrong state, or write one in the clear.
func (s *Setup) CheckBackend(tree *config.Tree) error {
	if s.Engine.OpenTofu && (tree.Encrypted() || s.Getenv("TF_ENCRYPTION") != "") {
		return diag.Errorf(diag.EncryptedState, "state encryption is configured, and a slice would hold the state unencrypted").
			WithFix("use tofu plan -target and tofu apply for this workspace")
	}
	b, err := s.backend()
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

// LedgerName says where the state lives, so that every checkout of one workspace arrives at the same name.
func (s *Setup) LedgerName() (string, error) {
	b, err := s.backend()
	if err != nil {
		return "", err
	}
	if b.isLocal() {
		return "local:" + s.localStatePath(b), nil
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
	return b.Type + ":" + strings.Join(append(names, s.Name), "/"), nil
}
