package report

import (
	"fmt"
	"strings"

	"github.com/tfclosure/tfclosure/plan"
)

const erroredWarning = "THIS PLAN IS ERRORED: planning failed, so it is incomplete and cannot be applied."

// conclusion is a headline of the report.
type conclusion struct {
	style              style
	headline, addition string
	grounds            []list
}

// conclusions are those on the plan, the policy and parity.
func (d document) conclusions() (all []conclusion) {
	if d.analysis != nil {
		all = append(all, d.summary())
	}
	if d.Policy != nil {
		all = append(all, d.Policy.conclusion())
	}
	if d.Parity != nil {
		all = append(all, d.Parity.conclusion(d.values))
	}
	return all
}

// summary has the engines' own line, which wrappers parse, and a line for what that leaves out.
func (d document) summary() conclusion {
	switch {
	case d.isAboutDrift() && len(d.Drift) == 0:
		return conclusion{style: green, headline: "No drift."}
	case d.isAboutDrift():
		return conclusion{style: yellow, headline: "Drift: " + plural(len(d.Drift), "object") + " changed outside of Terraform or OpenTofu."}
	case d.NoOp && d.Scope != nil && !d.Scope.isEverything():
		return conclusion{style: green, headline: "No changes in what was planned.", addition: d.Scope.extent()}
	case d.NoOp:
		return conclusion{style: green, headline: "No changes. Your infrastructure matches the configuration."}
	case d.Errored: // a wrapper must not take it for a plan
		return conclusion{style: alarm, headline: "Planning failed. So far: " + d.Counts.inEnginesWords() + ".", addition: d.otherCounts()}
	}
	return conclusion{style: bold, headline: "Plan: " + d.Counts.inEnginesWords() + ".", addition: d.otherCounts()}
}

// extent says how much a scoped plan has shown.
func (s *scope) extent() string {
	planned := s.Size.Write + s.Size.Read
	if s.Size.All == 0 {
		return "The rest was not planned."
	}
	return fmt.Sprintf("Planned: %s. Not planned or refreshed: %d.", plural(planned, "instance"), s.Size.All-planned)
}

func (n counts) inEnginesWords() string {
	return tally(n.Import, "to import, ") + fmt.Sprintf("%d to add, %d to change, %d to destroy", n.Create+n.Replace, n.Update, n.Destroy)
}

func (d document) otherCounts() string {
	others := join(", ",
		tally(d.Counts.forgotten, "to forget"),
		tally(d.Counts.Move, "to move"),
		ifAny(d.Counts.Unknown, plural(d.Counts.Unknown, "unknown action")),
		ifAny(len(d.Invocations), plural(len(d.Invocations), "action")+" to invoke"),
		ifAny(len(d.Outputs), plural(len(d.Outputs), "output")+" to change"),
		tally(len(d.Deferred), "deferred"))
	if others == "" {
		return ""
	}
	return "Also: " + others + "."
}

// planLists are what a plan leaves undone, or has found wrong.
func (d document) planLists() []list {
	checks := list{"Failed checks", rankNotes, mapped(d.FailedChecks, func(c failedCheck) string {
		return strings.Join(append([]string{c.Subject, string(c.Status)}, c.Problems...), ": ")
	})}
	deferred := list{"Deferred to a later plan", rankNotes, mapped(d.Deferred, func(d deferral) string {
		return fmt.Sprintf("%s: %s (%s)", d.Address, strings.Join(d.Actions, ", "), d.Reason)
	})}
	perpetual := list{"Changes that came back after the last apply", rankNotes, mapped(d.PerpetualDiffs, d.values.perpetual)}
	return []list{deferred, checks, perpetual}
}

func (v valueStyle) perpetual(p plan.Perpetual) string {
	if p.Action == plan.Create {
		return p.Address.String() + " is created again: something else deletes it"
	}
	text := p.Address.String() + " " + v.assignment(p.Path.String(), v.transition(p.Before.String(), p.After.String()))
	if advice := p.Suspect.Advice(); advice != "" {
		text += " (likely: " + advice + ")"
	}
	return text
}
