package main

import (
	"bytes"
	"errors"
	"io"

	"github.com/spf13/pflag"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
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
	var policies []*policy.Policy
	for _, gate := range gates {
		rules.RequiredApprovals = max(rules.RequiredApprovals, gate.Approvals)
		for _, file := range gate.Policies {
			read, _ := policy.Read(bytes.NewReader(file.Text), file.Name) // one with a fault denies every plan
			policies = append(policies, read)
		}
	}
	if len(policies) > 0 {
		rules.Policy = policy.All(policies...)
	}
	return rules
}

// judge adds a policy's findings to the report, and returns what stands in the way of an apply.
func (o *output) judge(result *runner.Result, rules lifecycle.Workspace) error {
	summary := result.Plan.Summary()
	if result.Spec != nil { // it has the cascades as they were proven when the plan was made
		summary = result.Spec.Changes
	}
	verdict := rules.Policy.For(result.Plan).EvaluateSummary(summary)
	if rules.Policy != nil {
		o.Policy = &verdict
	}
	approvals := len(result.Run.Approvers)
	err := verdict.Err(approvals)
	if approvals < rules.RequiredApprovals {
		err = errors.Join(err, diag.Errorf(diag.NeedsApproval, "the plan has %d of the %d approvals that --approvals asks for", approvals, rules.RequiredApprovals))
	}
	return err
}
