package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/parity"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// The wording that the terminal and Markdown share.

const erroredWarning = "THIS PLAN IS ERRORED: planning failed, so it is incomplete and cannot be applied."

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func shorten(text string, most int) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

func (d Document) headline() string {
	if d.aboutDrift() {
		return driftHeadline(len(d.Drift))
	}
	if d.NoOp {
		return "No changes. This plan creates, updates and destroys nothing."
	}
	var parts []string
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	for _, count := range []struct {
		n    int
		verb string
	}{
		{d.Counts.Create, "create"}, {d.Counts.Update, "update"}, {d.Counts.Replace, "replace"}, {d.Counts.Delete, "delete"},
		{d.Counts.Forget, "forget"}, {d.Counts.Move, "move"}, {d.Counts.Import, "import"},
	} {
		add(count.n, fmt.Sprintf("%d to %s", count.n, count.verb))
	}
	add(d.Counts.Unknown, plural(d.Counts.Unknown, "unknown action"))
	add(len(d.Invocations), plural(len(d.Invocations), "action")+" to invoke")
	add(len(d.Outputs), plural(len(d.Outputs), "output")+" to change")
	add(len(d.Deferred), fmt.Sprintf("%d deferred", len(d.Deferred)))
	if len(parts) == 0 {
		return "Plan: errored before any change was planned."
	}
	text := "Plan: " + strings.Join(parts, ", ") + "."
	if d.Errored {
		text = "Errored plan, so far:" + strings.TrimPrefix(text, "Plan:")
	}
	if d.Counts.Destroy > 0 {
		text += " It destroys " + plural(d.Counts.Destroy, "object") + "."
	}
	return text
}

var symbols = map[plan.Action]string{
	plan.Create: "+", plan.Update: "~", plan.Delete: "-", plan.DeleteThenCreate: "-/+", plan.CreateThenDelete: "+/-",
	plan.Forget: ".", plan.CreateThenForget: "+/.", plan.ForgetThenCreate: "./+", plan.ReadData: "<=", plan.NoOp: "=",
}

func symbol(action plan.Action) string {
	if s, ok := symbols[action]; ok {
		return s
	}
	return "?"
}

func verb(action plan.Action) string {
	if action.Replaces() {
		return "replace (" + strings.ReplaceAll(string(action), "-then-", ", then ") + ")"
	}
	return string(action)
}

func (c Change) description() string {
	var parts []string
	switch {
	case !c.Action.Known():
		parts = append(parts, fmt.Sprintf("unknown action %q", c.Actions))
	case c.Action != plan.NoOp:
		parts = append(parts, verb(c.Action))
	}
	if !c.PreviousAddress.IsRoot() {
		parts = append(parts, "move from "+c.PreviousAddress.String())
	}
	if c.Importing {
		parts = append(parts, "import")
	}
	if reason := reasons[c.Reason]; reason != "" {
		parts = append(parts, reason)
	}
	return strings.Join(parts, ", ")
}

var reasons = map[plan.Reason]string{
	plan.ReasonTainted: "tainted", plan.ReasonRequested: "by -replace", plan.ReasonTriggered: "by replace_triggered_by",
	"delete_because_no_resource_config": "not in the configuration", "delete_because_no_module": "its module is gone",
	"delete_because_count_index": "beyond count", "delete_because_each_key": "not in for_each",
	"delete_because_wrong_repetition": "count or for_each was added or removed",
	"delete_because_no_move_target":   "moved to an address that is not in the configuration",
}

// destructive includes what may be: an unknown action.
func (c Change) destructive() bool { return c.Destroys || !c.Action.Known() }

func (c Change) danger() int {
	switch {
	case c.destructive():
		return 0
	case c.Action.Forgets():
		return 1
	case c.Action == plan.Update:
		return 2
	}
	return 3
}

func (d Document) byDanger() []Change {
	if d.DriftView {
		return nil
	}
	return slices.SortedStableFunc(slices.Values(d.Changes), func(a, b Change) int { return a.danger() - b.danger() })
}

var causes = map[plan.Cause]string{
	plan.CauseDrift: "it was changed outside the engine", plan.CauseTainted: "it is tainted",
	plan.CauseRequested: "-replace asks for it", plan.CauseTrigger: "replace_triggered_by",
	plan.CauseDependency: "it waits for a pending change", plan.CauseUntraced: "its cause lies behind a local value",
}

func why(step plan.Step) string {
	var parts []string
	if cause := causes[step.Cause]; cause != "" {
		parts = append(parts, cause)
	}
	// An update's other attributes are with the change itself.
	shown := slices.DeleteFunc(slices.Clone(step.Attributes), func(a plan.Attribute) bool {
		if step.Link.Argument != "" {
			return !step.Action.Replaces() && !plan.Path{}.Attr(step.Link.Argument).Contains(a.Path)
		}
		return a.Unknown && slices.ContainsFunc(step.Attributes, func(other plan.Attribute) bool { return !other.Unknown })
	})
	for _, a := range shown[:min(len(shown), 3)] {
		if a.Unknown {
			parts = append(parts, a.Path.String()+" became unknown")
		} else {
			parts = append(parts, a.Path.String()+" changed")
		}
	}
	if len(shown) > 3 {
		parts = append(parts, plural(len(shown)-3, "more attribute"))
	}
	if link := step.Link; link.Reference != "" {
		via := "via " + link.Reference
		if len(link.Edges) > 0 && !link.Edges[0].Range.IsZero() {
			via += " (" + link.Edges[0].Range.String() + ")"
		}
		parts = append(parts, via)
	}
	if step.Depth > 0 && !step.Link.Proven {
		parts = append(parts, "link not proven")
	}
	return strings.Join(parts, ", ")
}

func stepLine(step plan.Step) string {
	return strings.TrimSuffix(symbol(step.Action)+" "+step.Address.String()+": "+why(step), ": ")
}

// chains returns the cascades that have more than a root.
func (d Document) chains() []plan.Cascade {
	return slices.DeleteFunc(slices.Clone(d.Cascades), func(c plan.Cascade) bool { return len(c.Steps) < 2 })
}

func reach(c plan.Cascade) string {
	if c.Size == 0 {
		return "defers " + plural(len(c.Steps)-1, "read")
	}
	return "changes " + plural(c.Size, "more resource")
}

var suspects = map[plan.Suspect]string{
	plan.SuspectCase:        "the API changes its case; write it as the API does",
	plan.SuspectTrailingDot: "the API adds or drops a trailing dot; write it as the API does",
	plan.SuspectWhitespace:  "the API changes its white space; write it as the API does",
	plan.SuspectOrder:       "the API reorders it; use the API's order",
	plan.SuspectJSON:        "the API reformats the JSON; write it with jsonencode, in the API's form",
	plan.SuspectOtherOwner:  "something else sets it; stop that, or use ignore_changes",
	plan.SuspectUnstable:    "it is unknown in every plan, as with timestamp() or uuid()",
}

func perpetualLine(p plan.Perpetual) string {
	if p.Action == plan.Create {
		return p.Address.String() + " is created again: something else deletes it"
	}
	line := p.Address.String() + " " + difference(p.Difference, false)
	if advice := suspects[p.Suspect]; advice != "" {
		line += " (likely: " + advice + ")"
	}
	return line
}

// list is a titled part of a report that is the same in every rendering.
type list struct {
	title string
	lines []string
}

func lines[T any](items []T, line func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = line(item)
	}
	return texts
}

// planLists are what a plan does, or fails to do, besides its changes.
func (d Document) planLists() []list {
	checks := list{"Failed checks", lines(d.FailedChecks, func(c Check) string {
		return strings.Join(append([]string{c.Subject, string(c.Status)}, c.Problems...), ": ")
	})}
	if d.DriftView {
		return []list{checks}
	}
	var outputs []string
	for name, actions := range d.Outputs {
		outputs = append(outputs, name+": "+strings.Join(actions, ", "))
	}
	slices.Sort(outputs)
	return []list{
		{"Deferred to a later plan", lines(d.Deferred, func(d Deferred) string {
			return fmt.Sprintf("%s: %s (%s)", d.Address, strings.Join(d.Actions, ", "), d.Reason)
		})},
		{"Actions to invoke", lines(d.Invocations, func(i plan.Invocation) string {
			if i.Trigger.IsRoot() {
				return i.Address.String()
			}
			return fmt.Sprintf("%s: on %s of %s", i.Address, i.Event, i.Trigger)
		})},
		checks,
		{"Outputs", outputs},
		{"Changes that came back after the last apply", lines(d.PerpetualDiffs, perpetualLine)},
	}
}

func policyHeadline(r *policy.Result) string {
	switch r.Effect() {
	case policy.Deny:
		return "Policy: denied."
	case policy.RequireApproval:
		return "Policy: needs " + plural(r.Approvals(), "approval") + "."
	}
	return "Policy: allowed."
}

func policyLists(r *policy.Result) []list {
	byEffect := map[policy.Effect][]string{}
	for f := range r.Findings() {
		line := f.String()
		if !f.Range.IsZero() {
			line = strings.TrimSuffix(line, ")") + ", " + f.Range.String() + ")"
		}
		if f.Approvals > 0 {
			line += ": " + plural(f.Approvals, "approval")
		}
		byEffect[f.Effect] = append(byEffect[f.Effect], line)
	}
	return []list{{"Denied", byEffect[policy.Deny]}, {"Needs approval", byEffect[policy.RequireApproval]}, {"Allowed by a rule", byEffect[policy.Allow]}}
}

func parityHeadline(r *parity.Result) string {
	if slices.ContainsFunc(slices.Collect(r.Differences()), func(d parity.Difference) bool { return d.Kind == parity.NothingCompared }) {
		return "Parity: no changed object was compared."
	}
	if r.Equal() {
		return fmt.Sprintf("Parity: the plans agree (%d compared).", r.Compared())
	}
	return fmt.Sprintf("Parity: the plans differ (%d compared).", r.Compared())
}

func parityList(r *parity.Result) list {
	return list{"Differences", lines(slices.Collect(r.Differences()), parity.Difference.String)}
}

// diagnosticLines returns what follows a diagnostic's summary.
func diagnosticLines(d diag.Diagnostic) (texts []string) {
	if !d.Range.IsZero() {
		texts = append(texts, "at "+d.Range.String())
	}
	for line := range strings.Lines(strings.Trim(d.Detail, "\r\n")) {
		texts = append(texts, strings.TrimRight(line, "\r\n"))
	}
	for _, fix := range d.Fixes {
		texts = append(texts, "fix: "+fix)
	}
	return texts
}
