package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/patience"

	"github.com/tfclosure/tfclosure/diag"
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
type session struct {
	ctx     context.Context
	db      querier
	dialect dialect
	// Only update sets these: the locked workspace, and the time once it was locked.
	workspace string
	now       time.Time
}

// exec returns the number of rows that the statement changed.
func (s *session) exec(query string, args ...any) (int64, error) {
	result, err := s.db.ExecContext(s.ctx, s.dialect.bind(query), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *session) do(query string, args ...any) error {
	_, err := s.exec(query, args...)
	return err
}

// each scans every row into columns, and calls visit after each.
func (s *session) each(query string, args, columns []any, visit func() error) error {
	rows, err := s.db.QueryContext(s.ctx, s.dialect.bind(query), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans the query's only row into columns, and reports whether there is one.
func (s *session) one(query string, args []any, columns ...any) (found bool, err error) {
	err = s.each(query, args, columns, func() error {
		found = true
		return nil
	})
	return found, err
}

// direct runs statements that need no transaction. It may call work again.
func (l *Ledger) direct(ctx context.Context, work func(*session) error) error {
	return explain(ctx, whileBusy(ctx, func() error {
		return work(&session{ctx: ctx, db: l.db, dialect: l.dialect})
	}))
}

// transact runs work in a transaction. It may roll back and call work again.
func (l *Ledger) transact(ctx context.Context, work func(*session) error) error {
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
			if err := s.do("SET LOCAL idle_in_transaction_session_timeout = '30s'"); err != nil {
				return err
			}
		}
		if err := work(s); err != nil {
			return err
		}
		return tx.Commit()
	}))
}

// update runs work in a transaction that has the workspace to itself. Every
// change to leases and runs goes through here, so they happen in one order.
func (l *Ledger) update(ctx context.Context, workspace string, work func(*session) error) error {
	workspace = workspaceName(workspace)
	if err := checkName("workspace name", workspace); err != nil {
		return err
	}
	return l.transact(ctx, func(s *session) error {
		// Writing first takes PostgreSQL's row lock, or SQLite's write lock.
		err := s.do(`INSERT INTO tfclosure_workspaces (name) VALUES (?)
			ON CONFLICT (name) DO UPDATE SET name = excluded.name`, workspace)
		if err != nil {
			return err
		}
		var now int64
		var version int
		if _, err := s.one("SELECT "+s.dialect.nowMillis+", version FROM tfclosure_schema", nil, &now, &version); err != nil {
			return err
		}
		// A newer release may have upgraded the tables since Open.
		if err := checkVersion(version, len(migrations)); err != nil {
			return err
		}
		s.workspace, s.now = workspace, fromMillis(now)
		return work(s)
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
func throughOutage(ctx context.Context, try func() error) error {
	return retry(ctx, outageLimit, isOutage, try)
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
