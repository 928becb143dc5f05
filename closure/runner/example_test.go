package runner_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing/fstest"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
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

func ExampleRunner_Apply() {
	ctx := context.Background()
	l, database, err := ledgerdb.Open(ctx, "envs/prod/.tfclosure/ledger.db") // or a postgres:// URL, for a team
	if err != nil {
		log.Fatal(err)
	}
	defer database.Close()
	r, err := runner.New(ctx, runner.Options{Dir: "envs/prod", Ledger: l})
	if err != nil {
		log.Fatal(err)
	}
	request := runner.Request{Targets: target.NewSet(target.MustParse(`module.tenant["acme"]`))}
	result, err := r.Apply(ctx, request, runner.ApplyOptions{Confirm: true, Wait: 10 * time.Minute})
	if errors.Is(err, diag.ApplyIncomplete) {
		fmt.Println("what was done is in the state; still to do:", result.Remaining)
	}
	fmt.Println(result.Committed, err)
}

// A bundle takes a reviewed plan to another machine.
func ExampleRunner_Bundle() {
	var planning, applying *runner.Runner // in two clones, each with a ledger
	ctx := context.Background()
	planned, err := planning.Plan(ctx, runner.Request{ChangedSince: "origin/main", Save: true})
	if err != nil {
		log.Fatal(err)
	}
	bundle, err := planning.Bundle(ctx, planned.Run.ID)
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer // it holds secrets
	if _, err := bundle.WriteTo(&file); err != nil {
		log.Fatal(err)
	}

	bundle, err = runner.ReadBundle(&file)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := applying.ApplyBundle(ctx, bundle, runner.ApplyOptions{Confirm: true}); err != nil {
		log.Fatal(err)
	}
}
