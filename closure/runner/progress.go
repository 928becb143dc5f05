package runner

import "io"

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
	Timed     Step = "timed" // where the time of a call went
	Log       Step = "log"   // a line from the engine or a hook
)

// Event is a report of progress.
type Event struct {
	Step    Step
	Message string
}

// reporter passes progress on to the caller, and to the log of a run in the ledger.
type reporter struct {
	progress func(Event) // may be nil
	runLog   io.Writer   // may be nil
}

func (r reporter) loggingTo(runLog io.Writer) reporter {
	return reporter{progress: r.progress, runLog: runLog}
}

func (r reporter) step(step Step, message string) {
	if r.progress != nil {
		r.progress(Event{step, message})
	}
	if r.runLog != nil {
		_, _ = io.WriteString(r.runLog, message+"\n") // it only fails once the run has ended
	}
}

func (r reporter) Planning(message string)  { r.step(Planning, message) }
func (r reporter) Verifying(message string) { r.step(Verifying, message) }
func (r reporter) Log(line string)          { r.step(Log, line) }
