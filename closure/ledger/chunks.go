package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"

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
func (s *session) writePart(id lifecycle.ID, kind part, offset int64, data []byte) error {
	for start := 0; start < len(data); start += chunkSize {
		err := s.do(`INSERT INTO tfclosure_chunks (run, kind, start, data) VALUES (?, ?, ?, ?)
			ON CONFLICT (run, kind, start) DO UPDATE SET data = excluded.data`,
			string(id), string(kind), offset+int64(start), data[start:min(start+chunkSize, len(data))])
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) partSize(id lifecycle.ID, kind part) (size int64, err error) {
	_, err = s.one("SELECT start + length(data) FROM tfclosure_chunks WHERE run = ? AND kind = ? ORDER BY start DESC LIMIT 1",
		[]any{string(id), string(kind)}, &size)
	return size, err
}

func (s *session) readPart(id lifecycle.ID, kind part, offset int64) (data []byte, err error) {
	var start int64
	var chunk []byte
	err = s.each("SELECT start, data FROM tfclosure_chunks WHERE run = ? AND kind = ? AND start + length(data) > ? ORDER BY start",
		[]any{string(id), string(kind), offset}, []any{&start, &chunk}, func() error {
			data = append(data, chunk[max(0, offset-start):]...)
			return nil
		})
	return data, err
}

func (s *session) removePart(id lifecycle.ID, kind part) error {
	return s.do("DELETE FROM tfclosure_chunks WHERE run = ? AND kind = ?", string(id), string(kind))
}

func (l *Ledger) read(ctx context.Context, id lifecycle.ID, kind part, offset int64) (data []byte, err error) {
	err = l.direct(ctx, func(s *session) error {
		run, err := s.run(id)
		if err == nil {
			data, err = s.readPart(run.ID, kind, max(0, offset))
		}
		return err
	})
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
	err = l.direct(ctx, func(s *session) error {
		run, err := s.run(id)
		if err != nil {
			return err
		}
		if stored, err = s.readPart(run.ID, planPart, 0); err != nil {
			return err
		}
		// Read last, the digest is missing if the plan was pruned meanwhile.
		digest, err := s.readPart(run.ID, digestPart, 0)
		switch sum := sha256.Sum256(stored); {
		case err != nil:
			return err
		case !run.HasPlan || digest == nil:
			return diag.Errorf(diag.PlanNotStored, "run %s is %s, and has no stored plan", run.ID, run.Status).WithFix("plan again, and save the plan")
		case !bytes.Equal(digest, sum[:]):
			return corrupt("plan")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return stored, nil
}
