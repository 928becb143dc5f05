package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/target"
)

func ExampleRunner_Scope() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	_ = os.CopyFS(dir, fstest.MapFS{"main.tf": {Data: []byte(`
		resource "terraform_data" "network" {}
		resource "terraform_data" "app" { input = terraform_data.network.id }
		resource "terraform_data" "other" {}`)}})

	ctx := context.Background()
	r, _ := runner.New(ctx, runner.Options{Dir: dir})
	result, _ := r.Scope(ctx, runner.Request{Targets: target.NewSet(target.MustParse("terraform_data.app"))})
	fmt.Println("write:", result.Scope.Write(), "read:", result.Scope.Read())
	// Output: write: terraform_data.app read: terraform_data.network
}

func ExampleRunner_Plan() {
	ctx := context.Background()
	r, err := runner.New(ctx, runner.Options{Dir: "envs/prod", Engine: "tofu"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := r.Plan(ctx, runner.Request{ChangedSince: "origin/main"})
	if err != nil {
		log.Fatal(err)
	}
	for change := range result.Plan.Mutations() {
		fmt.Println(change, "because", result.Scope.Why(change.Address()))
	}
}
