package runner

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/closure/runner/request"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// Request says what to plan. To plan everything, set All: an empty request is an error, so that
// an empty generated list never becomes a full apply. For its fields, see [request.Request].
type Request = request.Request

// Var is one -var, with Name and Value, or one -var-file, with File; see [request.Var].
type Var = request.Var

// Gate is the Policies and the number of Approvals that a plan needs; see [request.Gate].
type Gate = request.Gate

// PolicyFile is the Name and the Text of a policy; see [request.PolicyFile].
type PolicyFile = request.PolicyFile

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
	if !q.Gate.IsZero() || len(q.TargetPatterns)+len(q.ExcludePatterns) > 0 || q.Changed != nil || stored.VarsWithheld {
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
