package journal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// CheckSetting refuses a plan whose engine, providers or values have moved. It reports whether
// a file differs all the same that the engine reads again when it applies the plan.
func (s *Saved) CheckSetting(setup *workspace.Setup) (filesDiffer bool, err error) {
	tree, configErr := setup.Config()
	engineVersion, err := setup.EngineVersion()
	if err := cmp.Or(configErr, err); err != nil {
		return false, err
	}
	now, err := s.fingerprint(setup, tree)
	if err != nil {
		return false, err
	}
	was := freshness.Of(s.Spec).Fingerprints
	engine := setup.Engine.Name() + " " + engineVersion
	var why string
	switch {
	case was.Engine != engine:
		why = "it was made by " + was.Engine + ", and this is " + engine
	case was.Providers != now.providers:
		why = "the version of a provider that it uses has changed"
	case !bytes.Equal(s.Lock, lockDigest(setup)):
		why = config.LockFile + " has changed, and the engine applies a plan only under the one that it was made with"
	case was.Config != now.configuration:
		why = "a value that it uses has changed, in the configuration, a variable file or a file that it read"
	default:
		return s.Sources != now.files, nil
	}
	return false, diag.Errorf(diag.StaleSpec, "the plan is stale: %s", why).WithFix("plan again")
}

// Paths holds what differs from clone to clone, and can end up in a value.
type Paths struct {
	Root  string `json:"root"`
	Start string `json:"start"`
	Home  string `json:"home"`
}

type fingerprint struct{ configuration, providers, files string }

// fingerprint hashes today's files with the paths and the environment that the plan had.
func (s *Saved) fingerprint(setup *workspace.Setup, tree *config.Tree) (fingerprint, error) {
	blocks := slices.Concat(s.Spec.Resources, s.Spec.Validation)
	versions, err := compare.Versions(tree, blocks)
	if err != nil {
		return fingerprint{}, err
	}
	if s.Paths == nil {
		text, err := compare.Fingerprint(tree, blocks)
		return fingerprint{configuration: s.keyed(text), providers: hex.EncodeToString(versions)}, err
	}
	given := setup.Given()
	given.AbsoluteDir, given.StartDir, given.Home = s.Paths.Root, s.Paths.Start, s.Paths.Home
	given.Environment = workspace.VariablesIn(s.Env)
	used := instances.UsedBy(tree, given, s.Spec.Write.Union(s.Spec.Read), s.Spec.Excluded, s.Spec.Validation)
	return fingerprint{configuration: s.keyed(used.Values[:]), providers: hex.EncodeToString(versions), files: s.keyed(used.Files[:])}, nil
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
