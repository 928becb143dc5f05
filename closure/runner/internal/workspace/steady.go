package workspace

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/instances"
)

// A proof must be of the files that the engine has seen. If someone edits tenants.yaml while a plan runs, we
// may have read it before the edit and the engine after. So a run notes the files that it reads, and looks at them again.

// watchedFiles is a file system that notes what is read.
type watchedFiles struct {
	files
	began time.Time
	seen  *sync.Map // by name: the fs.FileInfo at the first look, or nil if there was no such file
}

type files interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadLinkFS
}

func (w watchedFiles) Open(name string) (fs.File, error) {
	_, _ = w.Stat(name) // the error shows below
	return w.files.Open(name)
}

func (w watchedFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	_, _ = w.Stat(name) // likewise
	return w.files.ReadDir(name)
}

func (w watchedFiles) Stat(name string) (fs.FileInfo, error) {
	info, err := w.files.Stat(name)
	w.seen.LoadOrStore(name, info)
	return info, err
}

// hasChanged reports whether a file is not as it was when the run began.
func (w watchedFiles) hasChanged(name string) bool {
	now, err := w.files.Stat(name)
	first, wasSeen := w.seen.Load(name)
	was, _ := first.(fs.FileInfo)
	switch {
	case err != nil && wasSeen:
		return was != nil
	case err != nil: // it may have been deleted
		return name != "." && w.hasChanged(path.Dir(name))
	case wasSeen && (was == nil || !was.ModTime().Equal(now.ModTime())):
		return true
	}
	return now.ModTime().After(w.began) && now.ModTime().Before(time.Now())
}

// Steadiness says whether the files that the run has read are still as they were when it began. If not, it returns a
// file system in which those that have changed cannot be read, but for the written ones, which the plan has made itself.
// That is nil if the configuration is among them.
func (s *Setup) Steadiness(written []string) (isSteady bool, steady fs.FS) {
	fsys, dir := s.Files()
	watched, isSteady, isSound := fsys.(watchedFiles), true, true
	for key := range s.seen.Range {
		name, _ := key.(string)
		// Our own files and the engine's come and go in the root module's directory.
		if name != dir && !s.isCopied(name, dir) && watched.hasChanged(name) {
			isSteady = false
			isSound = isSound && !syntax.IsSourceFile(name) && !strings.Contains(path.Base(name), ".tfvars") && path.Base(name) != config.LockFile
		}
	}
	if !isSound {
		return false, nil
	}
	own := map[string]bool{dir: true}
	for _, name := range written {
		for at := config.NewDirectory(fsys, dir).Resolve(filepath.ToSlash(name)); at != "." && !own[at]; at = path.Dir(at) {
			own[at] = true
		}
	}
	return isSteady, steadyFiles{watched, own}
}

// isCopied reports whether the engine is given the run's own copy of a file.
func (s *Setup) isCopied(name, dir string) bool {
	for i, v := range s.Vars {
		if v.File != "" && path.Join(dir, s.nameInTree(i)) == name {
			return true
		}
	}
	return false
}

type steadyFiles struct {
	watched watchedFiles
	own     map[string]bool
}

func (s steadyFiles) Open(name string) (fs.File, error) {
	if !s.own[name] && s.watched.hasChanged(name) {
		return nil, instances.ErrUnsteady
	}
	return s.watched.files.Open(name)
}

func (s steadyFiles) Stat(name string) (fs.FileInfo, error) {
	if !s.own[name] && s.watched.hasChanged(name) {
		return nil, instances.ErrUnsteady
	}
	return s.watched.files.Stat(name)
}
