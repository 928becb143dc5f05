package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"runtime"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// backendRecord is the file in the data directory that holds a recordedBackend.
const backendRecord = "terraform.tfstate"

// recordedBackend is what init has written down about where the state lives.
type recordedBackend struct {
	Type   string                     `json:"type"`
	Config map[string]json.RawMessage `json:"config"`
}

// readBackend returns the backend as it is now.
func (w *Workspace) readBackend() (stateid.Backend, error) {
	b := stateid.Backend{Workspace: w.Name, Getenv: w.Getenv, Settings: map[string]string{}}
	data, err := infile.Read(w.Path(w.DataDir, backendRecord), hclsafe.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return b, nil
	}
	var record struct {
		Backend    recordedBackend  `json:"backend"`
		StateStore *recordedBackend `json:"state_store"`
	}
	if err != nil || json.Unmarshal(data, &record) != nil {
		return b, diag.Errorf(diag.NotInitialized, "the backend settings in %s cannot be read", w.DataDir).WithFix("run init -reconfigure")
	}
	if record.StateStore != nil {
		record.Backend = recordedBackend{Type: "state_store", Config: record.StateStore.Config}
	}
	b.Type = record.Backend.Type
	addStrings(b.Settings, "", record.Backend.Config)
	return b, nil
}

// addStrings flattens nested settings. What is not a string does not locate a state.
func addStrings(settings map[string]string, prefix string, values map[string]json.RawMessage) {
	for name, value := range values {
		var text string
		var nested map[string]json.RawMessage
		if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
			settings[prefix+name] = text
		} else if json.Unmarshal(value, &nested) == nil {
			addStrings(settings, prefix+name+".", nested)
		}
	}
}

// CheckBackend refuses what would make us read the wrong state, or write one in the clear.
func (s *Setup) CheckBackend(ctx context.Context, tree *config.Tree) error {
	if runtime.GOOS == "windows" && s.IsEncrypted() {
		return diag.Errorf(diag.EncryptedState, "state encryption is not supported on Windows").
			WithFix("use tofu plan -target and tofu apply for this workspace")
	}
	b := s.backend
	if b.Type != tree.Backend() {
		return diag.Errorf(diag.NotInitialized, "the directory is not initialised for its %s backend", cmp.Or(tree.Backend(), "local")).
			WithFix("run init in the root module")
	}
	if b.Type != "local" {
		return nil // the engine reaches a remote state for us, and checks that for itself
	}
	declared, allConstant := tree.BackendSettings()
	if allConstant && maps.Equal(declared, b.Settings) {
		return nil
	}
	return s.askAboutBackend(ctx)
}

// askAboutBackend has the engine say whether a backend block that differs from
// init's record has changed, or was only completed by -backend-config or variables.
func (s *Setup) askAboutBackend(ctx context.Context) error {
	args := append([]string{"workspace", "list", "-no-color"}, s.BackendVariables()...)
	_, err := s.Engine.In(s.Engine.Dir, s.withoutProviders()...).Output(ctx, args...)
	return err
}
