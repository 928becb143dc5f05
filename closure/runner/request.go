package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// Request says what to plan. To plan everything, set All: an empty request is
// an error, so that an empty generated list never becomes a full apply.
type Request struct {
	All      bool       `json:"all,omitempty"`
	Targets  target.Set `json:"targets,omitzero"`
	Excludes target.Set `json:"excludes,omitzero"`
	// TargetPatterns and ExcludePatterns add what they match in the configuration and
	// the state, and a note says what that was. See plan.Pattern for their syntax.
	// One that is also an address, with a * in a key, is taken literally if that key exists
	// or starts with "*.", or if nothing matches.
	TargetPatterns  []string `json:"target_patterns,omitempty"`
	ExcludePatterns []string `json:"exclude_patterns,omitempty"`
	// Files selects what these files declare. They are relative to the root module.
	Files []string `json:"files,omitempty"`
	// ChangedSince is a git revision. It selects all that the work tree's differences from it can affect.
	ChangedSince string `json:"changed_since,omitempty"`
	// Changed takes the place of ChangedSince for a caller that knows the blocks, as
	// tfconfig.Compare and stack.AffectedRoot.Changed do. No values are compared then.
	Changed *closure.Changes `json:"changed,omitempty"`

	closure.Options

	Vars []Var `json:"vars,omitempty"`

	// At most one of these three may be set.
	NoRefresh      bool `json:"no_refresh,omitempty"`
	RefreshOnly    bool `json:"refresh_only,omitempty"`
	MinimalRefresh bool `json:"minimal_refresh,omitempty"` // needs Terraform 1.17 or later

	// Save stores the plan in the ledger, for [Runner.ApplySpec].
	Save bool `json:"save,omitempty"`
	// Gate is stored with the plan, if that is saved or applied, and is checked only by the apply.
	// For a policy with Go checks, use Options.Workspace.
	Gate Gate `json:"gate,omitzero"`
	// Verify makes the full plan too, and fails with diag.PlansDiffer if the two disagree.
	Verify bool `json:"verify,omitempty"`
	// WholeJSON gives the plan's JSON the whole configuration, prior state and checks, as the engine's -target does.
	// Set it where another tool judges that JSON. It costs an engine plan that loads everything and refreshes nothing.
	WholeJSON bool `json:"whole_json,omitempty"`
}

// Var is one -var or, if File is set, one -var-file. Of several, the last wins.
type Var struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	// File is relative to the root module. It may be a pipe, or "-" for Options.Stdin. An empty pipe is an error.
	File string `json:"file,omitempty"`
}

// String never shows the value.
func (v Var) String() string { return cmp.Or(v.File, v.Name) }

// GoString is String, so that %#v shows no value either.
func (v Var) GoString() string { return v.String() }

func (q Request) forPlanner() planner.Request {
	return planner.Request{
		All: q.All, Targets: q.Targets, Excludes: q.Excludes, Files: q.Files, ChangedSince: q.ChangedSince, Options: q.Options,
		Changed: q.Changed, TargetPatterns: q.TargetPatterns, ExcludePatterns: q.ExcludePatterns,
		NoRefresh: q.NoRefresh, RefreshOnly: q.RefreshOnly, MinimalRefresh: q.MinimalRefresh, Save: q.Save, Verify: q.Verify,
		WholeJSON: q.WholeJSON,
	}
}

func forWorkspace(vars []Var) []workspace.Var {
	converted := make([]workspace.Var, len(vars))
	for i, v := range vars {
		converted[i] = workspace.Var{Name: v.Name, Value: v.Value, File: v.File}
	}
	return converted
}

// storedRequest is kept with a run, so that a retry or a worker can repeat it.
type storedRequest struct {
	Version int     `json:"format_version"`
	Request Request `json:"request"`
	// Piped holds the variable files that cannot be read again.
	Piped []workspace.Var `json:"piped,omitempty"`
	// State says which state the run is for, if a runner has made it.
	State *workspace.Identity `json:"state,omitempty"`
	// Further are the commands whose TF_CLI_ARGS_name the run has read beside the plan's.
	Further []workspace.Command `json:"further,omitempty"`
	// VarsWithheld says that the workspace is encrypted, and that the values of variables are therefore missing.
	VarsWithheld bool `json:"vars_withheld,omitempty"`
}

func (r *run) encodeRequest(q Request) ([]byte, error) {
	location, err := r.setup.Location()
	if err != nil {
		return nil, err
	}
	piped := slices.DeleteFunc(slices.Clone(r.setup.Vars), func(v workspace.Var) bool { return !v.Kept })
	stored := storedRequest{Version: journal.Version, Request: q, Piped: piped, State: &location.Identity, Further: r.setup.Further}
	hasValues := len(piped) > 0 || slices.ContainsFunc(q.Vars, func(v Var) bool { return v.File == "" })
	if hasValues && r.setup.AsksForEncryption() {
		stored.Request.Vars, stored.Piped, stored.VarsWithheld = nil, nil, true
	}
	if !q.Gate.forJournal().IsZero() || len(q.TargetPatterns)+len(q.ExcludePatterns) > 0 || q.Changed != nil || stored.VarsWithheld {
		stored.Version = journal.StrictVersion
	}
	return json.Marshal(stored)
}

func requestOf(ctx context.Context, l *ledger.Ledger, run lifecycle.Run) (storedRequest, error) {
	private, err := l.Private(ctx, run.ID)
	if err != nil {
		return storedRequest{}, err
	}
	var stored storedRequest
	if json.Unmarshal(private, &stored) != nil || stored.Version == 0 {
		stored = storedRequest{Version: journal.Version, Request: Request{All: !run.Targeted, Targets: run.Targets, Excludes: run.Excludes, Save: true}}
	}
	if stored.VarsWithheld {
		return stored, diag.Errorf(diag.EncryptedState, "the run's variables were not stored, as the state is encrypted").WithFix("plan again")
	}
	if run.Trigger == lifecycle.Drift {
		stored.Request.RefreshOnly, stored.Request.Save = true, false
	}
	return stored, journal.CheckVersion("stored request", stored.Version, journal.StrictVersion)
}
