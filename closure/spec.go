package closure

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const (
	specVersion  = "1.0"
	maxSpecBytes = 256 << 20
	planAgain    = "plan again"
)

// Spec is the readable record of a scoped plan. It holds no value from the
// plan, the state or a variable, only salted fingerprints. The saved plan itself is stored privately.
type Spec struct {
	heldRecord

	// Run names the run in the ledger that holds the saved plan.
	Run       string `json:"run,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Origin    Origin `json:"origin,omitzero"`

	Targets     target.Set `json:"targets"`
	Excludes    target.Set `json:"excludes,omitzero"`
	Options     Options    `json:"options"`
	RefreshOnly bool       `json:"refresh_only,omitempty"`

	Write      target.Set     `json:"write"`
	Read       target.Set     `json:"read"`
	Excluded   target.Set     `json:"excluded,omitzero"`
	Size       Size           `json:"size,omitzero"`
	Validation []target.Block `json:"validation"`
	// Widened says what was added to the write set for safety, and why.
	Widened map[target.Address]Cause `json:"widened,omitempty"`
	// Resources lists the declared resources and data sources of the slice.
	Resources   []target.Block     `json:"resources"`
	Reservation target.Reservation `json:"reservation"`

	Changes plan.Summary `json:"changes"`
}

type heldRecord = opaque.Box[freshness.Record]

// specFields is a Spec without its methods.
type specFields Spec

// specJSON is the stored form.
type specJSON struct {
	FormatVersion string `json:"format_version"`
	*specFields
	*freshness.Record
}

// MarshalJSON writes the fields, with the format's version and the fingerprints.
func (s Spec) MarshalJSON() ([]byte, error) {
	return json.Marshal(specJSON{specVersion, (*specFields)(&s), freshness.Of(&s)})
}

// UnmarshalJSON reads what MarshalJSON writes. For a file, use [ReadSpec], which checks what it is.
func (s *Spec) UnmarshalJSON(data []byte) error {
	record := new(freshness.Record)
	opaque.Put(s, record)
	return json.Unmarshal(data, &specJSON{specFields: (*specFields)(s), Record: record})
}

// Origin says where a plan is made, so that a report can name that place, and a later command return to it.
type Origin struct {
	// Root is the root module's directory within its git repository. Outside one, it is that directory's name.
	Root string `json:"root"`
	// Workspace is the engine's, as TF_WORKSPACE names it.
	Workspace string `json:"workspace"`
	// Variables are the plan's options in their order, without values, as in -var=size and -var-file=prod.tfvars.
	Variables []string `json:"variables,omitempty"`
}

// NewSpec records a scope and its plan. Of the fingerprints it fills in those
// of the state; the rest belong to whoever has run the engine.
func NewSpec(scope *Scope, p *plan.Plan, salt []byte) *Spec {
	spec := &Spec{
		Targets: scope.request.Targets, Excludes: scope.request.Excludes, Options: scope.request.Options,
		Write: scope.write, Read: scope.read, Excluded: scope.excluded, Size: scope.Size(), Reservation: scope.Reservation(),
		Validation: slices.AppendSeq([]target.Block{}, scope.Validation()),
		Resources:  slices.DeleteFunc(slices.AppendSeq([]target.Block{}, scope.Blocks()), func(b target.Block) bool { return !isStored(b) }),
		Changes:    p.Summary(),
	}
	record := new(freshness.Record)
	opaque.Put(spec, record)
	if scope.request.Destroy && scope.model != nil {
		record.Spared = spec.recordedUsers(scope.request.State)
	}
	for address, reason := range scope.Widenings() {
		if spec.Widened == nil {
			spec.Widened = map[target.Address]Cause{}
		}
		spec.Widened[address] = reason.Cause
	}
	record.Fingerprints.Lineage = scope.request.State.Lineage()
	record.Fingerprints.Objects = spec.objectsIn(scope.request.State, salt)
	return spec
}

// ReadSpec reads a spec of up to 256 MiB. Errors match diag.InvalidSpec.
func ReadSpec(r io.Reader) (*Spec, error) {
	data, err := textin.Read(r, maxSpecBytes)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidSpec, "cannot read the spec: %w", err)
	}
	var head struct {
		FormatVersion string          `json:"format_version"`
		Fingerprints  json.RawMessage `json:"fingerprints"`
	}
	if json.Unmarshal(data, &head) != nil || head.FormatVersion == "" || head.Fingerprints == nil {
		return nil, diag.Errorf(diag.InvalidSpec, "this is not a whole tfclosure spec").WithFix("write one with: %s", remedy.WriteSpec)
	}
	if major, _, _ := strings.Cut(head.FormatVersion, "."); major != "1" {
		return nil, diag.Errorf(diag.InvalidSpec, "the spec has format version %q, which is not known", head.FormatVersion).WithFix("upgrade tfclosure")
	}
	spec := new(Spec)
	if err := json.Unmarshal(data, spec); err != nil {
		return nil, diag.Errorf(diag.InvalidSpec, "the spec is damaged: %w", err).WithFix("write one with: %s", remedy.WriteSpec)
	}
	return spec, nil
}

// WriteTo writes the spec as indented JSON.
func (s *Spec) WriteTo(w io.Writer) (int64, error) {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return 0, err
	}
	n, err := w.Write(append(text, '\n'))
	return int64(n), err
}

// Covers reports whether the plan may change everything that address selects.
func (s *Spec) Covers(address target.Address) bool {
	return s.Write.Contains(address) && !s.Excluded.Overlaps(address)
}

// objectsIn fingerprints the managed objects that the plan reads. Data sources are read afresh by every plan.
func (s *Spec) objectsIn(st *state.State, salt []byte) map[string]string {
	objects := map[string]string{}
	held := s.Write.Union(s.Read)
	for object := range st.Slice(held).Objects(target.Address{}) {
		if address := object.ID().Address; address.Kind() == target.Resource && held.Contains(address) && !s.Excluded.Contains(address) {
			mac, fingerprint := hmac.New(sha256.New, salt), object.Fingerprint()
			mac.Write(fingerprint[:])
			objects[object.String()] = hex.EncodeToString(mac.Sum(nil)[:16])
		}
	}
	return objects
}

// CheckFresh returns an error that matches diag.StaleSpec if an object that
// the plan read has been changed, added or removed. Other changes do not count.
func (s *Spec) CheckFresh(latest *state.State, salt []byte) error {
	was := freshness.Of(s).Fingerprints
	if was.Lineage != "" && was.Lineage != latest.Lineage() {
		other := diag.Errorf(diag.WrongState, "the plan is for another state: this one has another lineage").WithFix(planAgain)
		other.Cause = diag.StaleSpec
		return other
	}
	now := s.objectsIn(latest, salt)
	var moved []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(was.Objects))) {
		if now[name] != was.Objects[name] {
			moved = append(moved, name)
		}
	}
	if s.Options.Destroy {
		for user := range s.recordedUsers(latest).All() {
			if !freshness.Of(s).Spared.Contains(user) { // it has come to depend on what the destroy removes
				moved = append(moved, user.String())
			}
		}
	}
	if slices.Sort(moved); len(moved) > 0 {
		return diag.Errorf(diag.StaleSpec, "the plan is stale: the state has changed at %s", listed(slices.Compact(moved))).WithFix(planAgain)
	}
	return nil
}
