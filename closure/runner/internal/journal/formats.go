package journal

import "github.com/tfclosure/tfclosure/diag"

// Format is a kind of thing that is stored. Each is written in its newest version, and read in all. A version
// has only ever added fields, whose absence means what it did before, so one decoder serves them all.
type Format string

// The formats. docs/compatibility.md says what each version has added.
const (
	StoredPlan    Format = "stored plan"
	StoredRequest Format = "stored request"
	RecoveryFiles Format = "journal"
)

// Newest returns the version that is written.
func (f Format) Newest() int {
	return map[Format]int{StoredPlan: 4, StoredRequest: 3, RecoveryFiles: 3}[f]
}

// Check refuses a version that this release does not know.
func (f Format) Check(version int) error {
	if version < 1 || version > f.Newest() {
		return diag.Errorf(diag.InvalidSpec, "the %s has format version %d, which is not known", f, version).WithFix("upgrade tfclosure")
	}
	return nil
}
