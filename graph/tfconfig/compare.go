package tfconfig

import (
	"io/fs"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config/compare"
	"github.com/tfclosure/tfclosure/target"
)

// Difference is what [Compare] finds.
type Difference struct {
	// After is the newer configuration.
	After *Config
	// Changed lists the blocks of After that are new or mean something else:
	// their text, arguments, variable values, provider version or files differ.
	// It includes those that are [Volatile]. What depends on them is not listed;
	// [Difference.Affected] and closure.Request follow that.
	Changed []target.Block
	// Reasons holds the reason for each block of Changed.
	Reasons map[target.Block]Reason
	// Removed lists the blocks and module calls that only the older configuration declares.
	Removed []target.Block
	// Unbounded is the reason why only a full plan will do, or else empty.
	// If it is set, Changed lists every block.
	Unbounded string
	// Notes say what could not be compared.
	Notes diag.List

	found *compare.Difference
}

// Cause is the kind of reason why a block counts as changed. Later releases may add causes.
type Cause string

// The causes, with what a reason's Detail holds for each.
const (
	Added           Cause = "added"
	Edited          Cause = "edited"           // the names of the arguments that differ
	ValueChanged    Cause = "value-changed"    // it is a root variable, and is given another value
	FileChanged     Cause = "file-changed"     // the file or directory, unless the path is computed
	ProviderChanged Cause = "provider-changed" // the provider whose locked version, or else constraint, differs
	Rewired         Cause = "rewired"          // its text is the same, but leads to other blocks or another provider
	Volatile        Cause = "volatile"         // what may differ in every run, edit or not
	Unbounded       Cause = "unbounded"        // why everything counts as changed
)

// Reason says why a block counts as changed. It quotes no value.
type Reason struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail,omitempty"`
}

var causeTexts = map[Cause]string{
	Added:           "is new",
	Edited:          "was edited",
	ValueChanged:    "is given another value",
	FileChanged:     "may read a file that has changed",
	ProviderChanged: "may get another version of a provider",
	Rewired:         "depends on other blocks than before",
	Volatile:        "may differ in every run",
	Unbounded:       "may have changed",
}

// String returns words that follow the block's name. The wording may change.
func (r Reason) String() string {
	if r.Detail == "" {
		return causeTexts[r.Cause]
	}
	return causeTexts[r.Cause] + ": " + r.Detail
}

// Compare reads the root module in dir from two trees. Comments, layout, the
// order of arguments, and which file holds a block are no change. Installed
// modules are read from after for both, so before can be a plain checkout.
func Compare(before, after fs.FS, dir string, options *Options) (Difference, error) {
	newer, err := Load(after, dir, options)
	if err != nil {
		return Difference{}, err
	}
	found, err := compare.Since(newer.tree(), before, dir)
	difference := Difference{After: newer, Changed: found.Changed, Removed: found.Removed, Unbounded: found.Unbounded, Notes: found.Notes, found: &found}
	if len(found.Reasons) > 0 {
		difference.Reasons = make(map[target.Block]Reason, len(found.Reasons))
	}
	for block, reason := range found.Reasons {
		difference.Reasons[block] = Reason{Cause(reason.Cause), reason.Detail}
	}
	return difference, err
}

// Affected answers "what can this difference affect?", and needs no state. It returns, in order,
// the blocks that have changed, all that depends on them, and the blocks that are removed.
// What is only [Volatile] does not count, so identical trees affect nothing.
func (d Difference) Affected() []target.Block {
	edited := slices.DeleteFunc(slices.Clone(d.Changed), func(b target.Block) bool { return d.Reasons[b].Cause == Volatile })
	affected := slices.Concat(edited, d.Removed)
	for e := range d.After.Graph().Downstream(edited...) {
		affected = append(affected, e.From)
	}
	slices.SortFunc(affected, target.Block.Compare)
	return slices.Compact(affected)
}
