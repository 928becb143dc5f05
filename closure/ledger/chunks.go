package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

// chunkSize bounds a row, and how long storing a plan holds SQLite's write lock.
const chunkSize = 1 << 20

// part names one of the byte strings that belong to a run.
type part string

const (
	privatePart part = "private"
	changesPart part = "changes"
	planPart    part = "plan"
	digestPart  part = "digest" // the plan's SHA-256
	logPart     part = "log"
	reportPart  part = "report"
)

// writePart stores data from an offset on. Doing it again, with the same data or
// more, is harmless.
func (s *session) writePart(id lifecycle.ID, kind part, offset int64, data []byte) {
	for chunk := range slices.Chunk(data, chunkSize) {
		s.do(`INSERT INTO tfclosure_chunks (run, kind, start, data) VALUES (?, ?, ?, ?)
			ON CONFLICT (run, kind, start) DO UPDATE SET data = excluded.data`,
			string(id), string(kind), offset, chunk)
		offset += chunkSize
	}
}

func (s *session) partSize(id lifecycle.ID, kind part) (size int64) {
	s.one("SELECT start + length(data) FROM tfclosure_chunks WHERE run = ? AND kind = ? ORDER BY start DESC LIMIT 1",
		[]any{string(id), string(kind)}, &size)
	return size
}

func (s *session) readPart(id lifecycle.ID, kind part, offset int64) (data []byte) {
	var start int64
	var chunk []byte
	s.each("SELECT start, data FROM tfclosure_chunks WHERE run = ? AND kind = ? AND start + length(data) > ? ORDER BY start",
		[]any{string(id), string(kind), offset}, []any{&start, &chunk}, func() {
			data = append(data, chunk[max(0, offset-start):]...)
		})
	return data
}

func (s *session) removePart(id lifecycle.ID, kind part) {
	s.do("DELETE FROM tfclosure_chunks WHERE run = ? AND kind = ?", string(id), string(kind))
}

func (l *Ledger) read(ctx context.Context, id lifecycle.ID, kind part, offset int64) (data []byte, err error) {
	err = l.direct(ctx, func(s *session) { data = s.readPart(s.run(id).ID, kind, max(0, offset)) })
	return data, err
}

// Private returns the bytes that a run was created with, or nil once neither a job nor a retry can need them.
func (l *Ledger) Private(ctx context.Context, id lifecycle.ID) ([]byte, error) {
	return l.read(ctx, id, privatePart, 0)
}

// Log returns a run's log from a byte offset on. To follow a running job, call it
// again with the number of bytes read so far.
func (l *Ledger) Log(ctx context.Context, id lifecycle.ID, offset int64) ([]byte, error) {
	return l.read(ctx, id, logPart, offset)
}

// Report returns the report of a completed drift run, or nil.
func (l *Ledger) Report(ctx context.Context, id lifecycle.ID) (json.RawMessage, error) {
	return l.read(ctx, id, reportPart, 0)
}

// StoredPlan returns exactly the bytes that [Job.Planned] was given. If there are
// none, the error matches [diag.PlanNotStored]. They are erased once the run has ended.
func (l *Ledger) StoredPlan(ctx context.Context, id lifecycle.ID) (stored []byte, err error) {
	err = l.direct(ctx, func(s *session) {
		run := s.run(id)
		stored = s.readPart(run.ID, planPart, 0)
		// Read last, the digest is missing if the plan was pruned meanwhile.
		digest := s.readPart(run.ID, digestPart, 0)
		switch sum := sha256.Sum256(stored); {
		case !run.HasPlan || digest == nil:
			s.fail(diag.Errorf(diag.PlanNotStored, "run %s is %s, and has no stored plan", run.ID, run.Status).WithFix("plan again, and save the plan"))
		case !bytes.Equal(digest, sum[:]):
			s.fail(corrupt("plan"))
		}
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}
