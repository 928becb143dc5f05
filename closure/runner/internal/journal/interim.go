package journal

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/internal/host/private"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

const (
	// interimPrefix starts the names of the results that may have reached the state while the engine ran.
	// Each is on the disk before it is sent, so a recovery can always tell our own writes from other people's.
	interimPrefix = "interim-"
	// givenUpFile has the objects that lost in a conflict.
	givenUpFile = "given-up.tfstate"
)

func (j *Journal) interimFiles() []string {
	names, _ := fs.Glob(os.DirFS(j.dir), interimPrefix+"*") // reading the other files reports a fault
	return names
}

func (j *Journal) readInterim() ([]*state.State, error) {
	var results []*state.State
	for _, name := range j.interimFiles() {
		result, err := j.readState(name)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// Progress follows the result of an engine that is still applying.
type Progress struct {
	journal *Journal
	seen    os.FileInfo
	work    Work // as of the last result that has reached the state
	count   int
}

// Progress returns a follower. Call it before the engine starts.
func (j *Journal) Progress() *Progress {
	seen, _ := os.Stat(j.path(stateFile)) // without it, the file counts as changed
	return &Progress{journal: j, seen: seen}
}

// Send calls write with what the engine has completed, if there is more than at the last call that succeeded.
// Outputs are left for the end, as some are computed from objects that are still to come.
func (p *Progress) Send(write func(state.Patch) error) error {
	j := p.journal
	now, err := os.Stat(j.path(stateFile))
	if err != nil || p.seen != nil && now.ModTime().Equal(p.seen.ModTime()) && now.Size() == p.seen.Size() {
		return err
	}
	file, _ := os.ReadFile(j.path(stateFile))
	result, _ := j.openState(file)
	if result == nil { // the engine is rewriting it
		return nil
	}
	if p.work.Spec == nil {
		base, err := j.readState(baseFile)
		if err != nil {
			return err
		}
		p.work = Work{Spec: j.Spec, Base: withoutOutputs(base), Result: base}
	}
	if slices.ContainsFunc(state.Diff(p.work.Result, result), p.isNews) {
		if err := p.send(file, withoutOutputs(result), write); err != nil {
			return err
		}
	}
	p.seen = now
	return nil
}

func (p *Progress) isNews(change state.Change) bool {
	return change.Kind != state.Rewritten && p.work.Spec.Covers(change.Object.Address)
}

func (p *Progress) send(file []byte, result *state.State, write func(state.Patch) error) error {
	j := p.journal
	earlier := j.interimFiles()
	p.count++
	if err := private.WriteFile(j.path(fmt.Sprintf("%s%d.tfstate", interimPrefix, p.count)), bytes.NewReader(file)); err != nil {
		return err
	}
	patch := p.work.Patch()
	patch.Result = result
	p.work.Interim = append(p.work.Interim, result) // even a write that fails may have gone through
	if err := write(patch); err != nil {
		return err
	}
	p.work.Result, p.work.Interim = result, []*state.State{result}
	for _, name := range earlier {
		_ = os.Remove(j.path(name)) // one more does no harm
	}
	return nil
}

func withoutOutputs(s *state.State) *state.State { return s.Slice(target.NewSet(target.Address{})) }

// GiveUp keeps the objects that are about to lose in a conflict. They may be nil.
func (j *Journal) GiveUp(objects *state.State) error {
	if objects == nil {
		return nil
	}
	var text bytes.Buffer
	if _, err := objects.WriteTo(&text); err != nil {
		return err
	}
	sealed, err := j.key.Seal(text.Bytes())
	if err != nil {
		return err
	}
	return private.WriteFile(j.path(givenUpFile), bytes.NewReader(sealed))
}

// GivenUp returns what GiveUp has kept, or nil.
func (j *Journal) GivenUp() *state.State {
	objects, _ := j.readState(givenUpFile) // we have written it whole
	return objects
}
