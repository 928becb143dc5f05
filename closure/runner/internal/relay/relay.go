// Package relay starts the real providers for one plan or apply, and shows the engine only the part of each schema that a slice needs.
//
// Left alone, an engine hashes every provider and decodes its whole schema in each call, which takes seconds for a large
// one. A [Relay] is a gRPC server for each provider, named in TF_REATTACH_PROVIDERS. It answers requests for the schema
// itself, and passes every other call, undecoded, to a real process. The engine and the provider still do all the planning.
//
// An engine takes such a provider on trust. So the relay does what the engine leaves out: it checks the provider against the
// lock file and the version constraints, gives it the engine's environment, and gives each provider
// configuration a process of its own. Whenever it cannot, it returns the reason, and the caller runs the engine without it.
package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/engine"
)

const reattachVariable = "TF_REATTACH_PROVIDERS"

// Options describe the engine call that a relay serves.
type Options struct {
	// Installed is the providers directory that init has filled.
	Installed string
	// Lock is the lock file that the engine will read.
	Lock []byte
	// Used holds the full addresses of the slice's providers. The lock file's others are neither checked nor started.
	Used []string
	// Files is the slice's configuration, by slash-separated path.
	Files map[string][]byte
	// StateTypes are the resource types in the slice's state.
	StateTypes []string
	// Planned is the JSON of the plan that the engine applies, if it does. It names every type with work to do.
	Planned []byte

	OpenTofu bool
	// StartDir is where the engine starts, and Dir is where it then works.
	StartDir, Dir string
	// RealDir, if set, is the directory for which Dir stands in. The providers work there.
	RealDir string
	// AfterRead, if set, is called when a provider has read a data source, before the engine has the answer.
	AfterRead func() error
	// Env is the engine's whole environment. PlainEnv is what that would be with nothing of ours, which the providers get.
	Env, PlainEnv []string
	// NoCache neither reads nor writes the user's cache of checksums and schemas.
	NoCache bool
}

// ErrNoProviders is the reason for which no relay starts when the slice uses only what is built into the engine.
var ErrNoProviders = errors.New("the slice needs no provider")

// ErrSwitchedOff is the reason where the user wants no relay.
var ErrSwitchedOff = errors.New("the relay is switched off")

// Relay serves one plan and the show of that plan or, in a [Host], one apply.
type Relay struct {
	options   Options
	cache     cache
	shown     typeNames
	keeper    *keeper
	providers []*provider
	reattach  string

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	fault   error // the first failure that is the relay's own
	crashes []Crash
	engine  *os.File // the status of its process, once it has connected
}

// Start checks the providers and starts them. An error is the reason why the engine must start them itself.
// The context bounds only the start: an interrupted engine still needs its providers in order to stop them.
func Start(ctx context.Context, options Options) (*Relay, error) {
	lock, err := checkUsable(options)
	if err != nil {
		return nil, err
	}
	expected := newSurroundings(options.PlainEnv, cmp.Or(options.RealDir, options.Dir))
	r := &Relay{options: options}
	if !options.NoCache {
		r.cache = openCache(expected)
	}
	if r.keeper, err = newKeeper(); err != nil {
		return nil, fmt.Errorf("cannot watch over the providers: %w", err)
	}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	r.shown = namesIn(append(slices.Collect(maps.Values(options.Files)), options.Planned), options.StateTypes)
	if err := r.start(ctx, lock, expected); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// checkUsable returns the lock file's entries, unless something rules the relay out.
func checkUsable(options Options) ([]locked, error) {
	lock, err := parseLock(options.Lock)
	switch {
	case err != nil:
		return nil, err
	case len(lock) == 0:
		return nil, ErrNoProviders
	case errUntestedSystem != nil:
		return nil, errUntestedSystem
	case environment(options.Env).get(reattachVariable) != "":
		return nil, errors.New(reattachVariable + " is set")
	}
	if err := checkNoOverrides(options.Env, options.StartDir, options.OpenTofu); err != nil {
		return nil, err
	}
	return lock, checkConstraints(options.Files, lock)
}

// reattachment is an entry of TF_REATTACH_PROVIDERS.
type reattachment struct {
	Protocol        string
	ProtocolVersion int
	Pid             int
	// Test keeps the engine from killing the process Pid when it is done with a provider.
	Test bool
	Addr struct{ Network, String string }
}

func (r *Relay) start(ctx context.Context, lock []locked, expected surroundings) error {
	group, ctx := errgroup.WithContext(ctx)
	// A saved plan needs the whole lock file. Naming its unused providers too spares the engine their checksums.
	for _, entry := range lock {
		p := &provider{relay: r, locked: entry, protocol: protocol5}
		r.providers = append(r.providers, p)
		if slices.Contains(r.options.Used, entry.Address) {
			group.Go(func() error { return p.start(ctx, expected) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	entries := map[string]reattachment{}
	for i, p := range r.providers {
		entry := reattachment{Protocol: "grpc", ProtocolVersion: int(p.protocol), Pid: os.Getpid(), Test: true}
		entry.Addr.Network = "unix"
		entry.Addr.String = r.keeper.socket(i)
		if err := p.listen(entry.Addr.String); err != nil {
			return err
		}
		entries[p.Address] = entry
	}
	text, err := json.Marshal(entries)
	r.reattach = string(text)
	return err
}

// Env returns the entry that the engine needs in its environment.
func (r *Relay) Env() string { return reattachVariable + "=" + r.reattach }

// Check judges an engine call that has ended, with a failure or with nil.
// An error is the reason why the result must be dropped, and the call repeated without the relay.
func (r *Relay) Check(failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return blame(r.fault, failure)
}

func blame(fault, failure error) error {
	if fault == nil && errors.Is(failure, engine.ErrMissingType) && !errors.Is(failure, engine.ErrCycle) {
		return engine.ErrMissingType
	}
	return fault
}

// Crash is the end of a provider's process that nobody asked for.
type Crash struct {
	Provider string
	Trace    string // the start of its panic, if it printed one
}

// WithCrashes adds crashes to the failure that they have caused.
func WithCrashes(failure error, crashes []Crash) error {
	for _, crash := range crashes {
		crashed := diag.Errorf(diag.EngineError, "the provider %s has crashed", crash.Provider).WithDetail(crash.Trace)
		failure = errors.Join(failure, crashed.WithFix("report it to the provider's maintainers"))
	}
	return failure
}

// Crashes returns the crashes so far. The engine knows only that a provider has stopped answering.
func (r *Relay) Crashes() []Crash {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.crashes)
}

// Close ends the providers, and removes the sockets. After a plan it ends whatever they have started too.
// In an apply, such a program may be the very thing that was to be created.
func (r *Relay) Close() {
	r.cancel()
	for _, p := range r.providers {
		if p.server != nil {
			p.server.Stop()
		}
	}
	r.running.Wait()
	if r.options.Planned == nil {
		r.keeper.killGroups()
	}
	r.keeper.close()
	_ = r.engine.Close() // it may be nil
}

func (r *Relay) noteEngine(pid int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.engine == nil {
		r.engine, _ = os.Open(fmt.Sprintf("/proc/%d/stat", pid)) // if it has gone, there is nothing to wait for
	}
}

// fail records a failure of the relay's own, which may be nil, and returns it.
func (r *Relay) fail(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = cmp.Or(r.fault, err)
	return err
}

func (r *Relay) recordCrash(crash Crash) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.crashes = append(r.crashes, crash)
}
