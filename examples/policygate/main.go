// Policygate is a policy gate for a pipeline. It exits with 3 unless the plan
// on standard input may be applied.
//
//	terraform show -json tfplan | go run ./examples/policygate -approvals 1
package main

import (
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/policy"
)

var rules = policy.Policy{
	Rules: []policy.Rule{{
		Name: "review-destroys", Effect: policy.RequireApproval, Approvals: 2,
		Match: policy.Match{Actions: []policy.Action{policy.Destroy, policy.Forget}},
	}},
	Limits: []policy.Limit{{Name: "small-cascades", Measure: policy.CascadeSize, Max: 10}},
	Checks: []policy.Check{policy.CheckFunc(privateDatabases)},
}

// privateDatabases also denies a value that is secret or not known yet, since it may turn out true.
func privateDatabases(p *plan.Plan) (findings []policy.Finding) {
	for change := range p.Mutations() {
		if change.Type() != "aws_db_instance" {
			continue
		}
		public := change.After().Attr("publicly_accessible")
		isPublic, known := public.AsBool()
		isUnset := public.Presence() == plan.Null || public.Presence() == plan.Absent
		if isPublic || !known && !isUnset {
			findings = append(findings, policy.Finding{
				Rule: "private-databases", Object: change.Object(), Message: "publicly_accessible is " + public.String(),
			})
		}
	}
	return findings
}

func gate(in io.Reader, out io.Writer, approvals int) (status int) {
	p, err := plan.Read(in)
	if err != nil {
		fmt.Fprintln(out, err)
		return 1
	}
	if err := rules.Evaluate(p).Err(approvals); err != nil {
		fmt.Fprintln(out, err)
		return 3
	}
	fmt.Fprintln(out, "The plan may be applied.")
	return 0
}

func main() {
	approvals := flag.Int("approvals", 0, "how many people have approved the plan")
	flag.Parse()
	os.Exit(gate(os.Stdin, os.Stdout, *approvals))
}
