package runner

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/filelock"
	"github.com/tfclosure/tfclosure/internal/private"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// A journal's files, besides stateFile, in which the engine writes its result.
const (
	journalFile   = "journal.json"
	baseFile      = "base.tfstate"
	refreshedFile = "refreshed.tfstate"
	// erroredFile is where an engine puts its result if it cannot write stateFile.
	erroredFile = "errored.tfstate"
	// committedFile says that only the ledger has still to be told.
	committedFile = "committed"
	ownerSuffix   = ".owner"
	// A recovery has a lock of its own, so that others still see the journal as abandoned.
	recoverySuffix = ".recovery"
)

// journal is the directory of one apply. It outlives any failure, and goes only
// once its result is committed. Its process holds a lock on a file beside it.
type journal struct {
	Version   int            `json:"format_version"`
	Spec      *closure.Spec  `json:"spec"`
	Lease     ledger.LeaseID `json:"lease"`
	Workspace string         `json:"workspace"` // the engine's
	// Errored is where the engine would leave erroredFile, and ErroredBefore the hash of what was there.
	Errored       string `json:"errored,omitempty"`
	ErroredBefore []byte `json:"errored_before,omitempty"`

	dir    string
	owner  *os.File
	dumped []byte // a result that the engine could not write to stateFile
}

func (r *Runner) journalsDir() string {
	if r.home != "" {
		return filepath.Join(r.home, "applies")
	}
	return filepath.Join(private.HomePath(r.root), "applies")
}

func (r *Runner) newJournal(saved *savedPlan, lease ledger.LeaseID) (_ *journal, err error) {
	j := &journal{Version: storedVersion, Spec: saved.Spec, Lease: lease, Workspace: r.workspace, dir: filepath.Join(r.journalsDir(), filepath.Base(saved.Spec.Run))}
	j.Errored = r.path(erroredFile)
	if text, err := os.ReadFile(j.Errored); err == nil {
		j.ErroredBefore = digest(text)
	}
	if _, err := private.Home(r.root); err != nil && r.home == "" {
		return nil, err
	}
	if err := os.MkdirAll(r.journalsDir(), 0o700); err != nil {
		return nil, err
	}
	if j.owner, err = filelock.TryOpen(j.dir + ownerSuffix); err != nil {
		return nil, err
	}
	if err := os.Mkdir(j.dir, 0o700); err != nil {
		j.close()
		return nil, err
	}
	text, err := json.MarshalIndent(j, "", "  ")
	err = errors.Join(err, r.writeDataDir(j.dir, saved.Manifest), os.WriteFile(j.path(planFile), saved.Plan, 0o600))
	// The journal file comes last: without it, no engine has run.
	for _, file := range []struct {
		name    string
		content []byte
	}{{baseFile, saved.Base}, {refreshedFile, saved.refreshed()}, {stateFile, saved.Base}, {journalFile, text}} {
		if err == nil {
			err = private.WriteFile(j.path(file.name), bytes.NewReader(file.content))
		}
	}
	if err != nil {
		j.remove()
		j.close()
		return nil, err
	}
	private.Sync(r.journalsDir())
	private.Sync(filepath.Dir(r.journalsDir()))
	return j, nil
}

func (j *journal) path(name string) string { return filepath.Join(j.dir, name) }

func (j *journal) close() { _ = j.owner.Close() }

func (j *journal) remove() {
	if text, err := os.ReadFile(j.Errored); err == nil && j.dumped != nil && (bytes.Equal(text, j.dumped) || j.ErroredBefore == nil && !json.Valid(text)) {
		_ = os.Remove(j.Errored) // a slice that someone might push, or the cut-off start of one
	}
	_ = os.Remove(j.path(journalFile))
	_, _, _ = os.RemoveAll(j.dir), os.Remove(j.dir+ownerSuffix), os.Remove(j.dir+recoverySuffix)
}

func (j *journal) markCommitted() {
	_ = os.WriteFile(j.path(committedFile), nil, 0o600) // without it, a recovery merges again and finds nothing to do
}

func (j *journal) isCommitted() bool {
	_, err := os.Stat(j.path(committedFile))
	return err == nil
}

// engineEnded makes the result durable, wherever the engine has put it.
func (j *journal) engineEnded(dumped []byte, succeeded bool) {
	if private.Sync(j.path(stateFile)); succeeded {
		return
	}
	if j.dumped = dumped; dumped == nil {
		j.dumped, _ = os.ReadFile(j.path(erroredFile))
	}
	if text, err := os.ReadFile(j.Errored); j.dumped == nil && err == nil && j.owns(text) {
		j.dumped = text
	}
	_ = j.keepDumped() // the commit goes ahead from memory
}

// keepDumped fails if the result exists only in memory.
func (j *journal) keepDumped() error {
	if _, err := os.Stat(j.path(erroredFile)); err == nil || j.dumped == nil {
		return nil
	}
	return private.WriteFile(j.path(erroredFile), bytes.NewReader(j.dumped))
}

func digest(text []byte) []byte {
	sum := sha256.Sum256(text)
	return sum[:]
}

// owns reports whether the root module's erroredFile is this slice's.
func (j *journal) owns(text []byte) bool {
	if bytes.Equal(digest(text), j.ErroredBefore) {
		return false
	}
	errored, err := parseState(text)
	if err != nil || errored == nil {
		return false
	}
	// Another apply's has the same lineage, but other resources.
	held, present := j.Spec.Write.Union(j.Spec.Read), map[target.Address]bool{}
	for _, address := range errored.Inventory() {
		if present[address] = true; !held.Overlaps(address.Unkeyed()) {
			return false
		}
	}
	for _, entry := range slices.Concat(j.Spec.Changes.Changes, j.Spec.Changes.Other) {
		present[entry.Address] = present[entry.Address] || entry.Action != plan.Update
	}
	before, _ := os.ReadFile(j.path(refreshedFile))
	refreshed, _ := parseState(before) // work reports a fault
	if slices.ContainsFunc(refreshed.Inventory(), func(address target.Address) bool { return !present[address] }) {
		return false
	}
	own, _ := os.ReadFile(j.path(stateFile))
	written, err := parseState(own)
	return err != nil || written == nil || written.Serial() < errored.Serial()
}

func (j *journal) work() (work, error) {
	w := work{journal: j}
	read := func(name string) []byte {
		text, _ := os.ReadFile(j.path(name)) // what is missing is caught below
		return text
	}
	result := j.dumped
	if result == nil {
		result = read(stateFile)
	}
	var errs [4]error
	w.base, errs[0] = parseState(read(baseFile))
	w.refreshed, errs[1] = parseState(read(refreshedFile))
	w.result, errs[2] = parseState(result)
	if _, errs[3] = os.Stat(j.path(baseFile)); errs[3] == nil && w.result == nil && w.base != nil {
		errs[3] = errors.New("the result is empty") // taken at its word, it would delete the whole slice
	}
	if err := errors.Join(errs[:]...); err != nil {
		return w, diag.Errorf(diag.RecoveryNeeded, "the files in %s cannot be read: %s", j.dir, diag.From(err)[0].Summary).
			WithFix("repair %s", j.path(stateFile)).WithFix("import what run %s has created, and delete that directory", j.Spec.Run)
	}
	return w, nil
}

func (j *journal) advice() diag.Diagnostic {
	return diag.Errorf(diag.RecoveryNeeded, "the result of run %s is not committed; it is kept in %s", j.Spec.Run, j.dir).
		WithFix("finish the commit: tfclosure state recover")
}

// abandoned returns the journals of this workspace whose processes have ended.
// With take, they are locked, and the caller closes them.
func (r *Runner) abandoned(take bool) (found []*journal, err error) {
	entries, err := os.ReadDir(r.journalsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		j := &journal{dir: filepath.Join(r.journalsDir(), entry.Name())}
		if isLocked(j.dir+ownerSuffix) || !take && j.isCommitted() {
			continue
		}
		if take {
			var lockErr error
			if j.owner, lockErr = filelock.TryOpen(j.dir + recoverySuffix); lockErr != nil {
				if !errors.Is(lockErr, filelock.ErrHeld) {
					err = errors.Join(err, lockErr, diag.Errorf(diag.RecoveryNeeded, "an unfinished apply in %s cannot be locked", j.dir))
				}
				continue
			}
		}
		switch readErr := j.read(); {
		case errors.Is(readErr, fs.ErrNotExist) && take:
			j.remove()
		case errors.Is(readErr, fs.ErrNotExist):
		case readErr != nil:
			err = errors.Join(err, diag.Errorf(diag.RecoveryNeeded, "an unfinished apply in %s cannot be read: %w", j.dir, readErr))
		// Workers of several workspaces may share a directory.
		case j.Workspace == r.workspace && (r.home == "" || j.Spec.Workspace == r.options.Workspace.Name):
			found = append(found, j)
			continue
		}
		j.close()
	}
	return found, err
}

func (j *journal) read() error {
	text, err := os.ReadFile(j.path(journalFile))
	if err != nil {
		return err
	}
	if json.Unmarshal(text, j) != nil || j.Spec == nil {
		return fmt.Errorf("%s is damaged", journalFile)
	}
	return checkStoredVersion("journal", j.Version)
}

func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return filelock.IsHeld(file)
}
