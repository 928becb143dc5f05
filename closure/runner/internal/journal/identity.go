package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/freshness"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/state"
)

// CheckState refuses a plan that was made for another state than the one at here, which the ledger knows as name.
func (s *Saved) CheckState(here workspace.Location, name string) error {
	// With a lineage, the check for staleness tells one state from another.
	hasLineage := freshness.Of(s.Spec).Fingerprints.Lineage != ""
	if s.State != nil && !s.State.Is(here.Identity, hasLineage) {
		return otherState(s.State.String(), here.Identity.String())
	}
	was := s.Spec.Workspace
	switch {
	case s.State != nil && was == name:
		return nil
	case s.State != nil:
		return otherState(was, name)
	case was == here.Name, hasLineage && (was == name || was == here.FirstName):
		return nil
	case was == name && !isDerived(was, here):
		return nil // the first release knew no more than that
	}
	return otherState(was, here.Name)
}

func otherState(was, now string) error {
	other := diag.Errorf(diag.WrongState, "the plan is for the workspace %s, and this is %s", was, now)
	other.Cause = diag.StaleSpec
	return other.WithFix("select that workspace, or initialise the directory for it").WithFix("plan again")
}

// isDerived reports whether a name in the ledger was worked out from a backend like that at here, and not chosen.
func isDerived(name string, here workspace.Location) bool {
	backend, _, _ := strings.Cut(here.Name, ":")
	return strings.HasPrefix(name, backend+":")
}

// MayBeFor reports whether the result can belong to the state at here, as far as can be told without reading that.
func (j *Journal) MayBeFor(here workspace.Location, engineWorkspace string) bool {
	if j.State != nil {
		return j.State.Is(here.Identity, true) // a journal moves with its checkout
	}
	was := j.Spec.Workspace
	if j.Workspace != engineWorkspace {
		return false
	}
	return was == here.FirstName || !isDerived(was, here) || hasMoved(was)
}

// hasMoved reports whether a name is that of a local state whose directory is gone.
func hasMoved(name string) bool {
	path, isLocal := strings.CutPrefix(name, "local:")
	_, err := os.Stat(filepath.Dir(path))
	return isLocal && errors.Is(err, fs.ErrNotExist)
}

// IsFor settles what MayBeFor leaves open. A journal of the first release has only a name
// for its state. Where that may have meant several, the lineage must show which.
func (j *Journal) IsFor(here workspace.Location, work Work, latest *state.State) bool {
	if j.State != nil || j.Spec.Workspace == here.Name {
		return true
	}
	return latest.Lineage() == work.Base.Lineage() || latest.Lineage() == work.Result.Lineage()
}

// CheckLineage refuses a state that does not descend from the one that the run began with. One address can
// lead to two remote states, through a tunnel or another cluster's credentials, so there no choice overrides that.
func (j *Journal) CheckLineage(here workspace.Location, work Work, latest *state.State, choice state.Resolution) error {
	if was := work.Base.Lineage(); was == "" || was == latest.Lineage() {
		return nil
	}
	d := diag.Errorf(diag.StateConflict, "the result of run %s is kept in %s, and the state has been replaced by one with another lineage", j.Spec.Run, j.dir)
	// The first release did not record the server, so an empty state may be another one too.
	mayBeAnother := here.LocalPath == "" && (latest.Lineage() != "" || j.State == nil)
	switch {
	case mayBeAnother:
		d.Cause = diag.WrongState
		return j.withLastResort(d.WithFix("reach the state that the run was for, and run: %s", remedy.Recover))
	case choice != state.KeepResult:
		return j.withLastResort(d.WithFix("commit it all the same: %s", remedy.KeepResult))
	}
	return nil
}

// Elsewhere says that the result is for another state than the directory now has, and how to settle it.
func (j *Journal) Elsewhere(engineWorkspace string) diag.Diagnostic {
	which := j.Spec.Workspace
	if j.State != nil {
		which = j.State.String()
	}
	d := diag.Errorf(diag.RecoveryNeeded, "the result of run %s is kept in %s, and is for another state: %s, in the workspace %s",
		j.Spec.Run, j.dir, which, j.Workspace)
	d.Cause = diag.WrongState
	if j.Workspace != engineWorkspace {
		d = d.WithFix("run: %s", remedy.RecoverIn(j.Workspace))
	} else {
		d = d.WithFix("initialise the directory for that state, with its environment, and run: %s", remedy.Recover)
	}
	return j.withLastResort(d)
}

// MoveTo makes a plan from a bundle one for here, if that is the same local state in another clone.
// It gives s a spec of its own. Any other difference is left for CheckState to refuse.
func (s *Saved) MoveTo(here workspace.Location) {
	spec := *s.Spec
	s.Spec = &spec
	if s.State == nil || here.LocalPath == "" || !s.State.Is(here.Identity, true) {
		return
	}
	s.State = &here.Identity
	if isDerived(spec.Workspace, here) {
		spec.Workspace = here.Name
	}
}
