package scratch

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
