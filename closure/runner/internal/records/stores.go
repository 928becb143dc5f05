package records

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/host/private"
)

type inDirectory struct{ home, dir string }

func (d inDirectory) load(context.Context) map[string][]byte {
	const maxBytes = 1 << 30
	segments := map[string][]byte{}
	entries, _ := os.ReadDir(d.dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			segments[entry.Name()], _ = infile.Read(filepath.Join(d.dir, entry.Name()), maxBytes)
		}
	}
	return segments
}

// add need not be atomic, since a segment has a checksum.
func (d inDirectory) add(_ context.Context, name string, segment []byte, replaced ...string) int {
	_, err := private.Home(d.home)
	if errors.Join(err, os.MkdirAll(d.dir, 0o700), os.WriteFile(filepath.Join(d.dir, name), segment, 0o600)) != nil {
		return 0
	}
	for _, old := range replaced {
		if old != name {
			_ = os.Remove(filepath.Join(d.dir, old))
		}
	}
	entries, _ := os.ReadDir(d.dir)
	return len(entries)
}

type inLedger struct {
	ledger    *ledger.Ledger
	workspace string
}

func (l inLedger) load(ctx context.Context) map[string][]byte {
	segments, _ := l.ledger.Proofs(ctx, l.workspace)
	return segments
}

func (l inLedger) add(ctx context.Context, name string, segment []byte, replaced ...string) int {
	count, _ := l.ledger.AddProofs(ctx, l.workspace, name, segment, replaced...)
	return count
}
