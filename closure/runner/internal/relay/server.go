package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"path"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
)

func (p *provider) listen(socket string) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return err
	}
	p.server = grpc.NewServer(
		grpc.UnknownServiceHandler(p.handle),
		grpc.StatsHandler(connections{}),
		grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.WaitForHandlers(true),
	)
	p.relay.running.Go(func() { _ = p.server.Serve(doorway{listener, p}) }) // if it fails, so does the engine
	return nil
}

// doorway admits only the user's own processes, and meets the first of them.
type doorway struct {
	*net.UnixListener
	provider *provider
}

func (d doorway) Accept() (net.Conn, error) {
	conn, err := d.AcceptUnix()
	if err != nil {
		return nil, err
	}
	engine, err := peerProcess(conn)
	if err == nil {
		d.provider.met.Do(func() { err = d.provider.meet(engine) })
	}
	if err != nil {
		_ = conn.Close()
		return nil, d.provider.relay.fail(err) // this closes the listener
	}
	return conn, nil
}

// connection stands for a provider configuration: the engines connect once for each, where they would start a process.
type connection struct {
	mu  sync.Mutex
	own *process // nil until the engine configures it
}

func (c *connection) process(claimFrom *pool) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.own == nil && claimFrom != nil {
		c.own = claimFrom.claim()
	}
	return c.own
}

type connectionKey struct{}

// connections gives each call its connection, and ends a connection's process with it.
type connections struct{}

func (connections) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, connectionKey{}, new(connection))
}

func (connections) HandleConn(ctx context.Context, event stats.ConnStats) {
	if _, ended := event.(*stats.ConnEnd); !ended {
		return
	}
	if own := connectionOf(ctx).process(nil); own != nil {
		own.stop()
	}
}

func (connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
func (connections) HandleRPC(context.Context, stats.RPCStats)                       {}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

// handle takes every call of the engine.
func (p *provider) handle(_ any, engine grpc.ServerStream) error {
	ctx := engine.Context()
	method, _ := grpc.MethodFromServerStream(engine)
	call := path.Base(method)
	pool := p.pool.Load()
	switch {
	case call == "StreamStdio":
		// While a call is open, gRPC does not replace an idle connection, which would lose its process.
		<-ctx.Done()
		return nil
	case !strings.HasPrefix(method, "/tfplugin"):
		return status.Error(codes.Unimplemented, method)
	case call == p.protocol.schemaCall(), call == identitiesCall:
		return answerSchema(engine, pool, call)
	case configures(call):
		return forward(engine, pool, connectionOf(ctx).process(pool), method)
	}
	if own := connectionOf(ctx).process(nil); own != nil {
		return cmp.Or(forward(engine, pool, own, method), p.relay.afterCall(call))
	}
	if !worksUnconfigured(call) {
		return p.relay.fail(fmt.Errorf("the engine calls %s of %s before configuring it", call, p.Address))
	}
	if stops(call) && !pool.hasSpare() {
		return engine.SendMsg(new(message))
	}
	spare, giveBack := pool.borrow()
	defer giveBack()
	return forward(engine, pool, spare, method)
}

// afterCall runs before the engine goes on, since a call ends only when its handler has returned.
func (r *Relay) afterCall(call string) error {
	if call != "ReadDataSource" || r.options.AfterRead == nil {
		return nil
	}
	return r.options.AfterRead()
}

func answerSchema(engine grpc.ServerStream, pool *pool, call string) error {
	shown, err := pool.schema(engine.Context())
	switch {
	case err != nil:
		return err
	case call != identitiesCall:
		return engine.SendMsg(newMessage(shown.types.encode()))
	case !shown.hasIdentities:
		return status.Error(codes.Unimplemented, call)
	}
	return engine.SendMsg(newMessage(shown.identities.encode()))
}

// forward passes a call of any kind to a process. The engine's cancellation reaches it through the context.
func forward(engine grpc.ServerStream, pool *pool, p *process, method string) error {
	ctx, cancel := context.WithCancel(engine.Context())
	defer cancel()
	if err := pool.prepare(ctx, p); err != nil {
		return err
	}
	headers, _ := metadata.FromIncomingContext(ctx)
	bothWays := &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}
	upstream, err := p.conn.NewStream(metadata.NewOutgoingContext(ctx, headers), bothWays, method)
	if err == nil {
		go func() {
			if copyMessages(upstream, engine) == nil {
				_ = upstream.CloseSend() // it never fails
			}
		}()
		err = copyMessages(engine, upstream)
	}
	code := status.Code(err)
	if hungUp := code == codes.Unavailable || code == codes.Canceled; hungUp && ctx.Err() == nil {
		return p.explainSilence(err)
	}
	return err
}

// explainSilence holds an error back until a crash is on record, and words it as the engine would have seen it.
func (p *process) explainSilence(err error) error {
	select {
	case <-p.ended:
		return status.Error(codes.Unavailable, "the provider has ended")
	case <-time.After(timeToEnd):
		return err
	}
}

type sender interface{ SendMsg(any) error }

type receiver interface{ RecvMsg(any) error }

func copyMessages(to sender, from receiver) error {
	for {
		var m message
		err := from.RecvMsg(&m)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := to.SendMsg(&m); err != nil {
			return err
		}
	}
}
