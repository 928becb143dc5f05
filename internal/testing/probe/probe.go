// Package probe gives tests a small provider of protocol 6 that tells what happens to it.
// Its source, under testdata, says what it can do. It is a module of its own, so that its SDK stays out of ours.
package probe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfclosure/tfclosure/internal/testing/checkout"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// Address is the provider's full address.
const Address = "example.com/test/probe"

// Required declares the provider in a module.
const Required = `
terraform {
  required_providers {
    probe = { source = "` + Address + `" }
  }
}
`

var build = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "probe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "probe")
	cmd := exec.Command("go", "build", "-o", program, ".")
	cmd.Dir = checkout.Path("internal/testing/probe/testdata/provider")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
})

// Probe is the provider, installed in one workspace.
type Probe struct {
	t testing.TB
	// Program is its file.
	Program string
	// Home holds its journal, and the user's cache.
	Home string
}

// Install does what init would for a workspace that has no other provider and no module.
func Install(w *enginetest.Workspace) *Probe {
	w.T.Helper()
	program, err := build()
	require.NoError(w.T, err)
	dir := w.Path(".terraform/providers/" + Address + "/1.0.0/" + runtime.GOOS + "_" + runtime.GOARCH)
	p := &Probe{t: w.T, Program: filepath.Join(dir, "terraform-provider-probe_v1.0.0"), Home: w.T.TempDir()}
	require.NoError(w.T, os.MkdirAll(dir, 0o755))
	// A file that this process held open for writing during another test's fork could not be run.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, p.Program)
	write.Stdin = strings.NewReader(string(program))
	require.NoError(w.T, write.Run())
	p.Lock(w)
	return p
}

// Lock writes a lock file that allows the provider's files as they are now.
func (p *Probe) Lock(w *enginetest.Workspace) {
	sum, err := dirhash.HashDir(filepath.Dir(p.Program), "", dirhash.Hash1)
	require.NoError(p.t, err)
	w.Write(enginetest.Files{".terraform.lock.hcl": fmt.Sprintf("provider %q {\n  version = \"1.0.0\"\n  hashes = [%q]\n}\n", Address, sum)})
}

// Env makes the provider keep its journal, and gives the test a user's cache of its own.
func (p *Probe) Env() []string {
	return []string{"PROBE_HOME=" + p.Home, "XDG_CACHE_HOME=" + p.Home}
}

// Processes returns the process that wrote each entry of the journal for an event.
func (p *Probe) Processes(event string) []int {
	journal, _ := os.ReadFile(filepath.Join(p.Home, "journal")) // absent until it first runs
	var processes []int
	for line := range strings.Lines(string(journal)) {
		number, happened, _ := strings.Cut(strings.TrimSpace(line), " ")
		if pid, err := strconv.Atoi(number); err == nil && happened == event {
			processes = append(processes, pid)
		}
	}
	return processes
}

// Count returns how often the journal has an event.
func (p *Probe) Count(event string) int { return len(p.Processes(event)) }

// Running reports whether a process exists and has not ended. It works on Linux.
func Running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
