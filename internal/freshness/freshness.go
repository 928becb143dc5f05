// Package freshness holds the part of a spec by which a runner tells whether its plan is still fresh.
package freshness

import (
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/target"
)

// Record is what a plan was made from.
type Record struct {
	// Spared holds the instances that a destroy leaves, although the state records
	// that they depend on a resource in the write set: they use other instances of it.
	Spared       target.Set   `json:"spared,omitzero"`
	Fingerprints Fingerprints `json:"fingerprints"`
}

// Fingerprints that depend on values are keyed with a private salt, so that a value cannot be guessed from them.
type Fingerprints struct {
	Engine    string            `json:"engine"`
	Providers string            `json:"providers"`
	Config    string            `json:"config"`
	SavedPlan string            `json:"saved_plan"`
	Lineage   string            `json:"lineage"`
	Objects   map[string]string `json:"objects"`
}

// Of returns the record of a closure.Spec, which copies of the spec share. That of a spec which was put together by hand is empty.
func Of[T any, P opaque.Holder[T, Record]](spec P) *Record {
	if record := opaque.Unwrap[Record](spec); record != nil {
		return record
	}
	return &Record{}
}
