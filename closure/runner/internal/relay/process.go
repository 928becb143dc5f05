package relay

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/tfclosure/tfclosure/internal/host/timing"
)

// A provider that is asked to end gets as long as the engines give it.
const timeToEnd = 2 * time.Second

// process is a real provider.
type process struct {
	// The rest of this group is set when ready is closed.
	ready    chan struct{}
	conn     *grpc.ClientConn
	protocol protocol
	startErr error

	schema    func() (schema, error) // asks once
	borrowers sync.WaitGroup
	stop      context.CancelFunc
	ended     chan struct{} // closed once it has ended, and a crash is recorded
}

func (l *pool) startProcess() *process {
	ctx, stop := context.WithCancel(l.ctx)
	p := &process{ready: make(chan struct{}), ended: make(chan struct{}), stop: stop}
	p.schema = sync.OnceValues(func() (schema, error) {
		<-p.ready
		if p.startErr != nil {
			return schema{}, p.startErr
		}
		s, err := fetchSchema(ctx, p.conn, p.protocol)
		if err != nil {
			return schema{}, fmt.Errorf("%s does not give its schema: %w", l.provider.Address, err)
		}
		return s, nil
	})
	l.provider.relay.running.Go(func() { l.run(ctx, p) })
	return p
}

// run sees a process through its life, which ends with ctx.
func (l *pool) run(ctx context.Context, p *process) {
	defer close(p.ended)
	relay := l.provider.relay
	log := openLog(l.env, relay.options.StartDir)
	defer log.close()
	child := relay.keeper.newChild(l.provider.program, l.dir)
	var trace panicTrace
	client := plugin.NewClient(l.clientConfig(child, log, &trace))

	keepAlive := context.AfterFunc(ctx, child.kill) // until it has started, it cannot be asked to end
	started := timing.Measure(ctx, "provider start")
	connection, err := client.Client()
	started()
	keepAlive()
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		p.startErr = fmt.Errorf("%s does not start: %s", l.provider.Address, reason)
		close(p.ready)
		child.kill()
		client.Kill()
		return
	}
	p.conn = connection.(*plugin.GRPCClient).Conn // no other protocol is allowed
	p.protocol = protocol(client.NegotiatedVersion())
	close(p.ready)

	_ = await(ctx, child.exited) // either way, it is over
	crashed := ctx.Err() == nil
	defer time.AfterFunc(timeToEnd, child.kill).Stop()
	client.Kill() // asks it to end, and waits for the last of its output
	if crashed {
		relay.recordCrash(Crash{Provider: l.provider.Address, Trace: trace.String()})
	}
}

// clientConfig follows the engines' own.
func (l *pool) clientConfig(c *child, log providerLog, trace *panicTrace) *plugin.ClientConfig {
	return &plugin.ClientConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		VersionedPlugins: map[int]plugin.PluginSet{int(protocol5): {}, int(protocol6): {}},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		AutoMTLS:         l.env.get("TF_DISABLE_PLUGIN_TLS") == "",
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: l.provider.relay.keeper.dir},
		SkipHostEnv:      true,
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, _ string) (runner.Runner, error) {
			c.cmd.Env = slices.Concat(l.env, handshake.Env)
			return c, nil
		},
		Logger:     log,
		Stderr:     trace,
		SyncStdout: log.strayOutput(l.provider.Address + ":stdout"),
		SyncStderr: log.strayOutput(l.provider.Address + ":stderr"),
	}
}
