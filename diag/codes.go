package diag

// Codes for any input.
const (
	Failed         Code = "failed" // no more specific code applies
	Usage          Code = "usage"
	InvalidAddress Code = "invalid-address"
	Canceled       Code = "canceled"
	InputTooLarge  Code = "input-too-large"
)
