// Package report holds what its last callers still name. The renderings are in the public package report.
package report

// FormatVersion is that of the JSON report.
const FormatVersion = "1.0"

// Options has no fields.
type Options struct{}
