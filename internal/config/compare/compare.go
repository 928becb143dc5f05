// Package compare compares and fingerprints configurations by meaning.
package compare

import (
	"io/fs"
	"path"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Difference is what has changed between two configurations.
type Difference struct {
	Changed   []target.Block // of the newer tree
	Unbounded string         // why the change cannot be bounded, if so
	Notes     diag.List
}

// Since compares t with the same root module, which is in dir, in an older
// tree. Downloaded modules are not part of that tree, so t's are used for both.
func Since(t *config.Tree, before fs.FS, dir string) (Difference, error) {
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
		return unbounded(t, "the backend has changed, so the state may be another one"), nil
	}

	older.top, newer.top = ".", t.Source.Resolve(strings.Repeat("../", len(strings.Split(path.Join("top", dir), "/"))-1))
	var difference Difference
	if len(newer.locked) > 0 && !older.Source.Exists(config.LockFile) {
		older.locked = newer.locked
		difference.Notes = append(difference.Notes, diag.Warningf(diag.UnseenChanges,
			"the earlier tree has no %s, so provider upgrades cannot be seen", config.LockFile).WithFix("commit the lock file"))
	}
	c := comparison{older: older, newer: newer, differs: map[summary.Read]bool{}}
	for node := range t.Graph.Nodes() {
		if was, existed := older.Graph.Node(node.Block); !existed || older.of(was) != newer.of(node) || c.readsChangedFiles(node.Block) {
			difference.Changed = append(difference.Changed, node.Block)
		}
	}
	return difference, nil
}

func unbounded(t *config.Tree, reason string) Difference {
	difference := Difference{Unbounded: reason}
	for node := range t.Graph.Nodes() {
		difference.Changed = append(difference.Changed, node.Block)
	}
	return difference
}

func (m *meaning) stateSettings() summary.Digest {
	d := summary.EmptyDigest
	for _, settings := range m.Root.Module.Settings {
		for _, p := range settings.Parts {
			if config.IsBackendBlock(p.Name) {
				d = d.Mix(p.Digest)
			}
		}
	}
	return d
}

type comparison struct {
	older, newer *meaning
	differs      map[summary.Read]bool
}

func (c *comparison) readsChangedFiles(b target.Block) (changed bool) {
	c.newer.reads(b, func(kind summary.ReadKind, name string) {
		key := summary.Read{Kind: kind, Path: name}
		if _, known := c.differs[key]; !known {
			before, okBefore := c.older.treeDigest(kind, name)
			after, okAfter := c.newer.treeDigest(kind, name)
			c.differs[key] = before != after || !okBefore || !okAfter
		}
		changed = changed || c.differs[key]
	})
	return changed
}
