package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
)

// migrations[n] takes the schema from version n to n+1. Released entries never
// change. Times are Unix milliseconds, and each body is a JSON document.
var migrations = [][]string{{
	`CREATE TABLE tfclosure_workspaces (name TEXT PRIMARY KEY)`,
	`CREATE TABLE tfclosure_leases (
		seq {serial}, workspace TEXT NOT NULL, id TEXT NOT NULL, holder TEXT NOT NULL,
		reservation {bytes} NOT NULL, waiting BOOLEAN NOT NULL, since BIGINT NOT NULL, expires BIGINT NOT NULL,
		UNIQUE (workspace, id))`,
	`CREATE TABLE tfclosure_runs (
		seq {serial}, id TEXT NOT NULL UNIQUE, workspace TEXT NOT NULL, branch TEXT NOT NULL,
		started_by TEXT NOT NULL, targeted BOOLEAN NOT NULL, status TEXT NOT NULL, apply_queued BOOLEAN NOT NULL,
		updated BIGINT NOT NULL, expires BIGINT NOT NULL, body {bytes} NOT NULL)`,
	`CREATE INDEX tfclosure_runs_by_status ON tfclosure_runs (status, workspace, targeted)`,
	`CREATE INDEX tfclosure_runs_by_workspace ON tfclosure_runs (workspace, seq)`,
	`CREATE TABLE tfclosure_chunks (
		run TEXT NOT NULL, kind TEXT NOT NULL, start BIGINT NOT NULL, data {bytes} NOT NULL,
		PRIMARY KEY (run, kind, start))`,
	`CREATE TABLE tfclosure_deliveries (
		workspace TEXT NOT NULL, id TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (workspace, id))`,
	`CREATE TABLE tfclosure_inventories (
		workspace TEXT PRIMARY KEY, lineage TEXT NOT NULL, serial BIGINT NOT NULL, updated BIGINT NOT NULL,
		addresses {bytes} NOT NULL)`,
	`CREATE TABLE tfclosure_operations (seq {serial}, workspace TEXT NOT NULL, body {bytes} NOT NULL)`,
}, {
	`ALTER TABLE tfclosure_leases ADD COLUMN pinned BOOLEAN NOT NULL DEFAULT FALSE`,
	`ALTER TABLE tfclosure_leases ADD COLUMN note {bytes}`,
	`CREATE TABLE tfclosure_proofs (workspace TEXT NOT NULL, name TEXT NOT NULL, data {bytes} NOT NULL, PRIMARY KEY (workspace, name))`,
}}

// migrate applies the steps that the database lacks, all or none.
func (l *Ledger) migrate(ctx context.Context, steps [][]string) error {
	var version int
	readVersion := func(s *session) { s.one("SELECT version FROM tfclosure_schema", nil, &version) }
	// An error here usually means a new database; any other shows again below.
	if l.direct(ctx, readVersion) == nil && version >= len(steps) {
		return checkVersion(version, len(steps))
	}
	return l.transact(ctx, func(s *session) {
		if l.dialect.postgres {
			s.do("SELECT pg_advisory_xact_lock(hashtext('tfclosure_schema'))")
		}
		s.do("CREATE TABLE IF NOT EXISTS tfclosure_schema (version INTEGER NOT NULL)")
		s.do("INSERT INTO tfclosure_schema SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM tfclosure_schema)")
		readVersion(s)
		if s.fail(checkVersion(version, len(steps))); s.err != nil {
			return
		}
		columnTypes := strings.NewReplacer("{serial}", l.dialect.serialKey, "{bytes}", l.dialect.bytes)
		for _, statement := range slices.Concat(steps[version:]...) {
			s.do(columnTypes.Replace(statement))
		}
		s.do("UPDATE tfclosure_schema SET version = ?", len(steps))
	})
}

func checkVersion(version, newest int) error {
	switch {
	case version < 0:
		return corrupt("schema version")
	case version > newest:
		return diag.Errorf(diag.UnsupportedLedger, "the ledger has schema version %d, and this release knows only up to %d", version, newest).
			WithFix("upgrade tfclosure")
	}
	return nil
}
