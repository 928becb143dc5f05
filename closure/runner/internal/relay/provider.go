package relay

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/tfclosure/tfclosure/internal/host/links"
)

// provider is one provider of the lock file, as the engine sees it.
type provider struct {
	locked
	relay    *Relay
	protocol protocol
	server   *grpc.Server
	// These are set by verify.
	program, checksum string

	met  sync.Once
	pool atomic.Pointer[pool] // nil for a provider that the slice does not use
}

// start returns as soon as the protocol is known, which is all that the engine needs in order to start too.
func (p *provider) start(ctx context.Context, expected surroundings) (err error) {
	if err := p.verify(ctx); err != nil {
		return err
	}
	p.pool.Store(newPool(p, expected))
	p.protocol, err = p.pool.Load().protocol(ctx)
	return err
}

// meet learns the surroundings of the engine that has connected. A wrapper, such as a script that exports
// credentials, may have changed them, and then the process that was started in advance is the wrong one.
func (p *provider) meet(engine int) error {
	early := p.pool.Load()
	if early == nil {
		return fmt.Errorf("the engine asks for %s, which the slice does not seem to use", p.Address)
	}
	if err := checkSameConfinement(engine); err != nil {
		return err
	}
	actual, err := surroundingsOf(engine)
	if err != nil {
		return fmt.Errorf("cannot see the engine's environment: %w", err)
	}
	options := p.relay.options
	if actual.dir == links.Resolve(options.Dir) {
		actual.dir = early.dir
	}
	actual = newSurroundings(actual.env.rebased(options.Env, options.PlainEnv), actual.dir)
	p.relay.noteEngine(engine)
	if actual.same(early.surroundings) {
		return nil
	}
	early.close()
	if err := checkNoOverrides(actual.env, options.StartDir, options.OpenTofu); err != nil {
		return err
	}
	p.pool.Store(newPool(p, actual))
	return nil
}
