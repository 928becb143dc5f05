// Command pipeline is a small plan-and-apply service. It takes signed GitHub
// webhooks on loopback, plans pushes and pull requests of a local git
// repository, and applies the plans of the default branch.
//
//	WEBHOOK_SECRET=… pipeline -repository /srv/infra.git -path envs/prod -dir /var/lib/pipeline
//
// The root module needs a backend, or a local state outside the repository.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	secret := os.Getenv("WEBHOOK_SECRET")
	_ = os.Unsetenv("WEBHOOK_SECRET") // the engine has no use for it
	if err := serve(ctx, os.Args[1:], secret, func(url string) { log.Print("Listening on ", url) }); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, args []string, secret string, listening func(url string)) error {
	worker := runner.Worker{Wait: 10 * time.Minute, Options: runner.Options{Workspace: lifecycle.Workspace{AutoApply: true}}}
	rules := &worker.Options.Workspace
	flags := flag.NewFlagSet("pipeline", flag.ExitOnError)
	port := flags.Int("port", 8080, "the port on 127.0.0.1")
	flags.StringVar(&worker.Repository, "repository", ".", "the local git repository")
	flags.StringVar(&worker.Options.Dir, "dir", "pipeline", "where the ledger, the clones and unfinished applies are kept")
	flags.StringVar(&worker.Options.Engine, "engine", "", "terraform, tofu or a path")
	flags.StringVar(&rules.Name, "name", "default", "the workspace's name in the ledger")
	flags.StringVar(&rules.Path, "path", ".", "the root module within the repository")
	flags.StringVar(&rules.DefaultBranch, "branch", "main", "the branch that is applied")
	flags.IntVar(&rules.RequiredApprovals, "approvals", 0, "the approvers that an apply needs")
	flags.DurationVar(&rules.DriftInterval, "drift", 0, "the time between drift runs; 0 is none")
	err := flags.Parse(args)
	if err == nil && secret == "" {
		err = errors.New("set WEBHOOK_SECRET to the webhook's secret")
	}
	if err == nil {
		worker.Repository, err = filepath.Abs(worker.Repository)
	}
	if err != nil {
		return err
	}

	// A program of your own would pass its *sql.DB to ledger.Open.
	l, closer, err := ledgerdb.Open(ctx, filepath.Join(worker.Options.Dir, "ledger.db"))
	if err != nil {
		return err
	}
	defer closer.Close()
	worker.Options.Ledger = l

	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("POST /webhook", webhook{[]byte(secret), repository(worker.Repository), l, *rules})
	server := &http.Server{Handler: routes, ReadTimeout: 30 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends when the server is closed
	defer server.Close()
	listening("http://" + listener.Addr().String() + "/webhook")

	work(ctx, worker)
	return nil
}

// work takes runs until ctx ends. An apply that is under way then stops gracefully, and commits.
func work(ctx context.Context, worker runner.Worker) {
	for ctx.Err() == nil {
		_, _, driftErr := worker.Options.Ledger.ScheduleDrift(ctx, worker.Options.Workspace, nil)
		result, err := worker.Next(ctx)
		if result != nil {
			log.Printf("Run %s on %q is %s", result.Run.ID, result.Run.Branch, result.Run.Status)
		}
		if err = errors.Join(driftErr, err); err != nil && ctx.Err() == nil {
			log.Print(err)
		}
		if result == nil || err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(250 * time.Millisecond):
			}
		}
	}
}
