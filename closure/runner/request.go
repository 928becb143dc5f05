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
	"github.com/tfclosure/tfclosure/target"
)

// Request says what to plan. To plan everything, set All: an empty request is an error, so that
// an empty generated list never becomes a full apply. For its fields, see [request.Request].
type Request = request.Request

// Var is one -var, with Name and Value, or one -var-file, with File; see [request.Var].
type Var = request.Var

// Shard is the Index-th of Count shares of a drift run; see [request.Shard].
type Shard = request.Shard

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
	// VarsWithheld says that the values of variables are missing, as one is secret or the workspace is encrypted.
	VarsWithheld bool `json:"vars_withheld,omitempty"`
}

func (r *run) encodeRequest(q Request) ([]byte, error) {
	piped := slices.DeleteFunc(slices.Clone(r.setup.Vars), func(v workspace.Var) bool { return !v.Kept })
	stored := storedRequest{Version: journal.StoredRequest.Newest(), Request: q, Piped: piped, State: &r.setup.Location.Identity, Further: r.setup.Further}
	values := slices.DeleteFunc(slices.Concat(piped, forWorkspace(q.Vars)), func(v workspace.Var) bool { return v.File != "" && !v.Kept })
	if len(values) > 0 && r.mayBeSecret(values) {
		stored.Request.Vars, stored.Piped, stored.VarsWithheld = nil, nil, true
	}
	return json.Marshal(stored)
}

func (r *run) mayBeSecret(values []workspace.Var) bool {
	tree, err := r.setup.Config()
	if err != nil || r.setup.IsEncrypted() || tree.Encrypted() {
		return true
	}
	isMarkedElsewhere := func(v workspace.Var) bool { return r.secrets().Text(v.Value) != v.Value }
	// Nothing says what an undeclared variable holds. It may be a secret under a mistyped name.
	isSecret := func(name string) bool {
		return tree.IsSecret(name) || tree.Root.Module.Lookup(target.Variable, name) == nil
	}
	return len(workspace.Filter(values, isSecret)) > 0 || slices.ContainsFunc(values, isMarkedElsewhere)
}

func requestOf(ctx context.Context, l *ledger.Ledger, run lifecycle.Run) (storedRequest, error) {
	private, err := l.Private(ctx, run.ID)
	if err != nil {
		return storedRequest{}, err
	}
	var stored storedRequest
	if json.Unmarshal(private, &stored) != nil || stored.Version == 0 {
		stored = storedRequest{Version: 1, Request: Request{All: !run.Targeted, Targets: run.Targets, Excludes: run.Excludes, Save: true}}
	}
	if stored.VarsWithheld {
		return stored, diag.Errorf(diag.Usage, "the run's variables were not stored, as they may be secret").WithFix("plan again")
	}
	if run.Trigger == lifecycle.Drift {
		stored.Request.RefreshOnly, stored.Request.Save = true, false
	}
	return stored, journal.StoredRequest.Check(stored.Version)
}
