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
	Widened         Code = "widened"
	WideningRefused Code = "widening-refused"
	Unproven        Code = "unproven"
	UnsafeTarget    Code = "unsafe-target"
	StaleDependents Code = "stale-dependents"
	ReplaceIgnored  Code = "replace-ignored"
	UnseenChanges   Code = "unseen-changes"
	FullPlanNeeded  Code = "full-plan-needed"
)
