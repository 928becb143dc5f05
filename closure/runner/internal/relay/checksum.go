package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfclosure/tfclosure/internal/host/timing"
)

// checksum returns the h1 checksum of a package. It reads the files only if they may have changed since it last did.
func checksum(ctx context.Context, dir string, c cache) (string, error) {
	before, err := stampPackage(dir)
	if err != nil {
		return "", err
	}
	key := cacheKey("checksum", before.marks...)
	if sum, found := c.get(key); found && before.conclusive {
		return string(sum), nil
	}

	defer timing.Measure(ctx, "provider checksum")()
	sum, err := dirhash.Hash1(before.names, func(name string) (io.ReadCloser, error) {
		file, err := os.Open(filepath.Join(dir, name))
		return interruptible{ctx, file}, err
	})
	if err != nil {
		return "", err
	}
	after, err := stampPackage(dir)
	if err != nil {
		return "", err
	}
	if !slices.Equal(before.marks, after.marks) {
		return "", errors.New("its files are changing")
	}
	if before.conclusive {
		c.put(key, []byte(sum))
	}
	return sum, nil
}

// stamp is what the file system says about a package's files.
type stamp struct {
	names []string
	marks []string
	// conclusive means that any later change to the files will change the marks.
	conclusive bool
}

func stampPackage(dir string) (stamp, error) {
	now := time.Now()
	names, err := dirhash.DirFiles(dir, "")
	if err != nil {
		return stamp{}, err
	}
	s := stamp{names: names, conclusive: true}
	for _, name := range names {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil {
			return stamp{}, err
		}
		if !info.Mode().IsRegular() {
			return stamp{}, fmt.Errorf("%s is not a regular file", path)
		}
		mark, conclusive := markFile(path, info, now)
		s.marks = append(s.marks, name, mark)
		s.conclusive = s.conclusive && conclusive
	}
	return s, nil
}

// interruptible stops reading when its context ends.
type interruptible struct {
	ctx context.Context
	io.ReadCloser
}

func (i interruptible) Read(buffer []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.ReadCloser.Read(buffer)
}
