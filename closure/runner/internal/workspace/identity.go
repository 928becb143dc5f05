package workspace

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tfclosure/tfclosure/closure"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/host/links"
)

// Identity says which state a workspace has. Saved plans and journals store it.
type Identity struct {
	// ID has the absolute path of a local state, without symbolic links.
	stateid.ID
	// Relative is the path from the root module of a local state that moves with its checkout.
	Relative string `json:"relative,omitempty"`
	// InRepository is then the root module's directory within its git repository, if it is in one.
	InRepository string `json:"in_repository,omitempty"`
}

// Is reports whether two identities are of one state. A local state is still
// the same in a checkout that was moved or cloned. Outside a repository, only
// the caller can know whether that is what happened.
func (id Identity) Is(other Identity, knownToHaveMoved bool) bool {
	switch {
	case id.ID == other.ID:
		return true
	case id.Relative == "" || id.Relative != other.Relative:
		return false
	case id.InRepository != "" && other.InRepository != "":
		return id.InRepository == other.InRepository
	}
	return knownToHaveMoved
}

// Location is where a workspace's state is.
type Location struct {
	Identity Identity
	// Name is the same in every checkout that has this state. It names the state in a ledger.
	Name string
	// FirstName is what the first release took for Name. If the two differ, other states may have had it too.
	FirstName string
	// LocalPath is empty for a remote state.
	LocalPath string
}

// Locate says where the state is now.
func (w *Workspace) Locate() (Location, error) {
	b, err := w.readBackend()
	return w.locate(b), err
}

func (w *Workspace) locate(b stateid.Backend) Location {
	id := Identity{ID: b.ID()}
	if !b.IsLocal() {
		return Location{Identity: id, Name: b.Name(), FirstName: b.FirstName()}
	}
	configured, path := id.Place, w.Path(id.Place)
	id.Place = links.Resolve(path)
	if !filepath.IsAbs(configured) && id.Place == path {
		id.Relative, id.InRepository = configured, inRepository(w.Root)
	}
	return Location{Identity: id, Name: "local:" + path, FirstName: "local:" + path, LocalPath: path}
}

// Origin names the workspace, and the variables of a run in it, for people.
func (w *Workspace) Origin(vars []Var) closure.Origin {
	origin := closure.Origin{Root: cmp.Or(inRepository(w.Root), filepath.Base(w.Root)), Workspace: w.Name}
	for _, v := range vars {
		if v.File != "" {
			origin.Variables = append(origin.Variables, "-var-file="+v.File)
		} else {
			origin.Variables = append(origin.Variables, "-var="+v.Name)
		}
	}
	return origin
}

func inRepository(root string) string {
	for top := root; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			within, _ := filepath.Rel(top, root) // it is an ancestor
			return filepath.ToSlash(within)
		}
	}
	return ""
}

// CheckUnmoved fails if the directory has been initialised for another remote
// state since the run began, as the engine would now read and write that one.
func (s *Setup) CheckUnmoved() error {
	was := s.backend
	if was.IsLocal() {
		return nil
	}
	now, err := s.readBackend()
	if err != nil || now.ID() == was.ID() {
		return err
	}
	return diag.Errorf(diag.WrongState, "the run is for the state %s, and the directory has since been initialised for %s", was.ID(), now.ID()).
		WithFix("initialise it for the first again")
}
