package compare

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
	"github.com/tfclosure/tfclosure/target"
)

// treeDigest hashes a file or a directory. It gives up on one that is outside
// the tree or too large to compare, which then counts as changed.
func (m *meaning) treeDigest(kind summary.ReadKind, name string) (summary.Digest, bool) {
	const maxFiles = 20_000
	top := m.Source.Resolve(name)
	if kind == summary.ReadsUnknown {
		top = m.top
	} else if kind == summary.NamesPath && (!fs.ValidPath(top) || strings.HasPrefix(name, "~")) && !strings.HasPrefix(name, "../") {
		return 0, true // a string that only looks like a path
	} else if kind == summary.ReadsClock || path.IsAbs(name) || strings.HasPrefix(name, "~") || !fs.ValidPath(top) {
		return 0, false
	}
	d, files := summary.EmptyDigest, 0
	_ = fs.WalkDir(m.Source.FS, top, func(at string, entry fs.DirEntry, err error) error { // what cannot be read counts as absent
		switch {
		case err != nil:
		case at != top && syntax.IsWorkingData(entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir(), at != top && kind != summary.ReadsListing && m.isComparedByMeaning(at):
		case files == maxFiles:
			return fs.SkipAll
		default:
			files++
			d = d.Add(strings.TrimPrefix(at+"/", top+"/")).Mix(m.fileDigest(at))
		}
		return nil
	})
	return d, files < maxFiles
}

func (m *meaning) isComparedByMeaning(name string) bool {
	return syntax.IsSourceFile(name) || path.Base(name) == config.LockFile || m.varFiles[name]
}

func (m *meaning) reads(b target.Block, visit func(kind summary.ReadKind, name string)) {
	m.parts(b, func(in *config.Call, p *summary.Part) {
		for _, r := range p.Reads {
			if r.InModule && !in.Local {
				continue // a downloaded module's files change with its version
			}
			visit(r.Kind, in.PathOf(r))
			if r.Kind == summary.ReadsTemplate && m.templateReadsFiles(in.PathOf(r)) {
				visit(summary.ReadsUnknown, "")
			}
		}
	})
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

func (m *meaning) fileDigest(name string) summary.Digest {
	if d, ok := m.files[name]; ok {
		return d
	}
	var d summary.Digest
	if f, err := openRegular(m.Source.FS, name); err == nil {
		hash := sha256.New()
		_, err = io.Copy(hash, f)
		if errors.Join(err, f.Close()) == nil {
			d = summary.Digest(binary.LittleEndian.Uint64(hash.Sum(nil)))
		}
	}
	m.files[name] = d
	return d
}

// openRegular leaves devices and pipes alone, since reading one may never end.
func openRegular(fsys fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return fsys.Open(name)
}
