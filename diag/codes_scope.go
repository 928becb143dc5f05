package diag

// Codes for configurations and states.
const (
	InvalidConfig       Code = "invalid-config"
	ModuleNotFound      Code = "module-not-found"
	NotInitialized      Code = "not-initialized"
	UndeclaredReference Code = "undeclared-reference"
	ImportWithoutTarget Code = "import-without-target"
	Cycle               Code = "cycle"
	InvalidState        Code = "invalid-state"
	UnsupportedState    Code = "unsupported-state"
	EncryptedState      Code = "encrypted-state"
)

// Codes for closures.
const (
	TargetNotFound  Code = "target-not-found"
	PatternMatched  Code = "pattern-matched"
	Widened         Code = "widened"
	WideningRefused Code = "widening-refused"
	Unproven        Code = "unproven"
	UnsafeTarget    Code = "unsafe-target"
	StaleDependents Code = "stale-dependents"
	ReplaceIgnored  Code = "replace-ignored"
	UnseenChanges   Code = "unseen-changes"
	BranchBehind    Code = "branch-behind"
	NotTracked      Code = "not-tracked"
	PieceFailed     Code = "piece-failed"
	Resumed         Code = "resumed"
	FullPlanNeeded  Code = "full-plan-needed"
)

// Codes for running an engine, applying and committing.
const (
	EngineNotFound    Code = "engine-not-found"
	EngineError       Code = "engine-error"
	EngineWarning     Code = "engine-warning"
	UnknownInstances  Code = "unknown-instances"
	InvalidSpec       Code = "invalid-spec"
	StaleSpec         Code = "stale-spec"
	NotConfirmed      Code = "not-confirmed"
	SurpriseWrite     Code = "surprise-write"
	StateConflict     Code = "state-conflict"
	WrongState        Code = "wrong-state"
	StaleOutputs      Code = "stale-outputs"
	ResultDiscarded   Code = "result-discarded"
	RemoteExecution   Code = "remote-execution"
	StateLocked       Code = "state-locked"
	StateUnavailable  Code = "state-unavailable"
	InvalidMove       Code = "invalid-move"
	ApplyIncomplete   Code = "apply-incomplete"
	RecoveryNeeded    Code = "recovery-needed"
	FullPlanAdvised   Code = "full-plan-advised"
	RevisionNotUsable Code = "revision-not-usable"
)
