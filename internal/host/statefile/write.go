package statefile

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/state"
)

// The lock is on the file itself, and an engine that waits for it has the file open. So the state is
// rewritten in place, and never replaced. To survive a crash, each version first goes to an intent file
// beside it. A state that cannot be parsed, with a whole intent file, is a write to be finished.
const intentSuffix = ".tfclosure"

func readIntent(path string) *state.State {
	file, err := os.Open(beside(path, intentSuffix))
	if err != nil {
		return nil
	}
	defer file.Close()
	if isOvertaken(file, path) {
		return nil
	}
	intended, _ := parse(file, false) // one that was cut off has not been acted on
	return intended
}

// isOvertaken reports an intent that was never acted on, and that an engine has since written past.
func isOvertaken(intent *os.File, path string) bool {
	const longestWrite = time.Minute
	intended, intentErr := intent.Stat()
	written, stateErr := os.Stat(path)
	return intentErr != nil || stateErr != nil || written.ModTime().Sub(intended.ModTime()) > longestWrite
}

// Update replaces the state with what change makes of it. The caller has the turn.
// The first write keeps the previous version as a backup, as an engine's apply does.
func (l *Locked) Update(change func(*state.State) (*state.State, error)) (*state.State, error) {
	latest, err := l.latest()
	if err != nil {
		return nil, err
	}
	next, err := change(latest)
	if err != nil || next == latest {
		return next, err
	}
	if err := l.write(latest, next); err != nil {
		return nil, unavailable(err)
	}
	return next, nil
}

// latest finishes a write that was cut off.
func (l *Locked) latest() (*state.State, error) {
	latest, err := parse(l.file, true)
	if err == nil {
		return latest, nil
	}
	if latest = readIntent(l.file.Name()); latest == nil {
		return nil, err
	}
	if err := l.carryOutIntent(); err != nil {
		return nil, unavailable(err)
	}
	return latest, nil
}

func (l *Locked) write(latest, next *state.State) error {
	backedUp := make(chan error, 1)
	go func() { backedUp <- l.backUp(latest) }()
	intent := beside(l.file.Name(), intentSuffix)
	if err := errors.Join(private.WriteFile(intent, next), <-backedUp); err != nil {
		_ = os.Remove(intent)
		return err
	}
	return l.carryOutIntent()
}

func (l *Locked) backUp(latest *state.State) (err error) {
	if !l.backedUp && latest != nil {
		err = private.WriteFile(l.file.Name()+backupSuffix, latest)
	}
	l.backedUp = err == nil
	return err
}

func (l *Locked) carryOutIntent() error {
	intent, err := os.Open(beside(l.file.Name(), intentSuffix))
	if err != nil {
		return err
	}
	defer intent.Close()
	newSize, newErr := intent.Seek(0, io.SeekEnd)
	oldSize, oldErr := l.file.Seek(0, io.SeekEnd)
	if err := errors.Join(newErr, oldErr); err != nil {
		return err
	}
	common := min(oldSize, newSize)
	copyPart := func(start, end int64) error {
		_, err := io.Copy(io.NewOffsetWriter(l.file, start), io.NewSectionReader(intent, start, end-start))
		return err
	}
	// The part that needs room comes first, so that a full disk leaves the old version whole.
	if err := copyPart(common, newSize); err != nil {
		if l.file.Truncate(oldSize) == nil {
			l.dropIntentIfWhole()
		}
		return err
	}
	if err := errors.Join(copyPart(0, common), l.file.Truncate(newSize), l.file.Sync()); err != nil {
		return err
	}
	_ = intent.Close() // some systems delete no open file
	return os.Remove(intent.Name())
}

func (l *Locked) dropIntentIfWhole() {
	if _, err := parse(l.file, true); err == nil {
		_ = os.Remove(beside(l.file.Name(), intentSuffix))
	}
}
