package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/ledger"
	"github.com/tfclosure/tfclosure/closure/runner/internal/lock"
	"github.com/tfclosure/tfclosure/closure/runner/internal/planner"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/filelock"
	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// Shelf is where the journals of a root module are.
type Shelf struct {
	// Home holds .tfclosure.
	Home string
	// Workers takes the place of .tfclosure, where workers share a directory.
	Workers string
}

func (s Shelf) dir() string {
	return filepath.Join(cmp.Or(s.Workers, private.HomePath(s.Home)), "applies")
}

// Begin makes the journal for the apply of a plan. The caller closes it.
func (s Shelf) Begin(setup *workspace.Setup, saved *Saved, lease ledger.LeaseID, ticket lock.Ticket) (*Journal, error) {
	j := &Journal{
		State: new(setup.Location.Identity), Seal: saved.Seal, key: saved.key,
		Version: RecoveryFiles.Newest(), Spec: saved.Spec, Lease: lease, Ticket: &ticket, Workspace: setup.Name, Errored: setup.Path(erroredFile),
		dir: filepath.Join(s.dir(), filepath.Base(saved.Spec.Run)),
	}
	if saved.Seal == nil { // otherwise one of the variables may be the user's passphrase
		j.Vars, j.Env = saved.keptValues(), saved.Env
	}
	if text, err := os.ReadFile(j.Errored); err == nil {
		j.ErroredBefore = digest(text)
	}
	if _, err := private.Home(s.Home); err != nil && s.Workers == "" {
		return nil, err
	}
	if err := os.MkdirAll(s.dir(), 0o700); err != nil {
		return nil, err
	}
	var err error
	if j.owner, err = filelock.TryOpen(j.dir + ownerSuffix); err != nil {
		return nil, err
	}
	if err := os.Mkdir(j.dir, 0o700); err != nil {
		j.Close()
		return nil, err
	}
	if err := j.fill(saved); err != nil {
		j.Remove()
		j.Close()
		return nil, err
	}
	private.Sync(s.dir())
	private.Sync(filepath.Dir(s.dir()))
	return j, nil
}

func (j *Journal) fill(saved *Saved) error {
	planned, planErr := j.key.Seal(saved.Plan)
	base, baseErr := j.key.Seal(saved.Base)
	refreshed, refreshedErr := j.key.Seal(planner.Refreshed(saved.Plan, saved.Base))
	description, err := json.MarshalIndent(j, "", "  ")
	if err := errors.Join(planErr, baseErr, refreshedErr, err); err != nil {
		return err
	}
	if err := os.WriteFile(j.path(planFile), planned, 0o600); err != nil {
		return err
	}
	for _, file := range []struct {
		name    string
		content []byte
	}{
		{baseFile, base},
		{refreshedFile, refreshed},
		{stateFile, base},
		{journalFile, description}, // last: without it, no engine has run
	} {
		if err := private.WriteFile(j.path(file.name), bytes.NewReader(file.content)); err != nil {
			return err
		}
	}
	return nil
}

// abandoned returns the unread journals whose processes have ended.
func (s Shelf) abandoned() ([]*Journal, error) {
	entries, err := os.ReadDir(s.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []*Journal
	for _, entry := range entries {
		dir := filepath.Join(s.dir(), entry.Name())
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !filelock.IsHeldAt(dir+ownerSuffix) {
			found = append(found, &Journal{dir: dir})
		}
	}
	return found, err
}

// Uncommitted returns the abandoned journals whose results are not in the state, for reading only.
func (s Shelf) Uncommitted() ([]*Journal, error) {
	journals, failures := s.abandoned()
	var found []*Journal
	for _, j := range journals {
		if j.IsCommitted() {
			continue
		}
		switch err := j.read(); {
		case err == nil:
			found = append(found, j)
		case !errors.Is(err, fs.ErrNotExist):
			failures = errors.Join(failures, j.unreadable(err))
		}
	}
	return found, failures
}

// Take locks the abandoned journals for a recovery, and returns them for the caller to close.
// It removes those in which no engine has run. Where another recovery is under way, it calls await, until that returns false.
func (s Shelf) Take(await func(run string) bool) ([]*Journal, error) {
	journals, failures := s.abandoned()
	var taken []*Journal
	for _, j := range journals {
		owner, err := filelock.TryOpen(j.dir + recoverySuffix)
		for errors.Is(err, filelock.ErrHeld) && await(filepath.Base(j.dir)) {
			owner, err = filelock.TryOpen(j.dir + recoverySuffix)
		}
		if errors.Is(err, filelock.ErrHeld) {
			if !j.IsCommitted() {
				failures = errors.Join(failures, diag.Errorf(diag.RecoveryNeeded, "another process is still recovering the apply in %s", j.dir))
			}
			continue
		}
		if err != nil {
			failures = errors.Join(failures, err, diag.Errorf(diag.RecoveryNeeded, "an unfinished apply in %s cannot be locked", j.dir))
			continue
		}
		j.owner = owner
		switch err := j.read(); {
		case err == nil:
			taken = append(taken, j)
			continue
		case errors.Is(err, fs.ErrNotExist):
			j.Remove()
		default:
			failures = errors.Join(failures, j.unreadable(err))
		}
		j.Close()
	}
	return taken, failures
}

func (j *Journal) unreadable(cause error) error {
	return j.withLastResort(diag.Errorf(diag.RecoveryNeeded, "an unfinished apply in %s cannot be read: %w", j.dir, cause))
}

// TakeRun is Take for the journal of one run. If that cannot be read, it has no Spec.
func (s Shelf) TakeRun(run string) (*Journal, error) {
	journals, err := s.abandoned()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(journals, func(j *Journal) bool { return filepath.Base(j.dir) == run })
	if i < 0 {
		return nil, diag.Errorf(diag.RunNotFound, "no result of run %s is kept here, or its process still runs", run).
			WithFix("list the kept results: %s", remedy.Recover)
	}
	j := journals[i]
	j.owner, err = filelock.TryOpen(j.dir + recoverySuffix)
	if err != nil {
		return nil, diag.Errorf(diag.RecoveryNeeded, "an unfinished apply in %s cannot be locked: %w", j.dir, err)
	}
	if j.read() != nil {
		j.Spec = nil
	}
	return j, nil
}

// SetAside takes a journal off the shelf without deleting its files, and returns where they now are.
func (s Shelf) SetAside(j *Journal) (string, error) {
	aside := filepath.Join(filepath.Dir(s.dir()), "discarded", filepath.Base(j.dir))
	if err := os.MkdirAll(filepath.Dir(aside), 0o700); err != nil {
		return "", err
	}
	lock.Forget(j.dir)
	if err := os.Rename(j.dir, aside); err != nil {
		return "", err
	}
	j.Remove() // its locks, and a slice in the root module, of which it has a copy
	return aside, nil
}
