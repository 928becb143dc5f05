package diag

// Codes for any input.
const (
	Failed         Code = "failed" // no more specific code applies
	Usage          Code = "usage"
	InvalidAddress Code = "invalid-address"
	Canceled       Code = "canceled"
	InputTooLarge  Code = "input-too-large"
)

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

// Codes for plans and policies.
const (
	InvalidPlan     Code = "invalid-plan"     // truncated, malformed, or several documents
	NotAPlan        Code = "not-a-plan"       // a state, an event stream, text for people, or nothing
	BinaryPlan      Code = "binary-plan"      // a saved plan, which an engine must convert
	UnsupportedPlan Code = "unsupported-plan" // a major format version that is not known
	InvalidPattern  Code = "invalid-pattern"  // an address pattern or an attribute path
	InvalidPolicy   Code = "invalid-policy"   // a policy file or value that cannot be used
	PolicyDenied    Code = "policy-denied"    // a policy denies the plan
	NeedsApproval   Code = "needs-approval"   // a policy wants more approvals than were given
	PlansDiffer     Code = "plans-differ"     // two plans that should agree do not
	PlanNotNoOp     Code = "plan-not-no-op"   // a plan that should do nothing does something
)

// Codes for reservations, runs and the ledger that stores them.
const (
	ReservationConflict Code = "reservation-conflict" // another run holds, or waits for, an overlapping reservation
	LeaseLost           Code = "lease-lost"           // the lease was released, or went to a later holder
	LeaseNotFound       Code = "lease-not-found"      // the workspace has no lease with that ID
	RunNotFound         Code = "run-not-found"        // the ledger has no run with that ID
	IllegalTransition   Code = "illegal-transition"   // the run's status does not allow the step
	PlanNotStored       Code = "plan-not-stored"      // the run has no plan to apply
	LedgerUnavailable   Code = "ledger-unavailable"   // the database cannot be reached, read or written
	UnsupportedLedger   Code = "unsupported-ledger"   // a newer schema, or an unknown kind of database
	CorruptLedger       Code = "corrupt-ledger"       // something stored does not read back
)

// Codes for repositories of root modules.
const (
	UnreadableRoot Code = "unreadable-root"
	UnresolvedLink Code = "unresolved-link"
	RootCycle      Code = "root-cycle"
	RootDeleted    Code = "root-deleted"
	NotARoot       Code = "not-a-root"
)

// Codes for lint findings.
const (
	RedundantDependsOn        Code = "redundant-depends-on"
	WholeModuleDependsOn      Code = "whole-module-depends-on"
	DeferredDataSource        Code = "deferred-data-source"
	RecordedCycle             Code = "recorded-cycle"
	HiddenDependency          Code = "hidden-dependency"
	CreateBeforeDestroySpread Code = "create-before-destroy-spreads"
	ProtectedInBlastRadius    Code = "protected-in-blast-radius"
)
