package journal

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/closure/runner/request"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/state"
)

// Saved is the private part of a spec, which the ledger stores as gzipped JSON.
type Saved struct {
	Version int           `json:"format_version"`
	Spec    *closure.Spec `json:"spec"`
	Salt    []byte        `json:"salt"`
	planner.Files
	Vars []workspace.Var `json:"vars"`
	Lock []byte          `json:"lock"` // see lockDigest
	// Values holds the variable files and -var options as the plan saw them, the strongest last.
	Values []workspace.Var `json:"values"`
	// Env holds the TF_VAR_ settings that the plan saw.
	Env []string `json:"env,omitempty"`
	// Paths is where the plan was made. One without it, before version 4, has a fingerprint of its blocks' text, and not of their values.
	Paths *Paths `json:"paths,omitempty"`
	// Sources is a fingerprint of the files from which the plan has its values; see [Saved.CheckSetting].
	Sources string `json:"files,omitempty"`
	// State says which state the plan is for. Version 1 lacks it.
	State *workspace.Identity `json:"state,omitempty"`
	// StaleOutputs are the root outputs that read what the plan changes, and are not in it.
	StaleOutputs []string `json:"stale_outputs,omitempty"`
	// Checks are the check blocks that are to be evaluated after the apply.
	Checks []instances.Condition `json:"checks,omitempty"`
	// HasEveryChange says that what the plan leaves out is unchanged.
	HasEveryChange bool `json:"has_every_change,omitempty"`
	// NoRefresh says that the plan has not refreshed its objects.
	NoRefresh bool `json:"no_refresh,omitempty"`
	// Ephemeral names the ephemeral variables, whose values are left out. It is true for those that the plan was given.
	Ephemeral map[string]bool `json:"ephemeral,omitempty"`
	// Text is the plan as the engine shows it to people, if the stand-in has made it.
	Text []byte `json:"text,omitempty"`
	// Gate holds at every apply of the plan.
	Gate request.Gate `json:"gate,omitzero"`
	// Seal is set by SealWith. Sealed is all the rest, while the plan is locked.
	Seal   *Seal  `json:"seal,omitempty"`
	Sealed []byte `json:"sealed,omitempty"`

	key *encryption.Key
}

// Save records a plan with all that its apply needs, and all that would make it stale.
func Save(setup *workspace.Setup, tree *config.Tree, planned planner.Outcome, q planner.Request) (*Saved, error) {
	s := &Saved{
		Gate: q.Gate, Salt: []byte(rand.Text()), State: new(setup.Location.Identity), Lock: lockDigest(setup),
		Files: *planned.Files, Text: planned.Transcript.Text,
	}
	s.Spec = closure.NewSpec(planned.Scope, planned.Plan, s.Salt)
	s.Spec.RefreshOnly, s.NoRefresh = q.RefreshOnly, q.NoRefresh
	s.Spec.Origin = setup.Origin(setup.Vars)
	_, s.StaleOutputs = planned.Scope.Stale()
	s.Checks, s.HasEveryChange = planned.Checks, planner.HasEveryChange(q)

	given := setup.Given()
	s.Env, s.Paths = exportedVariables(given, tree), &Paths{Root: given.AbsoluteDir, Start: given.StartDir, Home: given.Home}
	now, err := s.fingerprint(setup, tree)
	if err != nil {
		return nil, err
	}
	made := &freshness.Of(s.Spec).Fingerprints
	made.Config, made.Providers, s.Sources = now.configuration, now.providers, now.files
	made.Engine = setup.Engine.Name() + " " + planned.Plan.EngineVersion()
	made.SavedPlan = s.keyed(s.Plan)
	return s, s.keepVariables(setup, tree)
}

// Encode returns the stored form.
func (s *Saved) Encode() ([]byte, error) {
	s.Version = StoredPlan.Newest()
	plain, err := zipJSON(s)
	if err != nil || s.Seal == nil {
		return plain, err
	}
	sealed, err := s.key.Seal(plain)
	if err != nil {
		return nil, err
	}
	// A spec holds addresses and actions, and no value.
	return zipJSON(&Saved{Version: s.Version, Spec: s.Spec, Seal: s.Seal, Sealed: sealed})
}

func zipJSON(stored *Saved) ([]byte, error) {
	var b bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed) // the level is valid
	err := errors.Join(json.NewEncoder(zipped).Encode(stored), zipped.Close())
	return b.Bytes(), err
}

// Decode is the inverse of Encode. The plan may be locked.
func Decode(stored []byte) (*Saved, error) {
	saved := new(Saved)
	zipped, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil || json.NewDecoder(zipped).Decode(saved) != nil || saved.Spec == nil {
		return nil, diag.Errorf(diag.InvalidSpec, "the stored plan is damaged").WithFix("plan again")
	}
	return saved, StoredPlan.Check(saved.Version)
}

func (s *Saved) keyed(data []byte) string {
	mac := hmac.New(sha256.New, s.Salt)
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}

// EngineOf returns the engine that made the plan of a spec: terraform or tofu, and its version.
func EngineOf(spec *closure.Spec) (name, version string) {
	name, version, _ = strings.Cut(freshness.Of(spec).Fingerprints.Engine, " ")
	return name, version
}

// HasNews reports whether the apply would record something in the write set
// even if it changed nothing: refreshed values, or new dependencies.
func (s *Saved) HasNews() bool {
	base, baseErr := parseState(s.Base)
	refreshed, refreshedErr := parseState(planner.Refreshed(s.Plan, s.Base))
	if baseErr != nil || refreshedErr != nil {
		return false
	}
	return slices.ContainsFunc(state.Diff(base, refreshed), func(c state.Change) bool { return s.Spec.Covers(c.Object.Address) })
}
