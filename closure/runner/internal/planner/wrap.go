package planner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
)

// A key is wrapped as the one output of a slice that has no resources, and has the user's encryption settings.
const keyHolder = `
variable "tfclosure_key" {
  default = ""
}
output "key" {
  value     = var.tfclosure_key
  sensitive = true
}
`

func keySandbox(setup *workspace.Setup) (*sandbox, error) {
	if setup.Engine.NotFound != nil {
		return nil, setup.Engine.NotFound
	}
	tree, err := setup.Config()
	if err != nil {
		return nil, err
	}
	locals := tree.EncryptionLocals(setup.Getenv(config.EncryptionVariable))
	settings, err := configslice.Cut(tree, configslice.Request{Blocks: locals, RealRoot: realRootOf(setup)})
	if err != nil {
		return nil, err
	}
	settings.Files["tfclosure_key.tf"] = []byte(keyHolder)
	return newSandbox(setup, slice{Slice: settings}, nil)
}

// Wrap has the engine encrypt a key as it does the state or, where only plans are encrypted, as it does those.
func Wrap(ctx context.Context, setup *workspace.Setup, key *encryption.Key) ([]byte, error) {
	box, err := keySandbox(setup)
	if err != nil {
		return nil, err
	}
	defer box.remove()
	e := box.engine.In(box.engine.Dir, "TF_VAR_tfclosure_key="+key.Reveal())
	write := func(file string, command ...string) ([]byte, error) {
		args := slices.Concat(command, []string{"-no-color", "-lock=false", "-state=" + box.path(stateFile)}, setup.VariableArguments())
		if _, err := e.Output(ctx, args...); err != nil {
			return nil, err
		}
		return os.ReadFile(box.path(file))
	}
	wrapped, err := write(stateFile, "apply", "-auto-approve", "-backup=-")
	if err != nil || encryption.IsSealed(wrapped) {
		return wrapped, err
	}
	return write(planFile, "plan", "-out="+box.path(planFile))
}

// Unwrap is the inverse of Wrap. The setup needs only the variables that the encryption settings read.
func Unwrap(ctx context.Context, setup *workspace.Setup, wrapped []byte) (*encryption.Key, error) {
	box, err := keySandbox(setup)
	if err != nil {
		return nil, err
	}
	defer box.remove()
	if err := os.WriteFile(box.path(planFile), wrapped, 0o600); err != nil {
		return nil, err
	}
	text, err := box.engine.Output(ctx, slices.Concat([]string{"show", "-json"}, setup.LoadingVariables(), []string{box.path(planFile)})...)
	type values struct {
		Outputs struct{ Key struct{ Value string } }
	}
	var shown struct {
		InState values `json:"values"`
		InPlan  values `json:"planned_values"`
	}
	_ = json.Unmarshal(text, &shown) // the key is then missing
	passphrase := shown.InState.Outputs.Key.Value + shown.InPlan.Outputs.Key.Value
	if passphrase == "" {
		locked := diag.Errorf(diag.EncryptedState, "what the run has stored is encrypted, and OpenTofu cannot open it with the settings here").
			WithFix("set TF_ENCRYPTION, or the variables that the encryption block reads as TF_VAR_name").
			WithFix("after a change of keys, keep the old one as a fallback")
		return nil, errors.Join(locked, err)
	}
	return encryption.KeyOf(passphrase), nil
}
