// Package ledger stores reservations and runs in SQLite or PostgreSQL, so that
// several processes can plan and apply on one state.
//
// [Ledger.Acquire] takes a reservation as a [Lease]. [Ledger.Create] and
// [Ledger.Deliver] queue runs, which a [Job] takes through a plan or an apply by
// the rules of package lifecycle. Every step is one transaction, and every time
// comes from the database's clock, so machines need not agree on it.
//
// The package imports no driver: open the database with the one that you use.
// Stored plans, requests and logs may hold secrets, so guard the database as you
// guard the state. An empty workspace name means "default".
package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base32"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tfclosure/tfclosure/diag"
)

const (
	// defaultTTL is how long a lease or a running job outlives its last heartbeat.
	defaultTTL = 30 * time.Second
	// maxName keeps names within what PostgreSQL can index.
	maxName = 1024
)

// Ledger is safe for concurrent use, also with other processes.
type Ledger struct {
	db      *sql.DB
	dialect dialect
	// writer queues this process's SQLite writers, which the database itself
	// would make sleep and try again.
	writer chan struct{}
	jobTTL time.Duration
}

// Open returns the ledger in db, which is SQLite or PostgreSQL, and creates or
// upgrades its tables. Their names start with tfclosure_. Closing db is left to
// the caller.
func Open(ctx context.Context, db *sql.DB) (*Ledger, error) {
	if db == nil {
		return nil, diag.Errorf(diag.Usage, "the ledger needs a database")
	}
	l := &Ledger{db: db, writer: make(chan struct{}, 1), jobTTL: defaultTTL}
	err := whileBusy(ctx, func() (err error) {
		l.dialect, err = detectDialect(ctx, db)
		return err
	})
	if err == nil {
		err = l.migrate(ctx, migrations)
	}
	if err != nil {
		return nil, explain(ctx, err)
	}
	return l, nil
}

// newID returns eight random characters that are hard to mistake for each other.
// Unlike a counter, an ID from one ledger names nothing in another.
func newID() string {
	const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	random := make([]byte, 5)
	_, _ = rand.Read(random) // never fails
	return base32.NewEncoding(alphabet).EncodeToString(random)
}

func workspaceName(name string) string { return cmp.Or(name, "default") }

// checkName refuses text that the two databases would not store alike.
func checkName(what, name string) error {
	switch {
	case len(name) > maxName:
		return diag.Errorf(diag.InputTooLarge, "the %s is longer than %d bytes", what, maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return diag.Errorf(diag.Usage, "the %s %q has control characters or is not UTF-8", what, name)
	}
	return nil
}

func fromMillis(millis int64) time.Time { return time.UnixMilli(millis).UTC() }
