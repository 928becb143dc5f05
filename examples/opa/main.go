// Opa embeds the Open Policy Agent, and holds a plan against policy.rego. It exits with 3 if that denies it.
//
//	terraform show -json tfplan | go run . ROOT_MODULE
//
// Rego's input is the report's JSON, which has no secrets, and has what a plan lacks: prevent_destroy, and root causes.
// This is a module of its own, so that tfclosure does not depend on OPA.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/report"
)

//go:embed policy.rego
var rules string

func denials(ctx context.Context, planJSON io.Reader, dir string) ([]string, error) {
	p, err := plan.Read(planJSON)
	if err != nil {
		return nil, err
	}
	config, err := tfconfig.Load(os.DirFS(dir), ".", nil)
	if err != nil {
		return nil, err
	}
	input := report.Report{Plan: p.WithGraph(config.Graph())}
	query := rego.New(rego.Query("data.gate.deny[_]"), rego.Module("policy.rego", rules), rego.Input(input))
	results, err := query.Eval(ctx)
	var messages []string
	for _, result := range results {
		messages = append(messages, result.Expressions[0].String())
	}
	return messages, err
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: opa ROOT_MODULE < plan.json")
	}
	messages, err := denials(context.Background(), os.Stdin, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for _, message := range messages {
		fmt.Println(message)
	}
	if len(messages) > 0 {
		os.Exit(3)
	}
}
