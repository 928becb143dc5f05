package runner

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

// Request says what to plan. To plan everything, set All: an empty request is
// an error, so that an empty generated list never becomes a full apply.
type Request struct {
	All      bool       `json:"all,omitempty"`
	Targets  target.Set `json:"targets,omitzero"`
	Excludes target.Set `json:"excludes,omitzero"`
	// Files selects what these files declare. They are relative to the root module.
	Files []string `json:"files,omitempty"`
	// ChangedSince is a git revision. It selects all that the work tree's differences from it can affect.
	ChangedSince string `json:"changed_since,omitempty"`

	closure.Options

	Vars []Var `json:"vars,omitempty"`

	// At most one of these three may be set.
	NoRefresh      bool `json:"no_refresh,omitempty"`
	RefreshOnly    bool `json:"refresh_only,omitempty"`
	MinimalRefresh bool `json:"minimal_refresh,omitempty"` // needs Terraform 1.17 or later

	// Save stores the plan in the ledger, for [Runner.ApplySpec].
	Save bool `json:"save,omitempty"`
	// Verify makes the full plan too, and fails with diag.PlansDiffer if the two disagree.
	Verify bool `json:"verify,omitempty"`
}

// Var is one -var or, if File is set, one -var-file. Of several, the last wins.
type Var struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	File  string `json:"file,omitempty"` // relative to the root module
}

// String never shows the value.
func (v Var) String() string { return cmp.Or(v.File, v.Name) }

// GoString is String, so that %#v shows no value either.
func (v Var) GoString() string { return v.String() }

func (q Request) forPlanner() planner.Request {
	return planner.Request{
		All: q.All, Targets: q.Targets, Excludes: q.Excludes, Files: q.Files, ChangedSince: q.ChangedSince, Options: q.Options,
		NoRefresh: q.NoRefresh, RefreshOnly: q.RefreshOnly, MinimalRefresh: q.MinimalRefresh, Save: q.Save, Verify: q.Verify,
	}
}

func forWorkspace(vars []Var) []workspace.Var {
	converted := make([]workspace.Var, len(vars))
	for i, v := range vars {
		converted[i] = workspace.Var(v)
	}
	return converted
}

// storedRequest is kept with a run, so that a retry or a worker can repeat it.
type storedRequest struct {
	Version int     `json:"format_version"`
	Request Request `json:"request"`
}

func requestOf(ctx context.Context, l *ledger.Ledger, run lifecycle.Run) (Request, error) {
	private, err := l.Private(ctx, run.ID)
	if err != nil {
		return Request{}, err
	}
	var stored storedRequest
	if json.Unmarshal(private, &stored) != nil || stored.Version == 0 {
		stored = storedRequest{journal.Version, Request{All: !run.Targeted, Targets: run.Targets, Excludes: run.Excludes, Save: true}}
	}
	if run.Trigger == lifecycle.Drift {
		stored.Request.RefreshOnly, stored.Request.Save = true, false
	}
	return stored.Request, journal.CheckVersion("stored request", stored.Version)
}
