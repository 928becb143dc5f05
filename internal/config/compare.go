package config

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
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
func (t *Tree) Since(before fs.FS, dir string) (Difference, error) {
	newer, err := t.meaning()
	if err != nil {
		return Difference{}, err
	}
	l := loader{Tree: &Tree{source: directory{before, path.Clean(dir)}, options: t.options}, installed: t.source, lenient: true}
	var older *meaning
	if _, err = l.load(); err == nil {
		older, err = l.meaning()
	}
	if err != nil {
		return t.unbounded("the earlier configuration cannot be read: " + diag.From(err)[0].Error()), nil
	}
	if older.stateSettings() != newer.stateSettings() && len(older.root.module.files) > 0 {
		return t.unbounded("the backend has changed, so the state may be another one"), nil
	}

	older.top, newer.top = ".", t.source.resolve(strings.Repeat("../", len(strings.Split(path.Join("top", dir), "/"))-1))
	var difference Difference
	if len(newer.locked) > 0 && !older.source.exists(LockFile) {
		older.locked = newer.locked
		difference.Notes = append(difference.Notes, diag.Warningf(diag.UnseenChanges,
			"the earlier tree has no %s, so provider upgrades cannot be seen", LockFile).WithFix("commit the lock file"))
	}
	c := comparison{older: older, newer: newer, differs: map[read]bool{}}
	for node := range t.Graph.Nodes() {
		if was, existed := older.Graph.Node(node.Block); !existed || older.of(was) != newer.of(node) || c.readsChangedFiles(node.Block) {
			difference.Changed = append(difference.Changed, node.Block)
		}
	}
	return difference, nil
}

func (t *Tree) unbounded(reason string) Difference {
	difference := Difference{Unbounded: reason}
	for node := range t.Graph.Nodes() {
		difference.Changed = append(difference.Changed, node.Block)
	}
	return difference
}

func (t *Tree) stateSettings() digest {
	d := emptyDigest
	for _, settings := range t.root.module.settings {
		for _, p := range settings.parts {
			if slices.Contains(backendBlocks, p.name) {
				d = d.mix(p.digest)
			}
		}
	}
	return d
}

type comparison struct {
	older, newer *meaning
	differs      map[read]bool
}

func (c *comparison) readsChangedFiles(b target.Block) (changed bool) {
	c.newer.reads(b, func(kind readKind, name string) {
		key := read{kind: kind, path: name}
		if _, known := c.differs[key]; !known {
			before, okBefore := c.older.treeDigest(kind, name)
			after, okAfter := c.newer.treeDigest(kind, name)
			c.differs[key] = before != after || !okBefore || !okAfter
		}
		changed = changed || c.differs[key]
	})
	return changed
}

// treeDigest hashes a file or a directory. It gives up on one that is outside
// the tree or too large to compare, which then counts as changed.
func (m *meaning) treeDigest(kind readKind, name string) (digest, bool) {
	const maxFiles = 20_000
	top := m.source.resolve(name)
	if kind == readsUnknown {
		top = m.top
	} else if kind == namesPath && (!fs.ValidPath(top) || strings.HasPrefix(name, "~")) && !strings.HasPrefix(name, "../") {
		return 0, true // a string that only looks like a path
	} else if kind == readsClock || path.IsAbs(name) || strings.HasPrefix(name, "~") || !fs.ValidPath(top) {
		return 0, false
	}
	d, files := emptyDigest, 0
	_ = fs.WalkDir(m.source.fsys, top, func(at string, entry fs.DirEntry, err error) error { // what cannot be read counts as absent
		switch {
		case err != nil:
		case at != top && isWorkingData(entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir(), at != top && kind != readsListing && m.isComparedByMeaning(at):
		case files == maxFiles:
			return fs.SkipAll
		default:
			files++
			d = d.add(strings.TrimPrefix(at+"/", top+"/")).mix(m.fileDigest(at))
		}
		return nil
	})
	return d, files < maxFiles
}

func isWorkingData(name string) bool {
	return name == ".git" || name == ".terraform" || name == ".tfclosure" || strings.Contains(name, ".tfstate")
}

func (m *meaning) isComparedByMeaning(name string) bool {
	return IsSourceFile(name) || path.Base(name) == LockFile || m.varFiles[name]
}
