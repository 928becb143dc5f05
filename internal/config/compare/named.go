package compare

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// Files returns the differences between the files of the two trees, as the evaluator asks about them.
func (d Difference) Files(newer, older *eval.Inputs) eval.Edits {
	return &namedFiles{Difference: d, newerInputs: newer, olderInputs: older, answers: map[string]string{}}
}

type namedFiles struct {
	Difference
	newerInputs, olderInputs *eval.Inputs
	answers                  map[string]string
	inRoot                   map[string]bool // the names in the root module's directory, in either tree
}

// Named implements eval.Edits.
func (n *namedFiles) Named(text string, rooted bool) string {
	if !rooted {
		if !summary.MayBePath(text) {
			return ""
		}
		return n.at(text)
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=,;:()<>|&@", r) }
	for _, word := range append(strings.FieldsFunc(text, isSeparator), text) {
		if wildcard := strings.IndexAny(word, "*?[{"); wildcard >= 0 {
			word = word[:strings.LastIndexByte(word[:wildcard], '/')+1]
		}
		if differing := n.at(word); differing != "" {
			return differing
		}
	}
	return ""
}

// Any implements eval.Edits.
func (n *namedFiles) Any() string {
	return n.remember("", func() string { return n.firstDifference(n.older.top, n.newer.top, "", true) })
}

func (n *namedFiles) remember(name string, find func() string) string {
	answer, asked := n.answers[name]
	if !asked {
		answer = find()
		n.answers[name] = answer
	}
	return answer
}

// at compares what a path leads to in the two trees.
func (n *namedFiles) at(name string) string {
	if name == "" {
		return ""
	}
	name = path.Clean(name)
	if !n.mayExist(name) {
		return ""
	}
	return n.remember(name, func() string {
		newer, reachable := n.newerInputs.Locate(name)
		if !reachable || n.isInstalled(newer) {
			return ""
		}
		older, reachable := n.olderInputs.Locate(name)
		if reachable {
			// What git ignores beside the configuration is litter. Elsewhere it may be what a build has made.
			return n.firstDifference(older, newer, name, n.holdsConfiguration(newer))
		}
		if _, err := fs.Stat(n.newer.Source.FS, newer); err != nil || path.IsAbs(name) {
			return ""
		}
		return name + ", which is outside the repository"
	})
}

// mayExist spares most strings a look at the disk.
func (n *namedFiles) mayExist(name string) bool {
	if n.inRoot == nil {
		n.inRoot = map[string]bool{"": true, ".": true, "..": true}
		for _, side := range []*meaning{n.older, n.newer} {
			entries, _ := fs.ReadDir(side.Source.FS, side.Source.Resolve(".")) // a missing directory has none
			for _, entry := range entries {
				n.inRoot[entry.Name()] = true
			}
		}
	}
	first, _, _ := strings.Cut(name, "/")
	return n.inRoot[first]
}

// isInstalled reports whether a file belongs to a downloaded module, which changes only with its version.
func (n *namedFiles) isInstalled(name string) bool {
	return isWithin(name, dataDirOf(n.newer)) || syntax.IsWorkingData(path.Base(name))
}

func (n *namedFiles) holdsConfiguration(dir string) bool {
	return slices.ContainsFunc(n.newer.LocalDirs(), func(local string) bool { return isWithin(local, dir) })
}

func (n *namedFiles) firstDifference(older, newer, shownAs string, skipIgnored bool) string {
	before, completeBefore := n.older.listing(older, summary.NamesPath)
	after, completeAfter := n.newer.listing(newer, summary.NamesPath)
	if !completeBefore || !completeAfter {
		return "a directory with too many files to compare"
	}
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range names {
		if before[name] == after[name] || skipIgnored && n.Ignored != nil && n.Ignored(path.Join(older, name)) {
			continue
		}
		return "the changed file " + path.Join(shownAs, name)
	}
	return ""
}

func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func dataDirOf(m *meaning) string { return m.Source.Resolve(cmp.Or(m.Options.DataDir, ".terraform")) }

// EarlierFiles returns the earlier tree's files, with the downloaded modules
// of the newer one and, if asked, with the files that version control ignores there.
func (d Difference) EarlierFiles(withIgnored bool) fs.FS {
	return earlierFiles{d, withIgnored && d.Ignored != nil}
}

type earlierFiles struct {
	Difference
	withIgnored bool
}

func (e earlierFiles) Open(name string) (fs.File, error) {
	if dataDir := dataDirOf(e.older); isWithin(name, dataDir) {
		return e.newer.Source.FS.Open(path.Join(dataDirOf(e.newer), strings.TrimPrefix(name, dataDir)))
	}
	if e.withIgnored && e.Ignored(name) {
		return e.newer.Source.FS.Open(path.Join(e.newer.top, name))
	}
	return e.older.Source.FS.Open(name)
}
