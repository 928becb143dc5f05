package compare

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// treeDigest hashes a file or a directory. It gives up on one that is outside
// the tree or too large to compare, which then counts as changed.
func (m *meaning) treeDigest(read summary.Read) (summary.Digest, bool) {
	top := m.Source.Resolve(read.Path)
	switch {
	case read.Kind == summary.ReadsUnknown:
		top = m.top
	case m.isOutside(read):
		return 0, false
	case !fs.ValidPath(top) || strings.HasPrefix(read.Path, "~"):
		return 0, true // a string that only looks like a path
	}
	files, complete := m.listing(top, read.Kind)
	d := summary.EmptyDigest
	for _, name := range slices.Sorted(maps.Keys(files)) {
		d = d.Add(name).Mix(files[name])
	}
	return d, complete
}

// isOutside reports whether a known path leads out of the tree.
func (m *meaning) isOutside(read summary.Read) bool {
	leaves := !fs.ValidPath(m.Source.Resolve(read.Path)) || strings.HasPrefix(read.Path, "~")
	if read.Kind == summary.NamesPath && leaves {
		return strings.HasPrefix(read.Path, "../")
	}
	return read.Kind != summary.ReadsUnknown && (leaves || path.IsAbs(read.Path))
}

// listing hashes the files at or below top, each with the part of its mode that
// version control keeps. What cannot be read counts as absent.
func (m *meaning) listing(top string, kind summary.ReadKind) (files map[string]summary.Digest, complete bool) {
	const maxFiles = 20_000
	files = map[string]summary.Digest{}
	_ = fs.WalkDir(m.Source.FS, top, func(at string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case at != top && syntax.IsWorkingData(entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir(), at != top && kind != summary.ReadsListing && m.isComparedByMeaning(at):
		case len(files) == maxFiles:
			return fs.SkipAll
		default:
			d := m.fileDigest(at)
			if info, err := fs.Stat(m.Source.FS, at); err == nil && info.Mode()&0o100 != 0 {
				d = d.Add("executable")
			}
			files[strings.TrimPrefix(at+"/", top+"/")] = d
		}
		return nil
	})
	return files, len(files) < maxFiles
}

func (m *meaning) isComparedByMeaning(name string) bool {
	return syntax.IsSourceFile(name) || path.Base(name) == config.LockFile || m.varFiles[name]
}

// reads returns what a block reads, with paths that start at the root module.
func (m *meaning) reads(b target.Block) (reads []summary.Read) {
	m.parts(b, func(in *config.Call, p *summary.Part) {
		for _, r := range p.Reads {
			if r.InModule && !in.Local {
				continue // a downloaded module's files change with its version
			}
			reads = append(reads, summary.Read{Kind: r.Kind, Path: in.PathOf(r)})
			if r.Kind == summary.ReadsTemplate && m.templateReadsFiles(in.PathOf(r)) {
				reads = append(reads, summary.Read{Kind: summary.ReadsUnknown})
			}
		}
	})
	return reads
}

func (m *meaning) templateReadsFiles(name string) bool {
	src, err := m.Source.Read(name)
	if err != nil {
		return false
	}
	expr, err := hclsafe.ParseTemplate(src, name, hcl.InitialPos)
	if err != nil {
		return errors.Is(err, diag.InputTooLarge) // the engine may still render it
	}
	return slices.ContainsFunc(summary.OfExpression("", expr).Reads, func(r summary.Read) bool { return r.Kind != summary.NamesPath })
}

// fileDigest is zero for what cannot be read. It leaves devices and pipes alone, since reading one may never end.
func (m *meaning) fileDigest(name string) summary.Digest {
	return m.files.Get(name, func() summary.Digest {
		if info, err := fs.Stat(m.Source.FS, name); err != nil || !info.Mode().IsRegular() {
			return 0
		}
		sum, err := config.HashFile(m.Source.FS, name)
		if err != nil {
			return 0
		}
		return summary.Digest(binary.LittleEndian.Uint64(sum[:]))
	})
}
