package plan_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/tfclosure/tfclosure/plan"
)

func readShop() *plan.Plan {
	file, err := os.Open("testdata/shop.json")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	p, err := plan.Read(file)
	if err != nil {
		log.Fatal(err)
	}
	return p
}

func ExampleRead() {
	p, err := plan.Read(strings.NewReader(`{"format_version": "1.2", "resource_changes": [
		{"address": "aws_db_instance.main", "change": {"actions": ["create", "delete"]}},
		{"address": "aws_s3_bucket.logs", "change": {"actions": ["update"]}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	for change := range p.Changes() {
		if change.Action().Destroys() {
			fmt.Println(change)
		}
	}
	// Output: create-then-delete aws_db_instance.main
}

func ExamplePlan_Cascades() {
	for cascade := range readShop().Cascades() {
		for _, step := range cascade.Steps {
			fmt.Printf("%*s%s %s [%s]\n", 2*step.Depth, "", step.Action.Effect(), step.Address, step.Link.Reference)
		}
	}
	// Output:
	// replace terraform_data.network []
	//   replace terraform_data.database [terraform_data.network.id]
	//     update terraform_data.app [terraform_data.database.id]
}

func ExamplePlan_Redact() {
	redacted, err := readShop().Redact()
	if err != nil {
		log.Fatal(err)
	}
	var document strings.Builder
	if _, err := redacted.WriteTo(&document); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(document.String(), "example-password"), strings.Contains(document.String(), "5432"))
	// Output: false true
}
