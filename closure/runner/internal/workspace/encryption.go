package workspace

import (
	"os"
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/internal/infile"
)

// IsEncrypted reports whether OpenTofu's encryption is configured. No value of
// the state, the plan or the variables may then be stored in the clear.
func (s *Setup) IsEncrypted() bool {
	if !s.Engine.OpenTofu {
		return false
	}
	if s.Getenv(config.EncryptionVariable) != "" {
		return true
	}
	tree, err := s.Config()
	if err != nil {
		return s.mentionsEncryption() // the run fails, and must not record a passphrase as it does
	}
	return tree.Encrypted()
}

var encryptionBlock = regexp.MustCompile(`\bencryption["\s:]*[{\[]`)

func (s *Setup) mentionsEncryption() bool {
	entries, _ := os.ReadDir(s.Root) // loading has reported a fault
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !syntax.IsSourceFile(entry.Name()) {
			return false
		}
		text, _ := infile.Read(s.Path(entry.Name()), hclsafe.MaxBytes)
		return encryptionBlock.Match(text)
	})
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
