package ledgerdb_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/closure/ledger/ledgerdb"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	l, database, err := ledgerdb.Open(context.Background(), filepath.Join(dir, "ledger.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer database.Close()
	leases, err := l.Leases(context.Background(), "prod")
	fmt.Println(len(leases), err)
	// Output: 0 <nil>
}
