package planner

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/encryption"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/mirror"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
)

// Names within a sandbox.
const (
	stateFile = "terraform.tfstate"
	planFile  = "saved.tfplan"
	keyPipe   = "key"
	// keyOverride is in the mirror of the root module. The last override file by name wins.
	keyOverride = "~tfclosure_override.tf"
)

// sandbox is a private directory in which the engine plans a slice.
type sandbox struct {
	slice
	dir    *scratch.Dir
	mirror *mirror.Mirror
	// engine has the key in its environment, and keyless does not.
	engine, keyless engine.Engine
	key             *encryption.Key // of its state and its plan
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

func (s *sandbox) furnish(setup *workspace.Setup) (err error) {
	overlay, env := overlayOf(setup, s.slice)
	if s.mirror, err = mirror.Build(s.path(configslice.MirrorDir), setup.Root, overlay); err != nil {
		return err
	}
	keyEnv, err := setup.EnvFor(s.key)
	if err != nil {
		return err
	}
	if len(s.Providers) == 0 {
		env = append(env, s.collectorEnv(setup.Engine)...)
	}
	s.keyless = setup.Engine.In(s.mirror.Root, env...)
	s.engine = s.keyless.In(s.mirror.Root, keyEnv...)
	sealed, err := s.key.Seal(s.state)
	if err != nil {
		return err
	}
	return os.WriteFile(s.path(stateFile), sealed, 0o600)
}

// engineForOwnProviders returns an engine whose providers cannot inherit the key. It works until release is called.
func (s *sandbox) engineForOwnProviders() (e engine.Engine, release func(), err error) {
	if s.key == nil || len(s.Providers) == 0 {
		return s.engine, func() {}, nil
	}
	env, err := encryption.WithoutMethods(s.keyless.Getenv(config.EncryptionVariable))
	if err != nil {
		return e, nil, err
	}
	override, stop, err := s.key.Serve(s.path(keyPipe))
	if err != nil {
		return e, nil, err
	}
	file := filepath.Join(s.mirror.Root, keyOverride)
	release = func() {
		stop()
		_ = os.Remove(file) // or it would be taken for a provider's work
	}
	if err := os.WriteFile(file, override, 0o600); err != nil {
		release()
		return e, nil, err
	}
	return s.keyless.In(s.mirror.Root, env...), release, nil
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
	return &Files{Plan: saved, PlanJSON: planJSON, Base: s.state, Dirs: s.Dirs}, nil
}

// remove does nothing to a nil sandbox.
func (s *sandbox) remove() {
	if s != nil {
		s.dir.Remove()
	}
}

// collectorEnv returns the settings for an engine that starts no provider, which would inherit them.
func (s slice) collectorEnv(e engine.Engine) []string {
	size := len(s.state)
	for _, text := range s.Files {
		size += len(text)
	}
	return e.CollectorEnv(size)
}

// Refreshed returns the state as a plan saw it, which the engine keeps in its plan file. Failing that, it returns base.
func Refreshed(planFile, base []byte) []byte {
	archive, err := zip.NewReader(bytes.NewReader(planFile), int64(len(planFile)))
	if err != nil {
		return base
	}
	text, err := fs.ReadFile(archive, "tfstate")
	if err != nil {
		return base
	}
	return text
}
