package relay

import (
	"bytes"
	"context"
	"encoding/gob"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tfclosure/tfclosure/internal/host/foreground"
)

// hostName is the whole command line of a [Host].
const hostName = "tfclosure-relay"

// A host is whichever program holds this package, so it must take over before that program's main.
func init() {
	if len(os.Args) == 1 && os.Args[0] == hostName {
		serveApply(inheritedFile(3), inheritedFile(4))
		os.Exit(0)
	}
}

// serveApply runs a relay until both its orders and the engine have ended.
func serveApply(orders io.Reader, reports io.Writer) {
	// An engine that is told to stop needs its providers. They would inherit a signal that is ignored.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP, syscall.SIGTERM)
	foreground.ActForParent()
	var options Options
	if gob.NewDecoder(orders).Decode(&options) != nil {
		return
	}
	encoder := gob.NewEncoder(reports)
	tell := func(said report, fault error) {
		if fault != nil {
			said.Fault = fault.Error()
		}
		_ = encoder.Encode(said) // nobody listens after a kill
	}
	r, err := Start(context.Background(), options)
	if err != nil {
		tell(report{}, err)
		return
	}
	defer r.Close()
	tell(report{Reattach: r.Env()}, nil)
	_, _ = io.Copy(io.Discard, orders)
	r.awaitEngine()
	tell(report{Crashes: r.Crashes()}, r.Check(nil))
}

// awaitEngine does not wait for one that has yet to connect. That fails to get its schemas, before it changes anything.
func (r *Relay) awaitEngine() {
	r.mu.Lock()
	status := r.engine
	r.mu.Unlock()
	for text := make([]byte, 128); ; time.Sleep(20 * time.Millisecond) {
		size, _ := status.ReadAt(text, 0) // the file stays with its process, and is unreadable after it
		if size == 0 || bytes.Contains(text[:size], []byte(") Z ")) {
			return
		}
	}
}
