// Package compare compares and fingerprints configurations by meaning.
package compare

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Difference is what has changed between two configurations.
type Difference struct {
	Changed   []target.Block // of the newer tree
	Reasons   map[target.Block]Reason
	Removed   []target.Block // of the older tree
	Unbounded string         // why the change cannot be bounded, if so
	Notes     diag.List

	// Computed lists the blocks that read a file by a computed path, which only their values can tell.
	Computed []target.Block
	// Earlier is the older tree, unless the change is unbounded.
	Earlier *config.Tree
	// Upgraded lists the providers of which init may select another version.
	Upgraded []string
}

// Since finds the blocks whose text or files differ between t and the same root module, which is in dir, in an
// older tree. That says where to look; instances.Since compares the values there. Downloaded modules are not
// part of the older tree, so t's are used for both. A computed path may lead to any file.
func Since(t *config.Tree, before fs.FS, dir string) (Difference, error) {
	return comparison{}.since(t, before, dir)
}

// FixedSince is [Since] for a caller that works out computed paths, and compares those files.
func FixedSince(t *config.Tree, before fs.FS, dir string) (Difference, error) {
	return comparison{skipsComputed: true}.since(t, before, dir)
}

// TextSince is [Since] for a caller that compares the files which blocks read.
func TextSince(t *config.Tree, before fs.FS, dir string) (Difference, error) {
	return comparison{skipsFiles: true}.since(t, before, dir)
}

func (c comparison) since(t *config.Tree, before fs.FS, dir string) (Difference, error) {
	newer, err := meaningOf(t)
	if err != nil {
		return Difference{}, err
	}
	var older *meaning
	earlier, err := t.LoadEarlier(before, dir)
	if err == nil {
		older, err = meaningOf(earlier)
	}
	if err != nil {
		return unbounded(t, "the earlier configuration cannot be read: "+diag.From(err)[0].Error()), nil
	}
	if older.stateSettings() != newer.stateSettings() && len(older.Root.Module.Files) > 0 {
		difference := unbounded(t, "the backend has changed, so the state may be another one")
		difference.Removed = removedBlocks(earlier, t)
		return difference, nil
	}

	older.top, newer.top = ".", t.Source.Resolve(strings.Repeat("../", len(strings.Split(path.Join("top", dir), "/"))-1))
	difference := Difference{Reasons: map[target.Block]Reason{}, Removed: removedBlocks(earlier, t), Notes: engineNotes(older, newer)}
	c.older, c.newer, c.providers = older, newer, changedProviders(older, newer)
	difference.Earlier, difference.Upgraded = earlier, slices.Sorted(maps.Keys(c.providers))
	if len(newer.locked) > 0 && !older.Source.Exists(config.LockFile) {
		older.locked = newer.locked
		difference.Notes = append(difference.Notes, diag.Warningf(diag.UnseenChanges,
			"the earlier tree has no %s, so provider upgrades cannot be seen", config.LockFile).WithFix("commit the lock file"))
	}
	for node := range t.Graph.Nodes() {
		if reason := c.reasonFor(node); reason.Cause != "" {
			difference.Reasons[node.Block] = reason
			difference.Changed = append(difference.Changed, node.Block)
		}
	}
	difference.Computed = slices.Compact(c.computed)
	return difference, nil
}

func unbounded(t *config.Tree, reason string) Difference {
	difference := Difference{Unbounded: reason, Reasons: map[target.Block]Reason{}}
	for node := range t.Graph.Nodes() {
		difference.Reasons[node.Block] = Reason{Unbounded, reason}
		difference.Changed = append(difference.Changed, node.Block)
	}
	return difference
}

func (m *meaning) stateSettings() summary.Digest {
	d := summary.EmptyDigest
	for _, settings := range m.Root.Module.Settings {
		for _, p := range settings.Parts {
			if config.IsBackendBlock(p.Name) || p.Name == "encryption" {
				d = d.Mix(p.Digest)
			}
		}
	}
	return d
}

type comparison struct {
	older, newer  *meaning
	providers     map[string]bool // those of which init may select another version
	reads         eval.Memo[summary.Read, Reason]
	skipsComputed bool
	skipsFiles    bool
	computed      []target.Block
}
