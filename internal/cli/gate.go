package cli

import (
	"bytes"
	"io"

	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/plan/policy"
)

type gateFlags struct {
	policies  []string
	approvals int
}

func (g *gateFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&g.policies, "policy", nil, "apply only what the policy in `FILE` allows; it is stored with the plan (repeatable)")
	flags.IntVar(&g.approvals, "approvals", 0, "apply only with this `number` of approvers; see tfclosure runs approve")
}

// readGate reads each policy file once, since it may be a pipe, and refuses one with a fault.
func (a *app) readGate(flags gateFlags) (runner.Gate, error) {
	gate := runner.Gate{Approvals: flags.approvals}
	for _, name := range flags.policies {
		file, err := a.open(name)
		if err != nil {
			return gate, err
		}
		var text bytes.Buffer
		name = a.nameOfPolicy(name)
		if _, err := policy.Read(io.TeeReader(file, &text), name); err != nil {
			return gate, err
		}
		gate.Policies = append(gate.Policies, runner.PolicyFile{Name: name, Text: text.Bytes()})
	}
	return gate, nil
}

// rulesOf returns the rules under which a plan must pass every gate. Their policy is nil if no gate has one.
func rulesOf(gates ...runner.Gate) (rules lifecycle.Workspace) {
	for _, gate := range gates {
		rules = gate.Tighten(rules)
	}
	return rules
}

// judge adds a policy's findings to the report, and returns what stands in the way of an apply.
func (o *output) judge(result *runner.Result, rules lifecycle.Workspace) error {
	verdict, err := result.Judge(rules)
	if rules.Policy != nil {
		o.Policy = &verdict
	}
	return err
}
