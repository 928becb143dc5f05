package planner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/engine"
	"github.com/tfclosure/tfclosure/internal/mirror"
	"github.com/tfclosure/tfclosure/internal/scratch"
)

// Names within a sandbox.
const (
	stateFile = "terraform.tfstate"
	planFile  = "saved.tfplan"
)

// sandbox is a private directory in which the engine plans a slice.
type sandbox struct {
	slice
	dir    *scratch.Dir
	mirror *mirror.Mirror
	engine engine.Engine
	key    *encryption.Key // of its state and its plan
}

func newSandbox(setup *workspace.Setup, s slice, key *encryption.Key) (*sandbox, error) {
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	box := &sandbox{slice: s, dir: dir, key: key}
	if err := box.furnish(setup); err != nil {
		box.remove()
		return nil, err
	}
	return box, nil
}

func (s *sandbox) furnish(setup *workspace.Setup) error {
	overlay, env := overlayOf(setup, s.slice)
	built, err := mirror.Build(s.path(configslice.MirrorDir), setup.Root, overlay)
	if err != nil {
		return err
	}
	s.mirror = built
	if err := s.mirror.Fill(s.opened); err != nil {
		return err
	}
	keyEnv, err := setup.EnvFor(s.key, encryption.States, encryption.Plans)
	if err != nil {
		return err
	}
	s.engine = setup.Engine.In(s.mirror.Root, slices.Concat(env, keyEnv, collectorEnv(setup, s.slice))...)
	sealed, err := s.key.Seal(s.state)
	if err != nil {
		return err
	}
	return os.WriteFile(s.path(stateFile), sealed, 0o600)
}

func (s *sandbox) path(name string) string { return s.dir.Path(name) }

func (s *sandbox) writeLock(text []byte) error {
	if text == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(s.mirror.Root, config.LockFile), text, 0o600)
}

// skipChecksums spares show from hashing the providers that plan has just
// hashed, which takes a second for a large one.
func (s *sandbox) skipChecksums() { _ = s.writeLock(s.BareLock) } // if it fails, show says so

// restoreLock undoes skipChecksums.
func (s *sandbox) restoreLock() error { return s.writeLock(s.Files[config.LockFile]) }

// harvest keeps the files that providers have written during the plan.
func (s *sandbox) harvest() error {
	isEngineLitter := func(name string) bool { return strings.HasPrefix(name, "terraform.tfstate") || name == "crash.log" }
	return s.mirror.Harvest(isEngineLitter)
}

// files returns what it takes to apply the last plan that was made.
func (s *sandbox) files(planJSON []byte) (*Files, error) {
	sealed, err := os.ReadFile(s.path(planFile))
	if err != nil {
		return nil, err
	}
	saved, err := s.key.Open(sealed)
	if err != nil {
		return nil, err
	}
	return &Files{Plan: saved, PlanJSON: planJSON, State: s.state, Manifest: s.Manifest, Dirs: s.Dirs}, nil
}

// remove does nothing to a nil sandbox.
func (s *sandbox) remove() {
	if s != nil {
		s.dir.Remove()
	}
}

// collectorEnv spares the engine most garbage collections on a small slice, where
// they are a fifth of its time. On a large one, or in a provider, which would
// inherit the setting, the memory would matter more. The soft limit is for a
// small slice whose count makes thousands of new instances.
func collectorEnv(setup *workspace.Setup, s slice) []string {
	const smallSlice = 256 << 10
	size := len(s.state)
	for _, text := range s.Files {
		size += len(text)
	}
	isUsersChoice := setup.Getenv("GOGC") != "" || setup.Getenv("GOMEMLIMIT") != ""
	if size > smallSlice || len(s.Providers) > 0 || isUsersChoice {
		return nil
	}
	return []string{"GOGC=600", "GOMEMLIMIT=1GiB"}
}
