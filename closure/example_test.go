package closure_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// appScope is the closure of an app that reads a network.
func appScope() *closure.Scope {
	config, err := tfconfig.Load(fstest.MapFS{"main.tf": {Data: []byte(`
		resource "terraform_data" "network" {}
		resource "terraform_data" "app" { input = terraform_data.network.id }`)}}, ".", nil)
	if err != nil {
		log.Fatal(err)
	}
	request := closure.Request{Config: config.Graph(), Targets: target.NewSet(target.MustParse("terraform_data.app"))}
	scope, err := closure.Compute(context.Background(), request)
	if err != nil {
		log.Fatal(err)
	}
	return scope
}

// planThatCreatesBoth is what the engine says of that closure's slice.
func planThatCreatesBoth() *plan.Plan {
	p, err := plan.Parse([]byte(`{"format_version": "1.2", "planned_values": {}, "resource_changes": [
		{"address": "terraform_data.network", "change": {"actions": ["create"]}},
		{"address": "terraform_data.app", "change": {"actions": ["create"]}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	return p
}

// The plan shows that the network, which was only to be read, has a change of its own.
func ExampleScope_Widen() {
	scope := appScope()
	fmt.Println("before:", scope.Write())
	wider, planAgain, err := scope.Widen(context.Background(), planThatCreatesBoth())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("after:", wider.Write())
	fmt.Println("plan again:", planAgain)
	// Output:
	// before: terraform_data.app
	// after: terraform_data.app, terraform_data.network
	// plan again: false
}

// A spec is a file that people can review, and then guards what is applied.
func ExampleSpec() {
	var file bytes.Buffer
	if _, err := closure.NewSpec(appScope(), nil, nil).WriteTo(&file); err != nil {
		log.Fatal(err)
	}
	spec, err := closure.ReadSpec(&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("may change:", spec.Write)
	fmt.Println("refused:", errors.Is(spec.GuardPlan(planThatCreatesBoth()), diag.SurpriseWrite))
	// Output:
	// may change: terraform_data.app
	// refused: true
}
