package snapshot

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/pattern"
)

// Diff compares two versions of a repository. It reads only what it is asked about, and that once.
type Diff struct {
	Before, After *FS
	changed       Memo[[]string]
	touched       Memo[string]
}

// Changed returns the files at or below name that differ, or that only one version has. A submodule that
// is not checked out stands for all its files. The caller must not change the result.
func (d *Diff) Changed(name string) []string {
	if dir := cmp.Or(d.After.submoduleOf(name), d.Before.submoduleOf(name)); d.Before.absent[dir] != d.After.absent[dir] {
		return []string{dir}
	}
	if !d.Before.Has(name) && !d.After.Has(name) {
		return nil
	}
	return d.changed.Get(name, func() []string {
		before, after := describe(d.Before, name), describe(d.After, name)
		var changed []string
		if before.file != after.file || before.unreadable || after.unreadable {
			changed = append(changed, name)
		}
		children := slices.Concat(before.children, after.children)
		slices.Sort(children)
		for _, child := range slices.Compact(children) {
			changed = append(changed, d.Changed(child)...)
		}
		return changed
	})
}

type description struct {
	file       fingerprint // zero for a directory, and for nothing
	children   []string
	unreadable bool
}

type fingerprint struct {
	content    [sha256.Size]byte
	executable bool
}

func describe(files *FS, name string) description {
	info, err := files.Stat(name)
	switch {
	case err != nil:
		return description{unreadable: files.Has(name) && !errors.Is(err, fs.ErrNotExist)}
	case info.IsDir():
		return describeDirectory(files, name)
	case !info.Mode().IsRegular(): // reading a pipe may never end
		return description{}
	}
	content, err := config.HashFile(files, name)
	return description{file: fingerprint{content, info.Mode()&0o100 != 0}, unreadable: err != nil}
}

func describeDirectory(files *FS, name string) description {
	entries, err := files.ReadDir(name)
	found := description{unreadable: err != nil}
	for _, entry := range entries {
		child := path.Join(name, entry.Name())
		if entry.Type()&fs.ModeSymlink == 0 || !leadsBack(files, child) {
			found.children = append(found.children, child)
		}
	}
	return found
}

// leadsBack reports whether following a link would visit a directory without end.
func leadsBack(files *FS, link string) bool {
	destination := files.Real(link)
	if info, err := files.Stat(link); err != nil || !info.IsDir() {
		return false
	}
	if path.Dir(destination) == files.Real(path.Dir(link)) && path.Base(destination) == path.Base(link) {
		return true // where it leads is not known
	}
	return slices.ContainsFunc(Upwards(path.Dir(link)), func(above string) bool { return IsWithin(destination, files.Real(above)) })
}

// Matching returns a changed file that fits a pattern, or "".
func (d *Diff) Matching(p string) string {
	for _, name := range d.Changed(KnownPart(p)) {
		isSubmodule := d.After.IsAbsent(name) || d.Before.IsAbsent(name)
		if pattern.Overlap(p, name) || isSubmodule && pattern.Overlap(p, name+"/"+pattern.Any) {
			return name
		}
	}
	return ""
}

// HasOtherThanConfiguration reports whether a file has changed at or below name that is not configuration.
func (d *Diff) HasOtherThanConfiguration(name string) bool {
	return slices.ContainsFunc(d.Changed(name), func(name string) bool { return !IsConfiguration(name) })
}

// IsConfiguration reports whether an engine or Terragrunt reads a file of that name as configuration.
func IsConfiguration(name string) bool {
	base := path.Base(name)
	isTerragrunts := base == "root.hcl" || strings.HasPrefix(base, "terragrunt.") && strings.HasSuffix(strings.TrimSuffix(base, ".json"), ".hcl")
	return syntax.IsSourceFile(name) || IsVarFile(name) || base == config.LockFile || isTerragrunts
}

// IsVarFile reports whether a name is that of a variable file.
func IsVarFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tfvars")
}
