package runner

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/config"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/engine"
	"github.com/tfclosure/tfclosure/internal/mirror"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Names within a working directory of ours.
const (
	stateFile = "terraform.tfstate"
	planFile  = "saved.tfplan"
	dataDir   = "data"
)

// slice is all that the engine is given.
type slice struct {
	*configslice.Slice
	state []byte
	named []string // paths that a data source may open
}

func (r *Runner) cut(in inputs, scope *closure.Scope, saved bool) (slice, error) {
	request := configslice.Request{Blocks: slices.Collect(scope.Blocks()), WholeLock: saved}
	// An output may read instances that are not selected, so resources go in whole.
	var whole []target.Address
	for selector := range scope.Write().Union(scope.Read()).All() {
		whole = append(whole, selector.Unkeyed())
	}
	outputs := slices.Collect(scope.Outputs())
	sliced := in.state.Slice(target.NewSet(whole...), outputs...)
	if moving := in.movingData(sliced, scope); len(moving) > 0 {
		kept := slices.DeleteFunc(slices.Collect(sliced.Resources(target.Address{})), func(a target.Address) bool { return moving[a] })
		sliced = sliced.Slice(target.NewSet(kept...), outputs...)
	}
	for resource := range sliced.Resources(target.Address{}) {
		for object := range sliced.Objects(resource) {
			request.Providers = append(request.Providers, config.ProviderSource(object.Provider().Source))
			break
		}
	}
	var s slice
	if slices.ContainsFunc(request.Blocks, func(b target.Block) bool { return b.Kind() == target.Data }) {
		s.named = in.tree.NamedPaths(request.Blocks)
	}
	var text bytes.Buffer
	_, err := sliced.WriteTo(&text)
	if s.state = text.Bytes(); err != nil {
		return s, err
	}
	if r.engine.StartDir != r.engine.Dir {
		start, err := filepath.EvalSymlinks(r.engine.StartDir)
		if err == nil {
			request.RootFromStart, err = filepath.Rel(start, r.root)
		}
		if err != nil {
			return s, err
		}
	}
	request.RootFromStart = filepath.ToSlash(request.RootFromStart)
	s.Slice, err = configslice.Cut(in.tree, request)
	return s, err
}

// movingData returns the data sources outside the write set that have gained or
// lost count. The engines take that for a move, and refuse it under -target.
// They are read afresh anyway, so the slice does without them.
func (in inputs) movingData(sliced *state.State, scope *closure.Scope) map[target.Address]bool {
	moving := map[target.Address]bool{}
	for resource := range sliced.Resources(target.Address{}) {
		node, declared := in.tree.Graph.Node(resource.Block())
		if resource.Kind() != target.Data || !declared || scope.Covers(resource) {
			continue
		}
		for object := range sliced.Objects(resource) {
			if _, counted := object.ID().Address.Last().Key.AsInt(); counted != (node.Repetition == graph.Count) {
				moving[resource] = true
			}
		}
	}
	return moving
}

// sandbox is a private directory in which the engine plans a slice.
type sandbox struct {
	slice
	dir    string
	mirror *mirror.Mirror
	engine engine.Engine
}

func (r *Runner) newSandbox(s slice) (_ *sandbox, err error) {
	box := &sandbox{slice: s}
	if box.dir, err = os.MkdirTemp("", "tfclosure-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			box.remove()
		}
	}()
	if box.dir, err = filepath.Abs(box.dir); err != nil {
		return nil, err
	}
	box.mirror, err = mirror.Build(filepath.Join(box.dir, "tree"), r.root, s.Files, func(name string) bool {
		return syntax.IsSourceFile(name) || name == config.LockFile
	})
	if err == nil {
		err = box.mirror.Fill(s.named)
	}
	if err != nil {
		return nil, err
	}
	box.engine = r.engine.In(box.mirror.Root, append(r.privateEnv(box.dir), r.collectorEnv(s)...)...)
	return box, errors.Join(r.writeDataDir(box.dir, s.Manifest), os.WriteFile(box.path(stateFile), s.state, 0o600))
}

func isEngineLitter(name string) bool {
	return strings.HasPrefix(name, "terraform.tfstate") || name == "crash.log"
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *sandbox) writeLock(text []byte) error {
	if text == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(s.mirror.Root, config.LockFile), text, 0o600)
}

// skipChecksums spares show from hashing the providers that plan has just
// hashed, which takes a second for a large one.
func (s *sandbox) skipChecksums() { _ = s.writeLock(s.BareLock) } // if it fails, show says so

func (s *sandbox) remove() { _ = os.RemoveAll(s.dir) }

func (r *Runner) privateEnv(dir string) []string {
	return []string{"TF_DATA_DIR=" + filepath.Join(dir, dataDir), "TF_WORKSPACE=" + r.workspace}
}

// collectorEnv spares the engine most garbage collections on a small slice, where
// they are a sixth of its time. On a large one, the memory would matter more.
func (r *Runner) collectorEnv(s slice) []string {
	const smallSlice = 256 << 10
	size := len(s.state)
	for _, text := range s.Files {
		size += len(text)
	}
	if size > smallSlice || r.getenv("GOGC") != "" {
		return nil
	}
	return []string{"GOGC=300"}
}

// writeDataDir makes what init would, but without a backend.
func (r *Runner) writeDataDir(dir string, manifest []byte) error {
	modules := filepath.Join(dir, dataDir, "modules")
	if err := errors.Join(os.MkdirAll(modules, 0o700), os.WriteFile(filepath.Join(modules, "modules.json"), manifest, 0o600)); err != nil {
		return err
	}
	providers := r.path(r.dataDir, "providers")
	if _, err := os.Stat(providers); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.Symlink(providers, filepath.Join(dir, dataDir, "providers"))
}

// inUsersFiles points the engine's diagnostics at the files that the copies were cut from.
func inUsersFiles(list diag.List, dirs map[string]string) diag.List {
	var pairs []string
	for copied, actual := range dirs {
		pairs = append(pairs, copied+"/", actual+"/")
	}
	replacer := strings.NewReplacer(pairs...)
	list = slices.Clone(list)
	for i, d := range list {
		if d.Range.File != "" {
			list[i].Range.File = path.Clean(replacer.Replace(filepath.ToSlash(d.Range.File)))
		}
		list[i].Detail = replacer.Replace(d.Detail)
	}
	return list
}
