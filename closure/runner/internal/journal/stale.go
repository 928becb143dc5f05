package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// CheckSetting refuses a plan whose engine, providers or configuration have moved.
func (s *Saved) CheckSetting(setup *workspace.Setup, tree *config.Tree, engineVersion string) error {
	configuration, providers, err := s.fingerprint(tree)
	if err != nil {
		return err
	}
	was := s.Spec.Fingerprints
	engine := setup.Engine.Name() + " " + engineVersion
	var why string
	switch {
	case was.Engine != engine:
		why = "it was made by " + was.Engine + ", and this is " + engine
	case was.Providers != providers:
		why = "the version of a provider that it uses has changed"
	case !bytes.Equal(s.Lock, lockDigest(setup)):
		why = config.LockFile + " has changed, and the engine applies a plan only under the one that it was made with"
	case was.Config != configuration:
		why = "the configuration, a variable file or a file that it read has changed"
	default:
		return nil
	}
	return diag.Errorf(diag.StaleSpec, "the plan is stale: %s", why).WithFix("plan again")
}

func (s *Saved) fingerprint(tree *config.Tree) (configuration, providers string, err error) {
	content, versions, err := compare.Fingerprints(tree, slices.Concat(s.Spec.Resources, s.Spec.Validation))
	return s.keyed(content), hex.EncodeToString(versions), err
}

var lockedValue = regexp.MustCompile(`(?m)^\s*(?:provider\s+|version\s*=\s*)?("[^"]*")`)

// lockDigest hashes what the engines compare of a lock file: providers, versions and checksums.
func lockDigest(setup *workspace.Setup) []byte {
	text, _ := infile.Read(setup.Path(config.LockFile), hclsafe.MaxBytes) // there need not be one
	var values []byte
	for _, match := range lockedValue.FindAllSubmatch(text, -1) {
		values = append(values, match[1]...)
	}
	return digest(values)
}

func digest(text []byte) []byte {
	sum := sha256.Sum256(text)
	return sum[:]
}
