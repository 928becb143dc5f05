package relay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// checkSameConfinement fails if a wrapper has given the engine another view of the system, or other
// rights in it. Its own providers would share those, and ours would read, reach and write other things.
func checkSameConfinement(engine int) error {
	ours, theirs := "/proc/self", "/proc/"+strconv.Itoa(engine)
	for _, kind := range []string{"user", "mnt", "net", "pid", "ipc", "uts", "cgroup", "time"} {
		// A kind that the kernel lacks is missing for both.
		our, _ := os.Readlink(filepath.Join(ours, "ns", kind))
		their, _ := os.Readlink(filepath.Join(theirs, "ns", kind))
		if our != their {
			return fmt.Errorf("the engine runs in another %s namespace", kind)
		}
	}
	ourRoot, ourErr := os.Stat(filepath.Join(ours, "root"))
	theirRoot, theirErr := os.Stat(filepath.Join(theirs, "root"))
	if ourErr != nil || theirErr != nil || !os.SameFile(ourRoot, theirRoot) {
		return errors.New("the engine runs under another root directory")
	}
	if !slices.Equal(rightsOf(ours), rightsOf(theirs)) {
		return errors.New("the engine runs with other groups, rights or restrictions, or another umask")
	}
	return nil
}

func rightsOf(process string) []string {
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(process, name)) // what the kernel lacks is missing for both
		return string(text)
	}
	rights := []string{read("cgroup"), read("attr/current")}
	for line := range strings.Lines(read("status")) {
		name, _, _ := strings.Cut(line, ":")
		if slices.Contains([]string{"Umask", "Uid", "Gid", "Groups", "CapEff", "CapBnd", "NoNewPrivs", "Seccomp", "Seccomp_filters"}, name) {
			rights = append(rights, line)
		}
	}
	return rights
}
