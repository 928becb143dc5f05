package request

import (
	"strings"

	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// Gate is what a plan must pass. It is stored with the plan, and holds at every
// apply of it, besides the rules of the workspace there.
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

// IsZero reports whether the gate asks nothing.
func (g Gate) IsZero() bool { return len(g.Policies) == 0 && g.Approvals <= 0 }

// Policy returns all the gate's policies as one, or nil if it has none. With an error, that denies every plan.
func (g Gate) Policy() (*policy.Policy, error) {
	if len(g.Policies) == 0 {
		return nil, nil
	}
	var all []*policy.Policy
	for _, file := range g.Policies {
		read, err := policy.Read(strings.NewReader(string(file.Text)), file.Name)
		if err != nil {
			return read, err
		}
		all = append(all, read)
	}
	return policy.All(all...), nil
}

// Tighten returns rules under which a run must pass the gate too.
func (g Gate) Tighten(rules lifecycle.Workspace) lifecycle.Workspace {
	rules.RequiredApprovals = max(rules.RequiredApprovals, g.Approvals)
	switch own, _ := g.Policy(); { // one that cannot be read denies
	case own == nil:
	case rules.Policy == nil: // the default policy would deny what the gate's own allows
		rules.Policy = own
	default:
		rules.Policy = policy.All(rules.Policy, own)
	}
	return rules
}
