package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/patience"
)

const (
	// busyLimit is how long to wait for another process to unlock an SQLite file.
	busyLimit = time.Minute
	// outageLimit is how long the steps that must not fail lightly keep trying.
	outageLimit = 5 * time.Second
)

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// session runs the statements of one call, in a transaction or outside any.
//
// It keeps its first failure. From then on statements do nothing and queries find
// nothing, the transaction is rolled back, and the call returns that failure.
type session struct {
	ctx     context.Context
	db      querier
	dialect dialect
	err     error
	// Only update sets these: the locked workspace, and the time once it was locked.
	workspace string
	now       time.Time
}

// fail keeps err, which may be nil, unless the session has failed before.
func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

// do returns the number of rows that the statement changed.
func (s *session) do(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	var result sql.Result
	if result, s.err = s.db.ExecContext(s.ctx, s.dialect.bind(query), args...); s.err == nil {
		changed, s.err = result.RowsAffected()
	}
	return changed
}

// each scans every row into columns, and calls visit after each.
func (s *session) each(query string, args, columns []any, visit func()) {
	if s.err != nil {
		return
	}
	rows, err := s.db.QueryContext(s.ctx, s.dialect.bind(query), args...)
	if s.err = err; err != nil {
		return
	}
	defer rows.Close()
	for s.err == nil && rows.Next() {
		if s.err = rows.Scan(columns...); s.err == nil {
			visit()
		}
	}
	s.fail(rows.Err())
}

// one scans the query's only row into columns, and reports whether there is one.
func (s *session) one(query string, args []any, columns ...any) (found bool) {
	s.each(query, args, columns, func() { found = true })
	return found
}

// direct runs statements that need no transaction. It may call work again.
func (l *Ledger) direct(ctx context.Context, work func(*session)) error {
	return explain(ctx, whileBusy(ctx, func() error {
		s := &session{ctx: ctx, db: l.db, dialect: l.dialect}
		work(s)
		return s.err
	}))
}

// transact runs work in a transaction. It may roll back and call work again.
func (l *Ledger) transact(ctx context.Context, work func(*session)) error {
	if !l.dialect.postgres {
		select {
		case l.writer <- struct{}{}:
			defer func() { <-l.writer }()
		case <-ctx.Done():
			return explain(ctx, ctx.Err())
		}
	}
	return explain(ctx, whileBusy(ctx, func() error {
		tx, err := l.db.BeginTx(ctx, &sql.TxOptions{Isolation: l.dialect.isolation})
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		s := &session{ctx: ctx, db: tx, dialect: l.dialect}
		if l.dialect.postgres {
			// A client that freezes or vanishes here must not keep its locks.
			s.do("SET LOCAL idle_in_transaction_session_timeout = '30s'")
		}
		if work(s); s.err != nil {
			return s.err
		}
		return tx.Commit()
	}))
}

// update runs work in a transaction that has the workspace to itself. Every
// change to leases and runs goes through here, so they happen in one order.
func (l *Ledger) update(ctx context.Context, workspace string, work func(*session)) error {
	workspace = workspaceName(workspace)
	if err := checkName("workspace name", workspace); err != nil {
		return err
	}
	return l.transact(ctx, func(s *session) {
		// Writing first takes PostgreSQL's row lock, or SQLite's write lock.
		s.do(`INSERT INTO tfclosure_workspaces (name) VALUES (?)
			ON CONFLICT (name) DO UPDATE SET name = excluded.name`, workspace)
		var now int64
		var version int
		s.one("SELECT "+s.dialect.nowMillis+", version FROM tfclosure_schema", nil, &now, &version)
		// A newer release may have upgraded the tables since Open.
		s.fail(checkVersion(version, len(migrations)))
		s.workspace, s.now = workspace, fromMillis(now)
		work(s)
	})
}

// isBusy goes by SQLite's own wording, since each driver has its own error type.
func isBusy(err error) bool {
	_, ours := errors.AsType[diag.Diagnostic](err)
	return err != nil && !ours && strings.Contains(err.Error(), "database is locked")
}

func whileBusy(ctx context.Context, try func() error) error {
	return retry(ctx, busyLimit, isBusy, try)
}

// throughOutage is for work that does no harm when it is done twice.
func throughOutage(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, defaultTTL)
	defer cancel()
	return retry(ctx, outageLimit, isOutage, func() error { return try(ctx) })
}

func isOutage(err error) bool { return errors.Is(err, diag.LedgerUnavailable) }

func retry(ctx context.Context, limit time.Duration, passing func(error) bool, try func() error) error {
	giveUp := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := try()
		if !passing(err) || time.Now().After(giveUp) || !patience.Sleep(ctx, pause/2+rand.N(pause)) {
			return err
		}
	}
}

// explain gives the database's errors a code. Ours have one already.
func explain(ctx context.Context, err error) error {
	if _, ours := errors.AsType[diag.Code](err); ours || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return diag.Errorf(diag.Canceled, "stopped waiting for the ledger: %w", ctx.Err())
	}
	return diag.Errorf(diag.LedgerUnavailable, "cannot use the ledger: %w", err).
		WithFix("check that its database is reachable, writable and not full, and try again")
}

// documents decodes the one column of each row that a query finds.
func documents[T any](s *session, what, query string, args ...any) (all []T) {
	var body []byte
	s.each(query, args, []any{&body}, func() {
		var document T
		s.fail(decode(what, body, &document))
		all = append(all, document)
	})
	return all
}

func decode[T any](what string, data []byte, into *T) error {
	if json.Unmarshal(data, into) != nil {
		return corrupt(what)
	}
	return nil
}

func corrupt(what string) error {
	return diag.Errorf(diag.CorruptLedger, "the ledger holds a damaged %s", what).
		WithFix("restore the ledger from a backup, or use a new one; the state is not kept in it")
}
