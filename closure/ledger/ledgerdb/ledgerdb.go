// Package ledgerdb opens a ledger by its location. It alone brings in the
// database drivers, so a program that does not import it links none.
package ledgerdb

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
)

const (
	connectTimeout = 10 * time.Second
	maxConnections = 4
)

var (
	postgresURL = regexp.MustCompile(`(?i)^\s*postgres(ql)?://`)
	// connectionString matches what was meant for a server, and may hold a
	// password that must not end up as a file's name.
	connectionString = regexp.MustCompile(`(?i)^\s*["']?([a-z][a-z0-9+.:-]+://|postgres(ql)?:|(host|hostaddr|port|user|password|dbname|sslmode)\s*=)`)
)

// Open opens the ledger at location, a postgres:// URL or the path of an SQLite
// file. It creates a missing file, and its directories, for the owner alone. No
// error repeats a URL.
//
// The closer ends the connections to the database, after which the ledger cannot be used.
// It holds at most four. For a pool of your own, use [ledger.Open].
func Open(ctx context.Context, location string) (*ledger.Ledger, io.Closer, error) {
	db, err := connect(ctx, location)
	if err != nil {
		return nil, nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	opened, err := ledger.Open(ctx, db)
	if err != nil {
		_ = db.Close()
		return nil, nil, err
	}
	return opened, db, nil
}

func connect(ctx context.Context, location string) (*sql.DB, error) {
	const fix = "give the path of an SQLite file, or a URL such as postgres://USER@HOST/DATABASE"
	switch {
	case location == "":
		return nil, diag.Errorf(diag.Usage, "the ledger's location is empty").WithFix(fix)
	case postgresURL.MatchString(location):
		return connectPostgres(strings.TrimSpace(location))
	case connectionString.MatchString(location):
		return nil, diag.Errorf(diag.Usage, "the ledger's location is neither a path nor a PostgreSQL URL").WithFix(fix)
	}
	db, err := connectSQLite(ctx, location)
	if err != nil {
		return nil, diag.Errorf(diag.LedgerUnavailable, "cannot open the ledger %q: %w", location, err).
			WithFix("check that it is a ledger, and that it and its directory are writable")
	}
	return db, nil
}

func connectPostgres(location string) (*sql.DB, error) {
	_, rest, _ := strings.Cut(location, "://")
	config, err := pgx.ParseConfig("postgres://" + rest)
	// The parser's error quotes the URL. And after an unescaped delimiter, the
	// rest of a password would be taken for a host or database, which errors name.
	if err != nil || hasStrayAtSign(rest) {
		return nil, diag.Errorf(diag.Usage, "the ledger's PostgreSQL URL, or a file that it names, is not valid").
			WithFix("write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode special characters")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	return stdlib.OpenDB(*config), nil
}

// hasStrayAtSign reports an @ other than the one that ends the user and password.
func hasStrayAtSign(afterScheme string) bool {
	at := strings.LastIndexByte(afterScheme, '@')
	return at >= 0 && strings.ContainsAny(afterScheme[:at], "@/?#")
}

func connectSQLite(ctx context.Context, path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivately(path); err != nil {
		return nil, err
	}
	location := url.URL{
		Scheme: "file",
		Path:   "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		// The busy timeout is short because it ignores contexts; the ledger tries
		// again. Secure deletion overwrites the secrets in pruned plans.
		RawQuery: "mode=rw&_pragma=busy_timeout(250)&_pragma=synchronous(normal)&_pragma=secure_delete(on)",
	}
	db, err := sql.Open("sqlite", location.String())
	if err != nil {
		return nil, err
	}
	// The first process to set the journal mode needs the file to itself, and
	// SQLite refuses the others at once.
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		if _, err = db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err == nil {
			return db, nil
		}
		if !isBusy(err) || time.Now().After(giveUp) {
			_ = db.Close()
			return nil, err
		}
	}
}

// creating keeps this process from using a new file before it has been closed:
// closing any descriptor of a file drops the process's locks on it.
var creating sync.Mutex

// createPrivately makes sure that there is a file, since SQLite would create it
// for all to read. Its journal files take the same mode.
func createPrivately(path string) error {
	creating.Lock()
	defer creating.Unlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func isBusy(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY
}
