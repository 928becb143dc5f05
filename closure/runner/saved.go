package runner

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/internal/engine"
	"github.com/tfclosure/tfclosure/state"
)

// storedVersion is that of saved plans, requests and journals.
const storedVersion = 1

func checkStoredVersion(what string, version int) error {
	if version != storedVersion {
		return diag.Errorf(diag.InvalidSpec, "the %s has format version %d, which is not known", what, version).WithFix("upgrade tfclosure")
	}
	return nil
}

// savedPlan is the private part of a spec, which the ledger stores as gzipped JSON.
type savedPlan struct {
	Version  int               `json:"format_version"`
	Spec     *closure.Spec     `json:"spec"`
	Salt     []byte            `json:"salt"`
	Plan     []byte            `json:"plan"` // the engine's own file
	PlanJSON []byte            `json:"plan_json"`
	Base     []byte            `json:"base"` // the sliced state
	Manifest []byte            `json:"manifest"`
	Dirs     map[string]string `json:"dirs"`
	Vars     []Var             `json:"vars"`
	Lock     []byte            `json:"lock"` // see lockDigest
	// Values holds the variable files and -var options as the plan saw them, the strongest last.
	Values []Var `json:"values"`
	// Env holds the TF_VAR_ settings that OpenTofu compares with its plan.
	Env []string `json:"env,omitempty"`
}

func (s *savedPlan) encode() ([]byte, error) {
	var b bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed) // the level is valid
	if err := json.NewEncoder(zipped).Encode(s); err != nil {
		return nil, err
	}
	err := zipped.Close()
	return b.Bytes(), err
}

func decodeSavedPlan(stored []byte) (*savedPlan, error) {
	saved := new(savedPlan)
	zipped, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil || json.NewDecoder(zipped).Decode(saved) != nil || saved.Spec == nil {
		return nil, diag.Errorf(diag.InvalidSpec, "the stored plan is damaged").WithFix("plan again")
	}
	return saved, checkStoredVersion("stored plan", saved.Version)
}

func (s *savedPlan) keyed(data []byte) string {
	mac := hmac.New(sha256.New, s.Salt)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *savedPlan) fingerprint(tree *config.Tree) (configuration, providers string, err error) {
	content, versions, err := compare.Fingerprints(tree, slices.Concat(s.Spec.Resources, s.Spec.Validation))
	return s.keyed(content), hex.EncodeToString(versions), err
}

// describe completes a saved plan with its spec.
func (r *Runner) describe(saved *savedPlan, in inputs, q Request, result *Result) (err error) {
	saved.Version, saved.Salt, saved.Vars = storedVersion, []byte(rand.Text()), slices.Concat(r.inheritedVars, q.Vars)
	spec := closure.NewSpec(result.Scope, result.Plan, saved.Salt)
	saved.Spec, spec.RefreshOnly, saved.Lock = spec, q.RefreshOnly, r.lockDigest()
	spec.Fingerprints.Engine = r.engine.Name() + " " + result.Plan.EngineVersion()
	spec.Fingerprints.SavedPlan = saved.keyed(saved.Plan)
	if spec.Fingerprints.Config, spec.Fingerprints.Providers, err = saved.fingerprint(in.tree); err != nil {
		return err
	}
	if r.engine.OpenTofu {
		saved.Env = r.exportedVariables(saved.PlanJSON)
	}
	for _, name := range in.tree.AutoVarFiles() {
		saved.Values = append(saved.Values, Var{File: name})
	}
	saved.Values = append(saved.Values, saved.Vars...)
	for i, v := range saved.Values {
		if v.File != "" {
			content, err := os.ReadFile(r.path(v.File))
			if err != nil {
				return fmt.Errorf("keeping a variable file for the apply: %w", err)
			}
			saved.Values[i].Value = string(content)
		}
	}
	return nil
}

// exportedVariables leaves out ephemeral variables, whose values may well be renewed for the apply.
func (r *Runner) exportedVariables(planJSON []byte) (env []string) {
	var declared struct {
		Configuration struct {
			Root struct {
				Variables map[string]struct{ Ephemeral bool }
			} `json:"root_module"`
		}
	}
	if slices.ContainsFunc(r.engine.Env, func(entry string) bool { return strings.HasPrefix(entry, "TF_VAR_") }) {
		_ = json.Unmarshal(planJSON, &declared) // it has been parsed before
	}
	for name, variable := range declared.Configuration.Root.Variables {
		if value := r.getenv("TF_VAR_" + name); value != "" && !variable.Ephemeral {
			env = append(env, "TF_VAR_"+name+"="+value)
		}
	}
	return env
}

// variableArguments passes the plan's values again: ephemeral variables are
// not in a saved plan, and OpenTofu compares the rest with the files it finds.
func (r *Runner) variableArguments(saved *savedPlan, version, dir string) ([]string, error) {
	if r.engine.OpenTofu && !engine.AtLeast(version, "1.11") || !engine.AtLeast(version, "1.10") {
		return nil, nil // these refuse variables with a saved plan
	}
	var args []string
	for i, v := range saved.Values {
		if v.File != "" {
			v.File = filepath.Join(dir, fmt.Sprintf("%d-%s", i, filepath.Base(v.File)))
			if err := os.WriteFile(v.File, []byte(v.Value), 0o600); err != nil {
				return nil, err
			}
		}
		args = append(args, v.argument())
	}
	return args, nil
}

// checkSetting refuses a plan whose engine, providers or configuration have moved. It returns the engine's version.
func (r *Runner) checkSetting(ctx context.Context, saved *savedPlan, tree *config.Tree) (string, error) {
	if r.noEngine != nil {
		return "", r.noEngine
	}
	version, err := r.engine.Version(ctx)
	if err != nil {
		return "", err
	}
	configuration, providers, err := saved.fingerprint(tree)
	stale := func(format string, args ...any) error {
		return diag.Errorf(diag.StaleSpec, "the plan is stale: "+format, args...).WithFix("plan again")
	}
	switch was, now := saved.Spec.Fingerprints, r.engine.Name()+" "+version; {
	case err != nil:
	case was.Engine != now:
		err = stale("it was made by %s, and this is %s", was.Engine, now)
	case was.Providers != providers:
		err = stale("the version of a provider that it uses has changed")
	case !bytes.Equal(saved.Lock, r.lockDigest()):
		err = stale("%s has changed, and the engine applies a plan only under the one that it was made with", config.LockFile)
	case was.Config != configuration:
		err = stale("the configuration, a variable file or a file that it read has changed")
	}
	return version, err
}

var lockedValue = regexp.MustCompile(`(?m)^\s*(?:provider\s+|version\s*=\s*)?("[^"]*")`)

// lockDigest hashes what the engines compare of a lock file: providers, versions and checksums.
func (r *Runner) lockDigest() []byte {
	text, _ := os.ReadFile(r.path(config.LockFile)) // there need not be one
	var values []byte
	for _, match := range lockedValue.FindAllSubmatch(text, -1) {
		values = append(values, match[1]...)
	}
	return digest(values)
}

// refreshed returns the state as the plan saw it, which the engine keeps in its plan file.
func (s *savedPlan) refreshed() []byte {
	if archive, err := zip.NewReader(bytes.NewReader(s.Plan), int64(len(s.Plan))); err == nil {
		if text, err := fs.ReadFile(archive, "tfstate"); err == nil {
			return text
		}
	}
	return s.Base
}

// parseState reads one of our own state files, where nothing means no state.
func parseState(text []byte) (*state.State, error) {
	if len(text) == 0 {
		return nil, nil
	}
	return state.Parse(text)
}
