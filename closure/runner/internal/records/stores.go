package records

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/host/private"
)

// load returns the stored segments by their names.
func (r *Records) load(ctx context.Context) map[string][]byte {
	if r.InLedger {
		segments, _ := r.Ledger.Proofs(ctx, r.Workspace)
		return segments
	}
	const maxBytes = 1 << 30
	segments := map[string][]byte{}
	entries, _ := os.ReadDir(r.Dir) // there may be none
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			segments[entry.Name()], _ = infile.Read(filepath.Join(r.Dir, entry.Name()), maxBytes)
		}
	}
	return segments
}

// store returns how many segments there then are. It need not be atomic, since a segment has a checksum.
func (r *Records) store(ctx context.Context, segment []byte, replaced ...string) int {
	name := nameOf(segment)
	if r.InLedger {
		count, _ := r.Ledger.AddProofs(ctx, r.Workspace, name, segment, replaced...)
		return count
	}
	if r.Dir == "" {
		return 0
	}
	_, err := private.Home(r.Home)
	if errors.Join(err, os.MkdirAll(r.Dir, 0o700), os.WriteFile(filepath.Join(r.Dir, name), segment, 0o600)) != nil {
		return 0
	}
	for _, old := range replaced {
		if old != name {
			_ = os.Remove(filepath.Join(r.Dir, old))
		}
	}
	entries, _ := os.ReadDir(r.Dir)
	return len(entries)
}
