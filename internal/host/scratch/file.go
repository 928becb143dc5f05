package scratch

import (
	"fmt"
	"os"
)

// File returns a path at which a child can write a file, and another read it.
// If it is to stay off the disk, it is kept in memory where the system can do that.
func File(name string, offDisk bool) (path string, remove func(), err error) {
	if offDisk && hasMemoryFiles {
		return inMemory(name)
	}
	dir, err := New()
	if err != nil {
		return "", nil, err
	}
	return dir.Path(name), dir.Remove, nil
}

func inMemory(name string) (path string, remove func(), err error) {
	file, err := InMemory(name)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()), func() { _ = file.Close() }, nil
}

// Write makes a file in the directory. If it is to stay off the disk, its name is only a link, where the system can do that.
func (d *Dir) Write(name string, content []byte, offDisk bool) error {
	if offDisk && hasMemoryFiles {
		path, free, err := inMemory(name)
		if err != nil {
			return err
		}
		d.inMemory = append(d.inMemory, free)
		if err := os.Symlink(path, d.Path(name)); err != nil {
			return err
		}
	}
	return os.WriteFile(d.Path(name), content, 0o600)
}
