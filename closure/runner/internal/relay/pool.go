package relay

import (
	"context"
	"fmt"
	"sync"
)

// pool holds the processes of one provider in one set of surroundings.
//
// A process holds one configuration. Calls that need none share the spare process, until a connection
// claims it in order to configure it. So validation and the first configuration cost one start between them.
type pool struct {
	provider *provider
	surroundings
	ctx   context.Context
	close context.CancelFunc

	profileKey string
	known      profile // zero if the cache has none
	first      *process

	// The rest of this group is set when loaded is closed.
	loaded    chan struct{}
	shown     schema
	fromCache bool
	loadErr   error

	mu    sync.Mutex
	spare *process
}

// newPool starts a process and loads the schema, and waits for neither.
func newPool(p *provider, s surroundings) *pool {
	l := &pool{provider: p, surroundings: s, profileKey: profileKey(p.checksum, s), loaded: make(chan struct{})}
	l.ctx, l.close = context.WithCancel(p.relay.ctx)
	l.known = p.relay.cache.profile(l.profileKey)
	l.first = l.startProcess()
	l.spare = l.first
	p.relay.running.Go(l.load)
	return l
}

func (l *pool) load() {
	relay := l.provider.relay
	var whole schema
	isFixed := l.provider.hasFixedSchema()
	if isFixed {
		whole, l.fromCache = relay.cache.schema(l.known)
	}
	if !l.fromCache {
		whole, l.loadErr = l.first.schema()
	}
	l.shown = whole.only(relay.shown)
	close(l.loaded)
	if !l.fromCache && l.loadErr == nil {
		if !isFixed {
			whole = schema{} // only the protocol is worth keeping
		}
		relay.cache.remember(l.profileKey, l.known, l.first.protocol, whole)
	}
}

func (l *pool) protocol(ctx context.Context) (protocol, error) {
	if l.known.Protocol != 0 {
		return l.known.Protocol, nil
	}
	if err := await(ctx, l.first.ready); err != nil {
		return 0, err
	}
	return l.first.protocol, l.first.startErr
}

// schema returns what the engine is shown.
func (l *pool) schema(ctx context.Context) (schema, error) {
	if err := await(ctx, l.loaded); err != nil {
		return schema{}, err
	}
	return l.shown, l.provider.relay.fail(l.loadErr)
}

// borrow returns the spare process, for a call that needs no configuration.
func (l *pool) borrow() (p *process, giveBack func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare == nil {
		l.spare = l.startProcess()
	}
	l.spare.borrowers.Add(1)
	return l.spare, l.spare.borrowers.Done
}

func (l *pool) hasSpare() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.spare != nil
}

// claim returns a process that has never been configured, and that nobody else will call again.
func (l *pool) claim() *process {
	l.mu.Lock()
	claimed := l.spare
	l.spare = nil
	l.mu.Unlock()
	if claimed == nil {
		return l.startProcess()
	}
	claimed.borrowers.Wait()
	return claimed
}

// prepare waits until a process can take the engine's calls.
func (l *pool) prepare(ctx context.Context, p *process) error {
	relay := l.provider.relay
	shown, err := l.schema(ctx)
	if err != nil {
		return err
	}
	if err := await(ctx, p.ready); err != nil {
		return err
	}
	if p.startErr != nil {
		return relay.fail(p.startErr)
	}
	if p.protocol != l.provider.protocol {
		relay.cache.remove(l.profileKey)
		return relay.fail(fmt.Errorf("%s has changed its protocol", l.provider.Address))
	}
	if !shown.optional() {
		_, err = p.schema()
	}
	return relay.fail(err)
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
