package workspace

import (
	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
)

// IsEncrypted reports whether the engine encrypts. No value of the state, the plan or the variables may then be stored in the clear.
func (s *Setup) IsEncrypted() bool {
	if s.Engine.OpenTofu && s.Getenv(config.EncryptionVariable) == "" {
		if tree, err := s.Config(); err == nil {
			return tree.Encrypted()
		}
	}
	return s.mayBeEncrypted()
}

// mayBeEncrypted is IsEncrypted, as far as can be told before the configuration is loaded.
func (w *Workspace) mayBeEncrypted() bool {
	return w.Engine.OpenTofu && (w.Getenv(config.EncryptionVariable) != "" || engine.MentionsEncryption(w.Root))
}

// NewKey returns a key for the files of one plan, which is nil unless they must be encrypted.
func (s *Setup) NewKey() *encryption.Key {
	if !s.IsEncrypted() {
		return nil
	}
	return encryption.NewKey()
}

// EnvFor returns the environment under which the engine uses a key.
func (s *Setup) EnvFor(key *encryption.Key) ([]string, error) {
	return key.Settings(s.Getenv(config.EncryptionVariable))
}
