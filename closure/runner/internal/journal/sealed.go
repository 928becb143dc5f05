package journal

import (
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
)

// Seal says how to open what is encrypted.
type Seal struct {
	// WrappedKey is a state or a plan file of the engine, encrypted with the user's key, whose one output is ours.
	WrappedKey []byte `json:"wrapped_key"`
	// VarFiles are the names of the plan's variable files, from which the user's key may come.
	VarFiles []string `json:"var_files,omitempty"`
}

// Vars returns the variable files that are still there.
func (s *Seal) Vars(w *workspace.Workspace) []workspace.Var {
	var vars []workspace.Var
	for _, name := range s.VarFiles {
		if _, err := os.Stat(w.Path(name)); err == nil {
			vars = append(vars, workspace.Var{File: name})
		}
	}
	return vars
}

// SealWith makes Encode, and the journal of the plan's apply, encrypt what they store.
func (s *Saved) SealWith(key *encryption.Key, wrapped []byte) {
	s.key, s.Seal = key, &Seal{WrappedKey: wrapped}
	for _, v := range s.Vars {
		if v.File != "" && !v.Kept {
			s.Seal.VarFiles = append(s.Seal.VarFiles, v.File)
		}
	}
}

// IsLocked reports whether the plan is encrypted, and has nothing but its Spec and its Seal until it is opened.
func (s *Saved) IsLocked() bool { return s.Seal != nil && s.key == nil }

// Open decrypts a plan that is locked.
func (s *Saved) Open(key *encryption.Key) (*Saved, error) {
	stored, err := key.Open(s.Sealed)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidSpec, "the stored plan cannot be decrypted: %w", err).WithFix("plan again")
	}
	opened, err := Decode(stored)
	if err != nil {
		return nil, err
	}
	opened.key = key
	return opened, nil
}

// Unlock lets a journal that has a Seal read its files.
func (j *Journal) Unlock(key *encryption.Key) { j.key = key }

// VarsToResume returns the variables with which a recovery reaches the backend.
func (j *Journal) VarsToResume(w *workspace.Workspace) []workspace.Var {
	if j.Seal != nil {
		return j.Seal.Vars(w)
	}
	return slices.Clone(j.Vars)
}
