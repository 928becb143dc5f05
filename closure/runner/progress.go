package runner

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/closure"
	"github.com/tfclosure/tfclosure/internal/host/background"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/patience"
)

// Step is a stage of the work. Later releases may add steps.
type Step string

// The steps, in the order of an apply.
const (
	Planning  Step = "planning"
	Verifying Step = "verifying"
	Waiting   Step = "waiting"
	Reserved  Step = "reserved"
	Claimed   Step = "claimed"
	Applying  Step = "applying"
	Applied   Step = "applied" // the engine has ended; nothing is committed yet
	Merging   Step = "merging"
	Committed Step = "committed"
	Recorded  Step = "recorded"
	Released  Step = "released"
	Working   Step = "working" // a step is still under way, after some seconds
	Timed     Step = "timed"   // where the time of a call went
	Log       Step = "log"     // a line from the engine or a hook
)

// Event is a report of progress.
type Event struct {
	Step    Step
	Message string
}

// reporter passes progress on to the caller, and to the log of a run in the ledger.
type reporter struct {
	listener *listener // may be nil
	runLog   io.Writer // may be nil
}

// reminderInterval is the longest that a caller goes without hearing what a run is doing.
const reminderInterval = 5 * time.Second

// listener keeps count of the step in hand, for the reminders.
type listener struct {
	progress func(Event)

	mu              sync.Mutex
	doing           string
	since, reminded time.Time
	done, total     int // total is zero if it is not known
}

func newReporter(ctx context.Context, progress func(Event)) (r reporter, stop func()) {
	if progress == nil {
		return reporter{}, func() {}
	}
	l := &listener{progress: progress, doing: "Reading the configuration and the state", since: time.Now(), reminded: time.Now()}
	return reporter{listener: l}, background.Go(ctx, func(ctx context.Context) {
		for patience.Sleep(ctx, time.Second) {
			l.remind(time.Now())
		}
	})
}

func (l *listener) hear(event Event, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if event.Step != Log {
		l.doing, l.since, l.reminded, l.done, l.total = event.Message, time.Now(), time.Now(), 0, total
	} else if engine.IsCompletion(event.Message) {
		l.done++
	}
	l.progress(event)
}

func (l *listener) remind(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.reminded) < reminderInterval {
		return
	}
	l.reminded = now
	var count string
	if l.total > 0 {
		count = fmt.Sprintf("%d of %d steps done, ", min(l.done, l.total), l.total)
	} else if l.done > 0 {
		count = fmt.Sprintf("%d objects read, ", l.done)
	}
	l.progress(Event{Working, fmt.Sprintf("%s (%s%s so far)", l.doing, count, now.Sub(l.since).Round(time.Second))})
}

func (r reporter) step(step Step, message string) { r.stepOf(0, Event{step, message}) }

// stepOf reports a step in which the engine completes this many operations.
func (r reporter) stepOf(total int, event Event) {
	if r.listener != nil {
		r.listener.hear(event, total)
	}
	if r.runLog != nil {
		_, _ = io.WriteString(r.runLog, event.Message+"\n") // it only fails once the run has ended
	}
}

func (r reporter) applying(spec *closure.Spec) {
	operations := 0
	for _, entry := range spec.Changes.Changes {
		if operations++; entry.Action.Replaces() {
			operations++
		}
	}
	r.stepOf(operations, Event{Applying, "Applying"})
}

func (r reporter) Planning(message string)  { r.step(Planning, message) }
func (r reporter) Verifying(message string) { r.step(Verifying, message) }
func (r reporter) Log(line string)          { r.step(Log, line) }
