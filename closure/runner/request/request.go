// Package request declares what a run is asked to do. The command fills it in, and the
// runner plans and stores it as it is. Package runner has the same types under the same names.
package request

import (
	"cmp"

	"github.com/tfclosure/tfclosure/closure"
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
	// Pending selects all that no earlier plan has proven to be applied. The plan has every change
	// and every error of the engine's plan -refresh=false, and refreshes what it plans.
	Pending bool `json:"pending,omitempty"`
	// ChangedSince is Pending, where the caller vouches that this git revision was applied, as far as git has its inputs.
	ChangedSince string `json:"changed_since,omitempty"`
	// Changed names blocks that the caller knows to differ, as stack.AffectedRoot does.
	// All their instances count as changed, besides what ChangedSince finds.
	Changed *closure.Changes `json:"changed,omitempty"`

	// Shard makes Runner.Drift check only a fixed share of everything.
	Shard Shard `json:"shard,omitzero"`

	closure.Options

	Vars []Var `json:"vars,omitempty"`

	// At most one of these three may be set.
	NoRefresh      bool `json:"no_refresh,omitempty"`
	RefreshOnly    bool `json:"refresh_only,omitempty"`
	MinimalRefresh bool `json:"minimal_refresh,omitempty"` // needs Terraform 1.17 or later

	// Save stores the plan in the ledger, for Runner.ApplySpec.
	Save bool `json:"save,omitempty"`
	// Gate judges the plan. It is stored with one that is saved or applied, and holds at every apply.
	// For a policy with Go checks, use the runner's Options.Workspace.
	Gate Gate `json:"gate,omitzero"`
	// Verify makes the full plan too, and fails with diag.PlansDiffer if the two disagree.
	Verify bool `json:"verify,omitempty"`
	// WholeJSON gives the plan's JSON the whole configuration, prior state and checks, as the engine's -target does.
	// Set it where another tool judges that JSON. It costs an engine plan that loads everything and refreshes nothing.
	WholeJSON bool `json:"whole_json,omitempty"`
}

// Shard is the Index-th of Count shares, counted from 1. The zero value is everything.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Var is one -var or, if File is set, one -var-file. Of several, the last wins.
type Var struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	// File is relative to the root module. It may be a pipe, or "-" for the runner's Options.Stdin. An empty pipe is an error.
	File string `json:"file,omitempty"`
}

// String never shows the value.
func (v Var) String() string { return cmp.Or(v.File, v.Name) }

// GoString is String, so that %#v shows no value either.
func (v Var) GoString() string { return v.String() }
