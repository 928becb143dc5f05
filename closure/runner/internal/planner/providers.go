package planner

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner/internal/relay"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
	"github.com/tfclosure/tfclosure/internal/config"
)

// providers decides who starts the providers in the rounds of one plan: the relay or, once that has declined, the engine.
type providers struct {
	setup    *workspace.Setup
	progress Progress
	declined bool
}

// run makes a call in a sandbox, through the relay if it can.
func (p *providers) run(ctx context.Context, box *sandbox, call planCall) attempt {
	if !p.declined {
		made, reason := p.runRelayed(ctx, box, call)
		if reason == nil {
			return made
		}
		if ctx.Err() == nil && !errors.Is(reason, relay.ErrNoProviders) {
			p.declined = true
			p.progress.Log("The engine starts the providers itself: " + reason.Error())
		}
	}
	return runUnrelayed(ctx, box, call)
}

// runUnrelayed leaves the providers to the engine. They then work in the mirror, and not in the real root module.
func runUnrelayed(ctx context.Context, box *sandbox, call planCall) attempt {
	if err := cmp.Or(box.restoreLock(), box.mirror.Fill(box.opened)); err != nil {
		return attempt{err: err}
	}
	e, release, err := box.engineForOwnProviders()
	if err != nil {
		return attempt{err: err}
	}
	defer release()
	call.engine = e
	made := call.run(ctx)
	made.Diagnostics = append(made.Diagnostics, box.programs...)
	return made
}

// runRelayed returns an attempt, or the reason why the call must be made without the relay.
func (p *providers) runRelayed(ctx context.Context, box *sandbox, call planCall) (attempt, error) {
	if p.setup.NoRelay {
		return attempt{}, relay.ErrSwitchedOff
	}
	if err := box.restoreLock(); err != nil {
		return attempt{err: err}, nil
	}
	call.engine = call.engine.In(call.engine.Dir, box.collectorEnv(call.engine)...)
	r, err := relay.Start(ctx, relay.Options{
		Installed: p.setup.Path(p.setup.DataDir, "providers"), Lock: box.Files[config.LockFile],
		Used: box.Providers, Files: box.Files, StateTypes: box.stateTypes,
		OpenTofu: call.engine.OpenTofu, StartDir: call.engine.StartDir, Dir: call.engine.Dir,
		RealDir: p.setup.Root, AfterRead: box.mirror.Link,
		Env: call.engine.StreamEnviron(call.args), PlainEnv: p.setup.Engine.PlainEnviron(),
		NoCache: p.setup.NoProviderCache,
	})
	if err != nil {
		return attempt{}, err
	}
	defer r.Close()
	if len(box.Providers) > 0 {
		p.progress.Log("The relay has started " + strings.Join(box.Providers, ", "))
	}

	call.engine = call.engine.In(call.engine.Dir, r.Env())
	made := call.run(ctx)
	if ctx.Err() != nil && made.err != nil {
		return made, nil
	}
	if err := r.Check(made.err); err != nil {
		return attempt{}, err
	}
	if made.err != nil {
		made.err = relay.WithCrashes(made.err, r.Crashes())
	}
	return made, nil
}
