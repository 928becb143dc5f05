package planner

import (
	"bytes"
	"slices"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// slicedProperty marks plan JSON whose configuration and prior state are those of a slice.
const slicedProperty = "sliced"

// MarkSliced corrects the JSON of a slice's plan. The engine takes the slice for
// all there is, and says that the plan is complete, or in OpenTofu says nothing.
func MarkSliced(planJSON []byte) []byte {
	end := bytes.LastIndexByte(planJSON, '}')
	if end < 0 {
		return planJSON // it will not parse
	}
	marker := []byte(`,"` + slicedProperty + `":true}` + "\n")
	in := jsonscan.New(planJSON)
	for key := range in.Object() {
		if start := in.Offset(); string(key) == "complete" {
			return slices.Concat(planJSON[:start], []byte("false"), planJSON[start+len(in.Skip()):end], marker)
		}
	}
	return slices.Concat(planJSON[:end], []byte(`,"complete":false`), marker)
}

// IsSliced reports whether plan JSON has been through [MarkSliced], and has not been made whole since.
func IsSliced(planJSON []byte) bool { return jsonscan.Field(planJSON, slicedProperty).Bool() }

// SaysIncomplete reports whether plan JSON has complete: false.
func SaysIncomplete(planJSON []byte) bool {
	return string(jsonscan.Field(planJSON, "complete").Skip()) == "false"
}
