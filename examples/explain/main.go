// Command explain prints the closure of some targets, and why each member is in
// it. It needs no engine.
//
//	go run ./examples/explain REPOSITORY ROOT-MODULE STATE-FILE TARGET...
package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

func main() {
	if len(os.Args) < 5 {
		log.Fatal("usage: explain REPOSITORY ROOT-MODULE STATE-FILE TARGET...")
	}
	stateFile, err := os.Open(os.Args[3])
	if err == nil {
		err = explain(context.Background(), os.Stdout, os.DirFS(os.Args[1]), os.Args[2], stateFile, os.Args[4:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func explain(ctx context.Context, out io.Writer, repository fs.FS, root string, stateFile io.Reader, selectors []string) error {
	targets, err := target.ParseSet(selectors...)
	if err != nil {
		return err
	}
	cfg, err := tfconfig.Load(repository, root, nil)
	if err != nil {
		return err
	}
	st, err := state.Read(stateFile)
	if err != nil {
		return err
	}
	scope, err := closure.Compute(ctx, closure.Request{Config: cfg.Graph(), State: st, Targets: targets})
	if err != nil {
		return err
	}
	for address := range scope.Write().All() {
		fmt.Fprintf(out, "write %s: %s\n", address, scope.Why(address))
	}
	for address := range scope.Read().All() {
		fmt.Fprintf(out, "read %s: %s\n", address, scope.Why(address))
	}
	for block := range scope.Validation() {
		fmt.Fprintf(out, "load %s\n", block)
	}
	return nil
}
