package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
	"github.com/tfclosure/tfclosure/target"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have a memory of its own
	book, err := ledger.Open(ctx, db)
	check(err)

	var workspace lifecycle.Workspace
	network := target.NewSet(target.MustParse("module.network"))
	planning, err := book.Begin(ctx, workspace, lifecycle.Request{Targets: network}, nil)
	check(err)
	run, err := planning.Planned(ctx, lifecycle.Outcome{
		Changes:     plan.Summary{FormatVersion: plan.SummaryVersion},
		Reservation: target.Reservation{Write: network},
	}, []byte("the saved plan"))
	check(err)

	lease, err := book.Acquire(ctx, ledger.LeaseRequest{Holder: "worker 1", Reservation: run.Reservation})
	check(err)
	applying, err := book.Claim(ctx, workspace, run.ID)
	check(err)

	_, err = book.Acquire(ctx, ledger.LeaseRequest{Holder: "worker 2", Reservation: target.Reservation{Read: network}})
	if conflict, ok := errors.AsType[*ledger.ConflictError](err); ok {
		fmt.Println(conflict.With.Holder, "holds", conflict.Address)
	}

	check(lease.Check(ctx)) // just before the commit
	run, err = applying.Applied(ctx)
	check(err)
	check(lease.Release(ctx))
	fmt.Println(run.Status)
	// Output:
	// worker 1 holds module.network
	// applied
}
