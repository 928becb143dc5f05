// Package journal keeps what must outlive a process: saved plans, and applies in flight.
//
// An apply works in a directory of its own, its [Journal]. That outlives any
// failure, and goes only once its result is committed.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/lock"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// A journal's files.
const (
	journalFile   = "journal.json"
	planFile      = "saved.tfplan"
	baseFile      = "base.tfstate"
	refreshedFile = "refreshed.tfstate"
	// stateFile is where the engine writes its result.
	stateFile = "terraform.tfstate"
	// erroredFile is where an engine puts its result if it cannot write stateFile.
	erroredFile = "errored.tfstate"
	// committedFile says that only the ledger has still to be told.
	committedFile = "committed"
	ownerSuffix   = ".owner"
	// A recovery has a lock of its own, so that others still see the journal as abandoned.
	recoverySuffix = ".recovery"
)

// Journal is the directory of one apply. Its process holds a lock on a file beside it.
type Journal struct {
	Version   int            `json:"format_version"`
	Spec      *closure.Spec  `json:"spec"`
	Lease     ledger.LeaseID `json:"lease"`
	Workspace string         `json:"workspace"` // the engine's
	// Errored is where the engine would leave erroredFile, and ErroredBefore the hash of what was there.
	Errored       string `json:"errored,omitempty"`
	ErroredBefore []byte `json:"errored_before,omitempty"`
	// State says which state the result is for. The first release stored none of these three.
	State *workspace.Identity `json:"state,omitempty"`
	// Vars and Env are the plan's variables, with which a recovery reaches the backend.
	Vars []workspace.Var `json:"vars,omitempty"`
	Env  []string        `json:"env,omitempty"`
	// Seal is set if the plan and the states are encrypted.
	Seal *Seal `json:"seal,omitempty"`
	// Ticket is the run's part in the state's lock.
	Ticket *lock.Ticket `json:"ticket,omitempty"`

	key    *encryption.Key
	dir    string
	owner  *os.File
	dumped []byte // a result that the engine could not write to stateFile
}

// Dir returns the journal's directory.
func (j *Journal) Dir() string { return j.dir }

func (j *Journal) path(name string) string { return filepath.Join(j.dir, name) }

func (j *Journal) read() error {
	text, err := os.ReadFile(j.path(journalFile))
	if err != nil {
		return err
	}
	if json.Unmarshal(text, j) != nil || j.Spec == nil {
		return fmt.Errorf("%s is damaged", journalFile)
	}
	return RecoveryFiles.Check(j.Version)
}

// Close lets others take the journal.
func (j *Journal) Close() { filelock.Release(j.owner) }

// Remove deletes the journal. What cannot be deleted is tried again by the next recovery.
func (j *Journal) Remove() {
	lock.Forget(j.dir)
	j.removeErrored()
	_ = os.Remove(j.path(journalFile)) // first, so that a part of the rest is never taken for a result
	_ = os.RemoveAll(j.dir)
	_ = os.Remove(j.dir + ownerSuffix)
	_ = os.Remove(j.dir + recoverySuffix)
}

// removeErrored takes from the root module a slice that someone might push, or the cut-off start of one.
func (j *Journal) removeErrored() {
	text, err := os.ReadFile(j.Errored)
	if err != nil || j.dumped == nil {
		return
	}
	cutOff := j.ErroredBefore == nil && !json.Valid(text)
	if cutOff || bytes.Equal(text, j.dumped) {
		_ = os.Remove(j.Errored)
	}
}

// MarkCommitted notes that the result is in the state.
func (j *Journal) MarkCommitted() {
	_ = os.WriteFile(j.path(committedFile), nil, 0o600) // without it, a recovery merges again and finds nothing to do
}

// IsCommitted reports whether the result is known to be in the state.
func (j *Journal) IsCommitted() bool {
	_, err := os.Stat(j.path(committedFile))
	return err == nil
}

// Advice says where an uncommitted result is, and what to do.
func (j *Journal) Advice() diag.Diagnostic {
	return diag.Errorf(diag.RecoveryNeeded, "the result of run %s is not committed; it is kept in %s", j.Spec.Run, j.dir).
		WithFix("finish the commit: %s", remedy.Recover)
}

// withLastResort adds the remedy that settles any journal.
func (j *Journal) withLastResort(d diag.Diagnostic) diag.Diagnostic {
	return d.WithFix("give it up, and import what it has created: %s", remedy.Discard(filepath.Base(j.dir)))
}
