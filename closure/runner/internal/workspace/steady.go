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
	overlay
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
	return w.overlay.Open(name)
}

func (w watchedFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	_, _ = w.Stat(name) // likewise
	return w.overlay.ReadDir(name)
}

func (w watchedFiles) Stat(name string) (fs.FileInfo, error) {
	info, err := w.overlay.Stat(name)
	w.seen.LoadOrStore(name, info)
	return info, err
}

// hasChanged reports whether a file is not as it was when the run began.
func (w watchedFiles) hasChanged(name string) bool {
	now, err := w.overlay.Stat(name)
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
	isSteady, isSound := true, true
	for key := range s.files.seen.Range {
		name, _ := key.(string)
		_, isCopied := s.files.instead[name] // the engine is given the run's own copy
		// Our own files and the engine's come and go in the root module's directory.
		if name != s.dir && !isCopied && s.files.hasChanged(name) {
			isSteady = false
			isSound = isSound && !syntax.IsSourceFile(name) && !strings.Contains(path.Base(name), ".tfvars") && path.Base(name) != config.LockFile
		}
	}
	if !isSound {
		return false, nil
	}
	own := map[string]bool{s.dir: true}
	for _, name := range written {
		for at := config.NewDirectory(s.files, s.dir).Resolve(filepath.ToSlash(name)); at != "." && !own[at]; at = path.Dir(at) {
			own[at] = true
		}
	}
	return isSteady, steadyFiles{s.files, own}
}

type steadyFiles struct {
	watched watchedFiles
	own     map[string]bool
}

func (s steadyFiles) Open(name string) (fs.File, error) {
	if !s.own[name] && s.watched.hasChanged(name) {
		return nil, instances.ErrUnsteady
	}
	return s.watched.overlay.Open(name)
}

func (s steadyFiles) Stat(name string) (fs.FileInfo, error) {
	if !s.own[name] && s.watched.hasChanged(name) {
		return nil, instances.ErrUnsteady
	}
	return s.watched.overlay.Stat(name)
}
