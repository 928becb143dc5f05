// Command parallel applies several targets of one state side by side.
//
//	cd examples/parallel/workspace
//	go run .. terraform_data.network terraform_data.database
//
// Targets whose scopes overlap take turns.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/target"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := applyAll(ctx, ".", os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func applyAll(ctx context.Context, dir string, addresses []string, out io.Writer) error {
	targets, err := target.ParseSet(addresses...)
	if err != nil {
		return err
	} else if targets.Len() == 0 {
		return errors.New("usage: parallel ADDRESS ADDRESS")
	}
	// This is the command's ledger too. A program of your own would pass its *sql.DB to ledger.Open.
	l, closer, err := ledgerdb.Open(ctx, filepath.Join(dir, ".tfclosure", "ledger.db"))
	if err != nil {
		return err
	}
	defer closer.Close()

	lines := log.New(out, "", 0)
	apply := func(address target.Address) error {
		r, err := runner.New(ctx, runner.Options{
			Dir: dir, Ledger: l, Holder: "the apply of " + address.String(),
			Progress: func(event runner.Event) { lines.Printf("[%s] %s", address, event.Message) },
		})
		if err == nil {
			_, err = r.Apply(ctx, runner.Request{Targets: target.NewSet(address)}, runner.ApplyOptions{Confirm: true, Wait: time.Hour})
		}
		return err
	}
	failures := make(chan error, targets.Len())
	var running sync.WaitGroup
	for address := range targets.All() {
		running.Go(func() {
			if err := apply(address); err != nil {
				failures <- fmt.Errorf("%s: %w", address, err)
			}
		})
	}
	running.Wait()
	close(failures)
	for failure := range failures {
		err = errors.Join(err, failure)
	}
	return err
}
