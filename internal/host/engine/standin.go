package engine

import "os"

const (
	// StandInName is the command that takes the engine's own command line.
	StandInName = "tfclosure-engine"
	// WhoAreYou is a last argument at which the stand-in starts nothing.
	WhoAreYou = "-tfclosure-who-are-you"
	// StandInAnswer is what it prints then.
	StandInAnswer = "This is " + StandInName + "."
	// nestedVariable tells a stand-in that a wrapper has led to it, so that it leaves the work to the engine.
	nestedVariable = "TFCLOSURE_NESTED"
)

// IsNested reports whether this process runs under a wrapper that tfclosure has taken for the engine.
func IsNested() bool { return os.Getenv(nestedVariable) != "" }

// Marked returns an environment for the engine, in which a wrapper cannot start a loop.
func (e Engine) Marked(env []string) []string {
	if !e.IsWrapper {
		return env
	}
	return append(env, nestedVariable+"=1")
}

// StandIn is how the stand-in hears the engine's own words in a run. It has read TF_CLI_ARGS by itself.
type StandIn struct {
	// WantsText has the engine render each plan for people.
	WantsText bool
	// Plan is set to the plan that is kept, or on which the engine has failed.
	Plan Transcript
	// OnApply gets each -json event of an apply, as it comes.
	OnApply func(event []byte)
	// Outputs is set to what the command output prints with OutputFormat, if there is one, after an apply that has succeeded.
	Outputs      []byte
	OutputFormat string
}

// Transcript is what the engine has said of one plan.
type Transcript struct {
	Events [][]byte // of plan -json
	Text   []byte   // of show, with its colours
}
