package relay

import (
	"context"
	"fmt"
	"sync"

	"google.golang.org/grpc"

	"github.com/tfclosure/tfclosure/internal/host/links"
)

// provider is one provider of the lock file, as the engine sees it.
type provider struct {
	locked
	verified
	relay    *Relay
	protocol protocol
	server   *grpc.Server

	met  sync.Once
	mu   sync.Mutex
	pool *pool // nil for a provider that the slice does not use
}

// start returns as soon as the protocol is known, which is all that the engine needs in order to start too.
func (p *provider) start(ctx context.Context, expected surroundings) (err error) {
	if p.verified, err = p.verify(ctx, p.relay.options.Installed, p.relay.cache); err != nil {
		return err
	}
	p.pool = newPool(p, expected)
	p.protocol, err = p.pool.protocol(ctx)
	return err
}

func (p *provider) currentPool() *pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pool
}

// meet learns the surroundings of the engine that has connected. A wrapper, such as a script that exports
// credentials, may have changed them, and then the process that was started in advance is the wrong one.
func (p *provider) meet(engine int) error {
	early := p.currentPool()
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
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pool = newPool(p, actual)
	return nil
}
