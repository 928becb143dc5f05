package workspace

import (
	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
)

// IsEncrypted reports whether the engine encrypts. No value of the state, the plan or the variables may then be stored in the clear.
func (s *Setup) IsEncrypted() bool { return s.Engine.OpenTofu && s.AsksForEncryption() }

// AsksForEncryption is true also for a run that will fail, because its engine is
// Terraform or its configuration is broken. Even that must not record a passphrase.
func (s *Setup) AsksForEncryption() bool {
	if s.Engine.OpenTofu && s.Getenv(config.EncryptionVariable) != "" {
		return true
	}
	tree, err := s.Config()
	if err != nil {
		return engine.MentionsEncryption(s.Root)
	}
	return tree.Encrypted()
}

// NewKey returns a key for the files of one plan, which is nil unless they must be encrypted.
func (s *Setup) NewKey() *encryption.Key {
	if !s.IsEncrypted() {
		return nil
	}
	return encryption.NewKey()
}

// EnvFor returns the environment under which the engine uses a key for these files.
func (s *Setup) EnvFor(key *encryption.Key, files ...encryption.Files) ([]string, error) {
	return key.Settings(s.Getenv(config.EncryptionVariable), files...)
}
