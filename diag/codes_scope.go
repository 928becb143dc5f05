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
