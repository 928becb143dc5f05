// Quickstart shows a closure and a plan analysis. It needs no engine and no
// cloud: its stack is the configuration, state and plan of a real Terraform run
// against an AWS emulator, in which one subnet has been given a new range.
//
//	go run ./examples/quickstart
package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

var (
	//go:embed stack/main.tf
	configFiles embed.FS
	//go:embed stack/state.json
	stateJSON []byte // from terraform state pull
	//go:embed stack/plan.json
	planJSON []byte // from terraform show -json
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	config, err := tfconfig.Load(configFiles, "stack", nil)
	if err != nil {
		return err
	}
	current, err := state.Read(bytes.NewReader(stateJSON))
	if err != nil {
		return err
	}
	request := closure.Request{
		Config: config.Graph(), State: current,
		Targets: target.NewSet(target.MustParse("aws_subnet.db")),
		Options: closure.Options{WithDependents: true},
	}
	scope, err := closure.Compute(context.Background(), request)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "The closure of %s, with its dependents:\n", request.Targets)
	if err := printClosure(out, scope, current); err != nil {
		return err
	}

	p, err := plan.Read(bytes.NewReader(planJSON))
	if err != nil {
		return err
	}
	printCascades(out, p.WithGraph(config.Graph()))
	return nil
}

func printClosure(out io.Writer, scope *closure.Scope, current *state.State) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for address := range scope.Write().All() {
		fmt.Fprintf(table, "  write\t%s\t%s\n", address, why(scope.Why(address)))
	}
	for address := range scope.Read().All() {
		fmt.Fprintf(table, "  read\t%s\t%s\n", address, why(scope.Why(address)))
	}
	for _, address := range current.Inventory() {
		if !scope.Covers(address) && !scope.Read().Contains(address) {
			fmt.Fprintf(table, "  skip\t%s\tnot refreshed, planned or reserved\n", address)
		}
	}
	return table.Flush()
}

// why gives the last link of a reason. Reason.String gives the whole chain.
func why(reason closure.Reason) string {
	if len(reason.Path) == 0 {
		return string(reason.Cause)
	}
	if reason.Cause == closure.Dependent {
		edge := reason.Path[0]
		return fmt.Sprintf("its %s reads %s (%s)", edge.Argument, edge.To, line(edge))
	}
	edge := reason.Path[len(reason.Path)-1]
	return fmt.Sprintf("%s reads it (%s)", edge.From, line(edge))
}

func line(edge graph.Edge) string { return fmt.Sprintf("%s:%d", edge.Range.File, edge.Range.Line) }

func printCascades(out io.Writer, p *plan.Plan) {
	for cascade := range p.Cascades() {
		fmt.Fprintf(out, "\nIn the plan, one change causes %d more:\n", cascade.Size)
		for _, step := range cascade.Steps {
			indent := 2 + 2*step.Depth
			fmt.Fprintf(out, "%*s%s %s", indent, "", step.Action.Effect(), step.Address)
			if step.Link.Reference != "" {
				fmt.Fprintf(out, ", through %s", step.Link.Reference)
			}
			fmt.Fprintln(out)

			change, _ := p.Change(target.Object{Address: step.Address})
			for _, difference := range change.Differences() {
				if slices.ContainsFunc(step.Attributes, func(a plan.Attribute) bool { return a.Path == difference.Path }) {
					fmt.Fprintf(out, "%*s    %s\n", indent, "", difference) // values print redacted
				}
			}
		}
	}
}
