package journal

import (
	"errors"
	"os"
	"slices"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Work is what an engine has done to a slice.
type Work struct {
	Spec *closure.Spec
	// Base is the slice before the plan, Refreshed as the plan saw it, and Result after the apply.
	Base, Refreshed, Result *state.State
	// Interim holds the earlier results that may have reached the state.
	Interim []*state.State
	// OwnWrites is how far those are known to have raised the state's serial.
	OwnWrites uint64
}

// Work reads the journal's states, once its engine has ended.
func (j *Journal) Work() (Work, error) {
	base, baseErr := j.readState(baseFile)
	refreshed, refreshedErr := j.readState(refreshedFile)
	result, resultErr := j.openState(j.result())
	interim, interimErr := j.readInterim()
	_, missingErr := os.Stat(j.path(baseFile))
	err := errors.Join(baseErr, refreshedErr, resultErr, interimErr, missingErr)
	if err == nil && result == nil && base != nil {
		err = errors.New("the result is empty") // taken at its word, it would delete the whole slice
	}
	if err != nil {
		damaged := diag.Errorf(diag.RecoveryNeeded, "the files in %s cannot be read: %s", j.dir, diag.From(err)[0].Summary)
		return Work{}, j.withLastResort(damaged.WithFix("repair %s", j.path(stateFile)))
	}
	return Work{Spec: j.Spec, Base: base, Refreshed: refreshed, Result: result, Interim: interim}, nil
}

// result returns what the engine has written, which is empty if it cannot be read.
func (j *Journal) result() []byte {
	if j.dumped != nil {
		return j.dumped
	}
	file, _ := os.ReadFile(j.path(stateFile))
	return file
}

// readState takes a file that is missing for no state.
func (j *Journal) readState(name string) (*state.State, error) {
	text, _ := os.ReadFile(j.path(name))
	return j.openState(text)
}

func (j *Journal) openState(file []byte) (*state.State, error) {
	text, err := j.key.Open(file)
	if err != nil {
		return nil, err
	}
	return parseState(text)
}

// parseState reads one of our own state files, where nothing means no state.
func parseState(text []byte) (*state.State, error) {
	if len(text) == 0 {
		return nil, nil
	}
	return state.Parse(text)
}

// Untouched reports that the engine never wrote, so the result is not even refreshed.
func (w Work) Untouched() bool {
	return w.Base.Serial() == w.Result.Serial() && len(state.Diff(w.Base, w.Result)) == 0
}

// Surprises is the guard before a commit. It returns the managed objects outside the
// write set that the apply has added, removed or modified. Refreshed values do not count.
func (w Work) Surprises() target.Set {
	if w.Untouched() {
		return target.Set{}
	}
	var surprises []target.Address
	for _, change := range state.Diff(w.Refreshed, w.Result) {
		if address := change.Object.Address; change.Kind != state.Rewritten && address.Kind() == target.Resource && !w.Spec.Covers(address) {
			surprises = append(surprises, address)
		}
	}
	return target.NewSet(surprises...)
}

// Remaining returns the planned changes that the result does not show.
func (w Work) Remaining() []target.Object {
	kinds := map[target.Object]state.ChangeKind{}
	for _, change := range state.Diff(w.Refreshed, w.Result) {
		kinds[change.Object] = change.Kind
	}
	halfMade := map[target.Address]bool{}
	for object := range w.Result.Objects(target.Address{}) {
		id := object.ID()
		newlyDeposed := id.Deposed != "" && kinds[id] == state.Added
		if object.Tainted() || newlyDeposed {
			halfMade[id.Address] = true
		}
	}
	untouched := w.Untouched()
	var left []target.Object
	for _, entry := range slices.Concat(w.Spec.Changes.Changes, w.Spec.Changes.Other) {
		if untouched || isUndone(entry, kinds[entry.Object], halfMade[entry.Address]) {
			left = append(left, entry.Object)
		}
	}
	return left
}

// HasHalfMade reports whether the engine has begun to make an object, and not finished it.
func (w Work) HasHalfMade() bool {
	return slices.ContainsFunc(state.Diff(w.Refreshed, w.Result), func(change state.Change) bool {
		return slices.ContainsFunc(slices.Collect(w.Result.Objects(change.Object.Address)), state.Object.Tainted)
	})
}

// isUndone judges a planned change by what has become of its object.
func isUndone(planned plan.Entry, became state.ChangeKind, halfMade bool) bool {
	if !planned.Action.Mutates() {
		return false
	}
	notStarted := became == "" || became == state.Rewritten
	destroyedButNotCreated := planned.Action.Replaces() && became == state.Removed
	createdButNotFinished := halfMade && planned.Deposed == ""
	return notStarted || destroyedButNotCreated || createdButNotFinished
}

// outputsOf returns the root outputs that a plan evaluates.
func outputsOf(spec *closure.Spec) (names []string) {
	for _, block := range spec.Validation {
		if block.Kind() == target.Output && block.Module().IsRoot() {
			names = append(names, block.Name())
		}
	}
	return names
}

// DoubtfulOutputs returns the outputs that the run has evaluated from a slice which, in latest, others have
// changed since. Whichever value the merge keeps, theirs or the run's, may be of an object that is gone.
func (w Work) DoubtfulOutputs(latest *state.State) []string {
	evaluated := outputsOf(w.Spec)
	if len(evaluated) == 0 || w.Spec.Options.Destroy || w.Untouched() {
		return nil
	}
	var whole []target.Address
	for _, block := range w.Spec.Resources {
		address, _ := block.Address()
		whole = append(whole, address)
	}
	for _, change := range state.Diff(w.Base, latest.Slice(target.NewSet(whole...))) {
		address := change.Object.Address
		// An instance that the slice lacks may have been cut from it, and is new only if someone else has written.
		isNews := change.Kind != state.Rewritten && (change.Kind != state.Added || latest.Serial() != w.Base.Serial()+w.OwnWrites)
		if isNews && address.Kind() == target.Resource && !w.Spec.Covers(address) {
			return evaluated
		}
	}
	changedByOthers, differFromOurs := state.DiffOutputs(w.Base, latest), state.DiffOutputs(w.Result, latest)
	return slices.DeleteFunc(evaluated, func(name string) bool {
		return !slices.Contains(changedByOthers, name) || !slices.Contains(differFromOurs, name)
	})
}

// ChangedReads returns the objects that the run has only read, and that someone has changed in latest.
func (w Work) ChangedReads(latest *state.State) []target.Object {
	var changed []target.Object
	for _, change := range state.Diff(w.Base.Slice(w.Spec.Read), latest.Slice(w.Spec.Read)) {
		address := change.Object.Address
		isRead := address.Kind() == target.Resource && w.Spec.Read.Contains(address) && !w.Spec.Write.Overlaps(address) && !w.Spec.Excluded.Contains(address)
		_, existed := freshness.Of(w.Spec).Fingerprints.Objects[change.Object.String()]
		wasCut := change.Kind == state.Added && existed
		if isRead && change.Kind != state.Rewritten && !wasCut {
			changed = append(changed, change.Object)
		}
	}
	return changed
}

// Patch returns the work as a change to the state, within the write set.
func (w Work) Patch() state.Patch {
	return state.Patch{Base: w.Base, Result: w.Result, Interim: w.Interim, Covers: w.Spec.Covers}
}
