package runner

import (
	"github.com/tfclosure/tfclosure/closure/runner/internal/journal"
)

// Gate is stored with a plan, and holds at every apply of it, besides the rules
// of Options.Workspace there. A release that knows no gates refuses such a plan.
type Gate struct {
	// Policies are policy files, each of which the plan must pass.
	Policies []PolicyFile `json:"policies,omitempty"`
	// Approvals is the least number of distinct approvers. A policy may ask for more.
	Approvals int `json:"approvals,omitempty"`
}

// PolicyFile is the content of a file for policy.Read, and its name for findings.
type PolicyFile struct {
	Name string `json:"name"`
	Text []byte `json:"text"`
}

func (g Gate) forJournal() journal.Gate {
	stored := journal.Gate{Approvals: g.Approvals}
	for _, file := range g.Policies {
		stored.Policies = append(stored.Policies, journal.PolicyFile(file))
	}
	return stored
}

func gateOf(stored journal.Gate) Gate {
	g := Gate{Approvals: stored.Approvals}
	for _, file := range stored.Policies {
		g.Policies = append(g.Policies, PolicyFile(file))
	}
	return g
}
