package report_test

import (
	"log"
	"os"

	"github.com/tfclosure/tfclosure/closure/stack"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/report"
)

func Example() {
	p, err := plan.Parse([]byte(`{"format_version":"1.2","planned_values":{},"resource_changes":[{
		"address":"aws_instance.web",
		"change":{"actions":["create"],"after":{"instance_type":"t3.small","user_data":"export KEY=unmarked"}}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	rule, err := plan.ParseIgnore("aws_instance.*:user_data")
	if err != nil {
		log.Fatal(err)
	}
	r := report.Report{Plan: p, Hide: []plan.Ignore{rule}}
	if err := r.WriteText(os.Stdout, report.TextOptions{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Planned changes (1)
	//     + aws_instance.web will be created
	//         + instance_type = "t3.small"
	//         + user_data = (sensitive value)
	//
	// Plan: 1 to add, 0 to change, 0 to destroy.
}

func ExampleAffected() {
	impact := stack.Impact{Roots: []stack.AffectedRoot{{Dir: "live/network"}}, Unaffected: []string{"live/app"}} // from stack.Affected
	found := report.Affected{Impact: impact}
	if err := found.WriteMarkdown(os.Stdout, report.MarkdownOptions{}); err != nil {
		log.Fatal(err)
	}
}
