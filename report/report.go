// Package report shows a plan, and what was found out about it, to people and
// to other programs.
//
// Fill in the parts of a [Report] that you have, and write it in any form:
//
//   - [Report.WriteText] for a terminal;
//   - [Report.WriteMarkdown] for a pull request;
//   - [Report.WriteJSON] for scripts, and as the input of Rego or CEL;
//   - [Report.WriteSARIF] for code scanning.
//
// No form holds a value that the plan marks as sensitive, or a copy of one.
// For secrets that nothing marks, there are [Report.Hide] and [Report.NoValues].
// [Report.Command] and [Report.Diagnostics] are the caller's text, and are not searched
// for marked values. A runner has already taken those out of its diagnostics.
//
// The JSON and the line "Plan: 1 to add, 0 to change, 0 to destroy." are stable.
// All other wording and layout may change.
package report

import (
	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
	"github.com/tfclosure/tfclosure/state"
)

// Report is what there is to show. Every part is optional, and writing changes none.
type Report struct {
	// Plan gives the changes, their cascades and the drift. For cascades that are
	// proven, and have a file and a line, pass one from [plan.Plan.WithGraph].
	Plan *plan.Plan
	// Scope is the closure that was planned. Spec stands in for it where only a
	// saved plan is at hand; it has the same sets, without their reasons.
	Scope *closure.Scope
	Spec  *closure.Spec
	// Origin is the root module and the workspace that the Markdown names. Take it from the runner, or from the Spec.
	Origin closure.Origin

	Policy      *policy.Result
	Parity      *parity.Result
	Diagnostics diag.List
	// Command is the shell command that applies the plan. It ends the Markdown.
	Command string
	// Applied is the state, or its slice, once the plan has been applied in full.
	// With it, the report says so, and gives the values of the outputs that have changed.
	Applied *state.State

	// Previous is the plan that was applied before this one. With it, the report
	// names the changes that have come back.
	Previous *plan.Plan
	// IgnoreDrift leaves expected drift out.
	IgnoreDrift []plan.Ignore
	// DriftOnly shows people the drift, without the scope or the planned changes.
	DriftOnly bool

	// Hide withholds the values that its rules select; see [plan.Plan.Withhold].
	// With any rule, an engine's diagnostic loses its source line and values too,
	// and without a plan that has succeeded, all of its text that could quote one.
	Hide []plan.Ignore
	// NoValues withholds every value, and all of an engine's diagnostic that could quote one.
	// Addresses and the names of attributes remain.
	NoValues bool
}
