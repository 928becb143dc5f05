package journal

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/relay"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
	"github.com/tfclosure/tfclosure/target"
)

// applyCall is the engine's apply of a saved plan.
type applyCall struct {
	setup  *workspace.Setup
	saved  *Saved
	args   []string
	keyEnv []string
	state  string // the file that args name
	log    func(line string)
}

func (c applyCall) engine(env ...string) engine.Engine {
	return c.setup.Engine.In(c.setup.Engine.Dir, slices.Concat(c.saved.Env, c.keyEnv, env)...)
}

// run goes through the relay if it can.
func (c applyCall) run(ctx context.Context) (engine.Outcome, error) {
	options, reason := c.saved.relayOptions(c.setup)
	if reason != nil {
		return c.runUnrelayed(ctx, reason)
	}
	// An engine under the relay starts no provisioner and no provider.
	relayed := c.engine(c.setup.Engine.CollectorEnv(len(c.saved.PlanJSON))...)
	options.Env = relayed.StreamEnviron(c.args)
	host, reason := relay.StartHost(ctx, options)
	if reason != nil {
		return c.runUnrelayed(ctx, reason)
	}
	before, _ := os.ReadFile(c.state) // there is none before the first apply
	outcome, err := relayed.In(relayed.Dir, host.Env()).Stream(ctx, c.log, c.args...)
	crashes, fault := host.Close(err)
	if err == nil {
		return outcome, nil
	}
	if fault == nil || ctx.Err() != nil {
		return outcome, relay.WithCrashes(err, crashes)
	}
	// The relay turns an engine away as that first asks for the schemas, which it does before any work.
	if after, _ := os.ReadFile(c.state); !outcome.Began && bytes.Equal(before, after) {
		return c.runUnrelayed(ctx, fault)
	}
	failed := diag.Errorf(diag.EngineError, "the relay has failed: %w", fault).WithFix("plan and apply again with %s", remedy.NoRelay)
	return outcome, errors.Join(relay.WithCrashes(err, crashes), failed)
}

func (c applyCall) runUnrelayed(ctx context.Context, reason error) (engine.Outcome, error) {
	reliedOnRelay := c.keyEnv != nil && len(c.saved.providers(c.setup)) > 0 && !c.saved.WouldLeakKey(c.setup)
	if ctx.Err() == nil && reliedOnRelay {
		return engine.Outcome{}, diag.Errorf(diag.EncryptedState, "nothing was changed, as the providers would inherit the plan's key: %w", reason).
			WithFix("plan and apply again with %s", remedy.NoRelay)
	}
	if ctx.Err() == nil && !errors.Is(reason, relay.ErrNoProviders) {
		c.log("The engine starts the providers itself: " + reason.Error())
	}
	return c.engine().Stream(ctx, c.log, c.args...)
}

// relayOptions describe the plan's apply, but for the engine's environment. An error is the reason to do without the relay.
func (s *Saved) relayOptions(setup *workspace.Setup) (relay.Options, error) {
	used := s.providers(setup)
	if setup.NoRelay && len(used) > 0 {
		return relay.Options{}, relay.ErrSwitchedOff
	}
	lock, err := os.ReadFile(setup.Path(config.LockFile))
	if err != nil || setup.NoRelay {
		return relay.Options{}, relay.ErrNoProviders
	}
	files, err := s.configuration()
	if err != nil {
		return relay.Options{}, fmt.Errorf("cannot read the plan's configuration: %w", err)
	}
	base, err := parseState(s.Base)
	if err != nil {
		return relay.Options{}, err
	}
	e := setup.Engine
	options := relay.Options{
		Installed: setup.Path(setup.DataDir, "providers"), Lock: lock, Used: used, Files: files, Planned: s.PlanJSON,
		OpenTofu: e.OpenTofu, StartDir: e.StartDir, Dir: e.Dir, Env: e.PlainEnviron(), PlainEnv: e.PlainEnviron(), NoCache: setup.NoProviderCache,
	}
	for resource := range base.Resources(target.Address{}) {
		options.StateTypes = append(options.StateTypes, resource.Last().Type)
	}
	return options, nil
}

// providers returns those of the lock file that the plan or its state names.
func (s *Saved) providers(setup *workspace.Setup) []string {
	return slices.DeleteFunc(setup.LockedProviders(), func(address string) bool {
		// OpenTofu takes over a state that names Terraform's registry, so the host does not count.
		_, source, _ := strings.Cut(address, "/")
		return !bytes.Contains(s.PlanJSON, []byte("/"+source+`"`)) && !bytes.Contains(s.Base, []byte("/"+source+`\"`))
	})
}

// configuration returns the files that the engine keeps in its plan, with a directory for each module.
func (s *Saved) configuration() (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(s.Plan), int64(len(s.Plan)))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, file := range archive.File {
		if strings.HasPrefix(file.Name, "tfconfig/m-") && file.Mode().IsRegular() {
			if files[file.Name], err = fs.ReadFile(archive, file.Name); err != nil {
				return nil, err
			}
		}
	}
	if len(files) == 0 {
		return nil, fs.ErrNotExist
	}
	return files, nil
}
