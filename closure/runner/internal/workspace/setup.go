package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/stateid"
	"github.com/tfclosure/tfclosure/internal/config/values"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/host/timing"
	"github.com/tfclosure/tfclosure/state"
)

// Setup is a workspace as one run sees it. Its variables, its backend and its configuration are each read once.
type Setup struct {
	*Workspace
	// Location is where the state is, for the whole of the run. It means nothing if NoBackend says why that is not known.
	Location  Location
	NoBackend error
	// Vars are the run's -var and -var-file options, the strongest last, each file with its content.
	Vars []Var
	// Parallelism is the engine's option, if one was given.
	Parallelism []string
	// LockTimeout is how long to wait for the state's own lock.
	LockTimeout time.Duration
	// Warnings are about options that the run does not follow.
	Warnings diag.List
	// Further are the engine's commands, beside plan, whose options the run has inherited.
	Further []Command

	// These are Vars as the engine is given them, and as the configuration knows them.
	arguments []string
	inTree    []values.Var
	private   *scratch.Dir // for the copies of variable files, if there are any
	originals []string     // pairs of a copy's path and the name that the user has given

	files   watchedFiles
	dir     string // of the root module, in files
	backend stateid.Backend
	config  func() (*config.Tree, error)
	version func() (string, error)
}

// Setup prepares a run that plans, and stands for further commands of the engine too. The caller closes it.
func (w *Workspace) Setup(ctx context.Context, vars []Var, further ...Command) (*Setup, error) {
	kept, err := w.inherit(append([]Command{Plan}, further...)...)
	if err != nil {
		return nil, err
	}
	return w.newSetup(ctx, kept, slices.Concat(kept.vars, vars), further...)
}

// Resume prepares a run that goes on with the variables of an earlier one, and renews only ephemeral ones. The caller closes it.
func (w *Workspace) Resume(ctx context.Context, vars []Var, renewal Renewal) (*Setup, error) {
	kept, err := w.inherit(Apply)
	if err != nil {
		return nil, err
	}
	inherited, ignored, inheritedErr := w.renewed(ctx, renewal, vars, kept.vars)
	offered, _, offeredErr := w.renewed(ctx, renewal, vars, renewal.Offered)
	required, refused, err := w.renewed(ctx, renewal, vars, renewal.Required)
	if err := cmp.Or(inheritedErr, offeredErr, err); err != nil {
		return nil, err
	}
	if refused != "" {
		return nil, diag.Errorf(diag.Usage, "a saved plan has its own variables, and takes other values only for ephemeral ones, so %s cannot be given", refused)
	}
	if ignored != "" {
		kept.warnings = append(kept.warnings,
			diag.Warningf(diag.Usage, "%s in TF_CLI_ARGS_apply or TF_CLI_ARGS is ignored, as a saved plan has its own variables", ignored).WithFix("pass it when you plan"))
	}
	return w.newSetup(ctx, kept, slices.Concat(vars, inherited, offered, required))
}

func (w *Workspace) newSetup(ctx context.Context, kept inherited, vars []Var, further ...Command) (*Setup, error) {
	if w.options.Parallelism > 0 {
		kept.parallelism = []string{"-parallelism=" + strconv.Itoa(w.options.Parallelism)}
	}
	s := &Setup{
		Workspace:   w,
		Parallelism: kept.parallelism,
		LockTimeout: cmp.Or(w.options.LockTimeout, kept.lockTimeout, 5*time.Minute),
		Warnings:    kept.warnings,
		Further:     further,
		version:     sync.OnceValues(func() (string, error) { return w.Engine.Version(ctx) }),
	}
	top := filepath.VolumeName(s.Root) + string(filepath.Separator)
	s.files = watchedFiles{overlay{os.DirFS(top).(files), map[string]string{}}, time.Now(), new(sync.Map)}
	s.dir = filepath.ToSlash(cmp.Or(s.Root[len(top):], "."))
	s.backend, s.NoBackend = w.readBackend()
	s.Location = w.locate(s.backend)
	s.config = sync.OnceValues(func() (*config.Tree, error) {
		defer timing.Measure(ctx, "reading the configuration")()
		return s.readConfig()
	})
	if err := s.checkStateFiles(kept.stateFiles); err != nil {
		return nil, err
	}
	if err := s.readVariables(ctx, vars); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// MaxOperations returns the engine's limit on concurrent operations.
func (s *Setup) MaxOperations() int {
	const enginesDefault = 10
	given, _ := strconv.Atoi(strings.TrimPrefix(strings.Join(s.Parallelism, ""), "-parallelism=")) // the engine reports a fault
	return cmp.Or(max(given, 0), enginesDefault)
}

// EngineVersion asks the engine once.
func (s *Setup) EngineVersion() (string, error) { return s.version() }

// Close removes the copies of the variable files.
func (s *Setup) Close() { s.private.Remove() }

// Config returns the configuration as the engine reads it.
func (s *Setup) Config() (*config.Tree, error) { return s.config() }

func (s *Setup) readConfig() (*config.Tree, error) {
	if err := s.checkAutoVarFiles(); err != nil {
		return nil, err
	}
	options := config.Options{OpenTofu: s.Engine.OpenTofu, DataDir: s.DataDir}
	for _, v := range s.inTree {
		if v.File != "" {
			options.VarFiles = append(options.VarFiles, v.File)
		}
	}
	if !s.options.NoCache {
		cache := &diskCache{home: s.Home}
		defer cache.sweep()
		options.Cache = cache
	}
	return config.Load(s.files, s.dir, options)
}

// LockedProviders returns the addresses in the lock file.
func (s *Setup) LockedProviders() []string {
	_, entries, _ := config.NewDirectory(s.files, s.dir).LockEntries() // the engine reports a fault
	var addresses []string
	for _, entry := range entries {
		addresses = append(addresses, entry.Address)
	}
	return addresses
}

// Inputs is the configuration and the state at one moment.
type Inputs struct {
	Tree  *config.Tree
	State *state.State // nil if there is none yet
}

// Inputs reads the configuration and the latest state side by side. With an error, it may still have the first.
func (s *Setup) Inputs(ctx context.Context) (Inputs, error) {
	reading := background.Start(ctx, s.ReadState)
	defer reading.Abandon()
	tree, err := s.Config()
	if err != nil {
		return Inputs{}, err
	}
	if err := s.CheckBackend(ctx, tree); err != nil {
		return Inputs{Tree: tree}, err
	}
	latest, err := reading.Wait()
	return Inputs{Tree: tree, State: latest}, err
}
