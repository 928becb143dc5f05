package engine

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/target"
)

// Outcome is what a plan or an apply has said.
type Outcome struct {
	Diagnostics diag.List
	Planned     []target.Address // what it meant to change, even if it then failed
	// Began says that an apply has started work on some object.
	Began bool
	// State is printed as a last resort by an engine that cannot write it anywhere.
	State []byte
	// Transcript is kept of a plan, and only for a [StandIn].
	Transcript Transcript
}

type event struct {
	Message    string          `json:"@message"`
	Type       string          `json:"type"`
	State      json.RawMessage `json:"state"`
	Diagnostic struct {
		Severity, Summary, Detail, Address string
		Range                              struct {
			Filename   string
			Start, End struct{ Line int }
		}
		Snippet snippet
	} `json:"diagnostic"`
	Change struct {
		Resource struct{ Addr string }
	} `json:"change"`
}

// Stream runs plan or apply with -json among args, and passes each log line to
// progress. The error holds the engine's own errors; the rest are in the outcome.
// An apply gets one interrupt at most: when ctx ends, or when this process does.
func (e Engine) Stream(ctx context.Context, progress func(line string), args ...string) (Outcome, error) {
	// With a pipe, our death would kill the engine at its next line, in the middle of an apply.
	log, tail, closeLog, err := newLog()
	if err != nil {
		return Outcome{}, err
	}
	defer closeLog()

	untilInterrupted, interrupt := context.WithCancel(ctx)
	defer interrupt()
	cmd := e.command(untilInterrupted, args)
	cmd.Env = e.StreamEnviron(args)
	cmd.Stdout, cmd.Stderr = log, log
	applying := args[0] == "apply"
	var guard *watchdog
	if applying {
		guard = newWatchdog(cmd)
		defer guard.dismiss()
	}
	wait, err := e.start(ctx, cmd, args)
	if err != nil {
		return Outcome{}, err
	}
	guard.watch(cmd.Process.Pid)
	done := make(chan error, 1)
	go func() { done <- wait() }()

	l := listener{progress: progress, standIn: e.StandIn, planning: args[0] == "plan", lines: bufio.NewReader(tail)}
	for running := true; running; l.catchUp() {
		if applying && !l.Began && len(l.failures) > 0 {
			interrupt() // it may mean to go on
		}
		select {
		case err = <-done:
			running = false
		case <-time.After(50 * time.Millisecond):
		}
	}
	l.handle(l.partial)
	// An engine that has finished its work despite an interrupt has succeeded.
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		if len(l.failures) == 0 && !reportsError(l.other.String()) {
			return l.Outcome, nil
		}
		err = errWentOn
	}
	if len(l.failures) == 0 || ctx.Err() != nil {
		return l.Outcome, e.failure(ctx, args, err, l.other.String())
	}
	return l.Outcome, l.failures.Err()
}

// newLog keeps the log in memory if it can. On a full disk, it is the last place where the engine can put its result.
func newLog() (log *os.File, tail io.Reader, closeLog func(), err error) {
	if log, err = scratch.InMemory("tfclosure-log"); err == nil {
		return log, io.NewSectionReader(log, 0, math.MaxInt64), func() { _ = log.Close() }, nil
	}
	if log, err = os.CreateTemp("", "tfclosure-log-"); err != nil {
		return nil, nil, nil, err
	}
	reader, err := os.Open(log.Name())
	closeLog = func() { _, _, _ = log.Close(), reader.Close(), os.Remove(log.Name()) }
	if err != nil {
		closeLog()
		return nil, nil, nil, err
	}
	_ = os.Remove(log.Name()) // where an open file can be removed, nothing is left after a crash
	return log, reader, closeLog, nil
}

type listener struct {
	Outcome
	progress func(string)
	standIn  *StandIn // may be nil
	planning bool
	lines    *bufio.Reader
	partial  []byte
	failures diag.List
	other    strings.Builder
}

func (l *listener) catchUp() {
	for {
		text, err := l.lines.ReadBytes('\n')
		if l.partial = append(l.partial, text...); err != nil {
			return
		}
		l.handle(l.partial)
		l.partial = l.partial[:0]
	}
}

func (l *listener) handle(line []byte) {
	var ev event
	if json.Unmarshal(line, &ev) != nil {
		if len(line) > 0 && line[0] != '{' && l.other.Len() < 1<<16 { // a cut-off event may hold values
			l.other.Write(line)
		}
		return
	}
	if l.standIn != nil && ev.State == nil { // a state has every secret
		l.passOn(bytes.Clone(line))
	}
	l.Began = l.Began || ev.Type == "apply_start" || ev.Type == "action_start"
	switch {
	case ev.State != nil:
		l.State = append([]byte(nil), ev.State...)
	case ev.Type == "diagnostic":
		l.diagnostic(ev)
	case ev.Type == "planned_change":
		if address, err := target.Parse(ev.Change.Resource.Addr); err == nil {
			l.Planned = append(l.Planned, address)
		}
		if l.planning { // an apply repeats them
			l.progress(ev.Message)
		}
	case ev.Type == "version", ev.Type == "outputs", ev.Type == "change_summary", ev.Message == "":
	default:
		l.progress(withoutID.ReplaceAllString(ev.Message, ""))
	}
}

func (l *listener) passOn(event []byte) {
	if l.planning {
		l.Transcript.Events = append(l.Transcript.Events, event)
	} else {
		l.standIn.OnApply(event)
	}
}

func (l *listener) diagnostic(ev event) {
	in := ev.Diagnostic
	d := diag.Diagnostic{
		Severity: diag.Warning, Code: diag.EngineWarning, Summary: in.Summary, Detail: withoutSource(in.Detail), Subject: in.Address,
		Range:  diag.Range{File: in.Range.Filename, Line: in.Range.Start.Line, EndLine: in.Range.End.Line},
		Source: in.Snippet.sourceLine(in.Range.Filename, in.Range.Start.Line), Values: in.Snippet.values(),
	}
	switch {
	case in.Severity == "error":
		d.Severity, d.Code = diag.Error, diag.EngineError
		l.failures = append(l.failures, classify(d, in.Summary+"\n"+in.Detail))
	case isAboutHowWeRunIt(in.Summary):
	default:
		l.Diagnostics = append(l.Diagnostics, d)
	}
}

// An id is a value, and some are secret.
var withoutID = regexp.MustCompile(`(?s) \[[a-z_]+=.*\]$`)
