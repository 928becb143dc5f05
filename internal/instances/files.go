package instances

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/eval"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
)

// A provider may open a file that an argument names. With
//
//	source_dir = "${path.module}/function"
//
// the argument stays the same when the function's code is edited, so its digest takes in all that lies there.

// namedFiles hashes the files that strings may name.
type namedFiles struct {
	inputs eval.Inputs
	inRoot map[string]bool // the names in the root module's directory
	hashed eval.Memo[string, hashedFiles]
}

// hashedFiles adds to what git keeps of some files what else an archive of them depends on.
type hashedFiles struct {
	eval.NamedFile
	modes eval.Sum
	// isPlain says that the sums leave nothing out: no working data, no link to a directory, and nothing that cannot be read.
	isPlain bool
}

// named implements eval.Inputs.Named.
func (n *namedFiles) named(text string, rooted bool) eval.NamedFile {
	if !rooted {
		if summary.MayBePath(text) && n.mayExist(text) || n.isAbsoluteFile(text) {
			return n.at(text).NamedFile
		}
		return eval.NamedFile{}
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=,;:()<>|&@", r) }
	var all eval.NamedFile
	for _, word := range slices.Compact(append(strings.FieldsFunc(text, isSeparator), text)) {
		if wildcard := strings.IndexAny(word, "*?[{"); wildcard >= 0 {
			word = word[:strings.LastIndexByte(word[:wildcard], '/')+1]
		}
		if isSystemPath := path.IsAbs(word) && !n.isNearRoot(word); word == "" || isSystemPath || !n.mayExist(word) {
			continue
		}
		if found := n.at(word).NamedFile; found != (eval.NamedFile{}) {
			all = eval.NamedFile{Path: cmp.Or(all.Path, found.Path), Sum: hash{}.sums(all.Sum, found.Sum).done(), Doubt: cmp.Or(all.Doubt, found.Doubt)}
		}
	}
	return all
}

// isNearRoot tells a path that abspath has made from the /usr or /tmp in the same script.
func (n *namedFiles) isNearRoot(absolute string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(n.inputs.AbsoluteDir, "/"), "/")
	return strings.HasPrefix(absolute, "/"+top+"/")
}

// isAbsoluteFile leaves out directories, since such a string is nearly always a path in a URL or on another machine.
func (n *namedFiles) isAbsoluteFile(text string) bool {
	if !path.IsAbs(text) || !summary.MayBePath(text[1:]) || strings.HasPrefix(text, "/proc/") || strings.HasPrefix(text, "/sys/") {
		return false
	}
	located, reachable := n.inputs.Locate(text)
	if !reachable {
		return false
	}
	info, err := fs.Stat(n.inputs.FS, located)
	return err == nil && info.Mode().IsRegular()
}

// mayExist spares most strings a look at the disk.
func (n *namedFiles) mayExist(name string) bool {
	if n.inRoot == nil {
		n.inRoot = map[string]bool{"": true, ".": true, "..": true}
		entries, _ := fs.ReadDir(n.inputs.FS, n.inputs.Dir) // a missing directory has none
		for _, entry := range entries {
			n.inRoot[entry.Name()] = true
		}
	}
	first, _, _ := strings.Cut(name, "/")
	return n.inRoot[first]
}

func (n *namedFiles) at(name string) hashedFiles {
	name = path.Clean(name)
	return n.hashed.Get(name, func() hashedFiles { return n.hash(name) })
}

// The limits on one directory. Links that form a loop reach the second.
const maxFiles, maxLevels = 20_000, 40

// hash follows links, and keeps of each mode what git does. A directory without files is none, as in git.
func (n *namedFiles) hash(name string) hashedFiles {
	top, reachable := n.inputs.Locate(name)
	if !reachable {
		return hashedFiles{}
	}
	var all, modes hash
	files, isPlain, links := 0, true, map[string]bool{}
	for pending := []string{"."}; len(pending) > 0; pending = pending[1:] {
		at := path.Join(top, pending[0])
		info, err := fs.Stat(n.inputs.FS, at)
		switch {
		case errors.Is(err, ErrUnsteady), files == maxFiles, strings.Count(pending[0], "/") == maxLevels:
			return hashedFiles{NamedFile: eval.NamedFile{Doubt: name + ", which is too large to compare, or is being changed"}}
		case err != nil:
			isPlain = false
		case info.IsDir():
			entries, err := fs.ReadDir(n.inputs.FS, at)
			if errors.Is(err, ErrUnsteady) {
				return hashedFiles{NamedFile: eval.NamedFile{Doubt: name + ", which is being changed"}}
			}
			isPlain = isPlain && err == nil && !links[pending[0]]
			for _, entry := range entries {
				if syntax.IsWorkingData(entry.Name()) {
					isPlain = false
					continue
				}
				below := path.Join(pending[0], entry.Name())
				if pending = append(pending, below); entry.Type()&fs.ModeSymlink != 0 {
					links[below] = true
				}
			}
		case info.Mode().IsRegular():
			files++
			all = all.texts(pending[0], (info.Mode() & 0o100).String()).sums(contentOf(n.inputs.FS, at))
			modes = modes.texts(info.Mode().String(), strconv.FormatBool(links[pending[0]]))
		default:
			isPlain = false
		}
	}
	if files == 0 {
		return hashedFiles{}
	}
	return hashedFiles{eval.NamedFile{Path: name, Sum: all.done()}, modes.done(), isPlain}
}

// ErrUnsteady is what a file system gives for a file that has changed during the run.
var ErrUnsteady = errors.New("the file has changed during the run")

// contentOf takes a file that cannot be read as empty, since a provider cannot read it either.
func contentOf(fsys fs.FS, name string) eval.Sum {
	sum, _ := config.HashFile(fsys, name)
	return sum
}
