package relay

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/host/engine"
)

const ownProgram = "/proc/self/exe"

// Host is the relay of an apply. It runs in a second process of this program, so that it outlives a kill of the first.
type Host struct {
	cmd      *exec.Cmd
	orders   *os.File
	reports  *os.File
	decoder  *gob.Decoder
	reattach string
}

// report is what a host says, once when it has started and once when it has ended.
type report struct {
	Reattach string
	Fault    string
	Crashes  []Crash
}

var provisionerBlock = regexp.MustCompile(`\bprovisioner\b`)

// HasProvisioners reports whether an apply of a configuration may run a provisioner, which inherits the engine's environment.
func HasProvisioners(files map[string][]byte) bool {
	for _, text := range files {
		if provisionerBlock.Match(text) {
			return true
		}
	}
	return false
}

// CheckApply returns what rules out the relay for an apply, as far as that is known before anything is started.
func CheckApply(options Options) error {
	if _, err := checkUsable(options); err != nil {
		return err
	}
	if HasProvisioners(options.Files) {
		return errors.New("a provisioner would inherit " + reattachVariable)
	}
	if !isInOwnProgram() {
		return errors.New("the library is loaded into another program")
	}
	return nil
}

// isInOwnProgram reports whether running this process's program again leads to the init of this package.
func isInOwnProgram() bool {
	build, known := debug.ReadBuildInfo()
	if !known || !slices.ContainsFunc(build.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && (s.Value == "exe" || s.Value == "pie")
	}) {
		return false
	}
	// A plugin sees the build of the program that has loaded it.
	program, err := os.Readlink(ownProgram)
	mappings, _ := os.ReadFile("/proc/self/maps") // nothing is found then
	code := reflect.ValueOf(serveApply).Pointer()
	for line := range strings.Lines(string(mappings)) {
		var from, to uintptr
		if _, scanErr := fmt.Sscanf(line, "%x-%x", &from, &to); scanErr == nil && from <= code && code < to {
			return err == nil && strings.HasSuffix(line, " "+program+"\n")
		}
	}
	return false
}

// StartHost is [Start] for an apply.
func StartHost(ctx context.Context, options Options) (*Host, error) {
	if err := CheckApply(options); err != nil {
		return nil, err
	}
	h, err := launchHost()
	if err != nil {
		return nil, fmt.Errorf("cannot start the relay's process: %w", err)
	}
	keepAlive := context.AfterFunc(ctx, func() { _ = h.cmd.Process.Kill() })
	_ = gob.NewEncoder(h.orders).Encode(options) // if it has ended, its report is missing
	started, err := h.hear()
	if !keepAlive() {
		err = ctx.Err()
	}
	if err != nil {
		_ = h.orders.Close()
		h.collect()
		return nil, err
	}
	h.reattach = started.Reattach
	return h, nil
}

func launchHost() (*Host, error) {
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		_ = orders.Close()
		return nil, err
	}
	defer theirReports.Close()
	// Other packages may use the standard streams as they are initialised.
	cmd := &exec.Cmd{Path: ownProgram, Args: []string{hostName}, ExtraFiles: []*os.File{theirOrders, theirReports}, SysProcAttr: engine.OwnGroup()}
	if err := cmd.Start(); err != nil {
		_, _ = orders.Close(), reports.Close()
		return nil, err
	}
	return &Host{cmd: cmd, orders: orders, reports: reports, decoder: gob.NewDecoder(reports)}, nil
}

func (h *Host) hear() (report, error) {
	var said report
	if h.decoder.Decode(&said) != nil {
		return said, errors.New("the relay's process has ended")
	}
	if said.Fault != "" {
		return said, errors.New(said.Fault)
	}
	return said, nil
}

func (h *Host) collect() {
	_ = h.cmd.Wait() // it has reported
	_ = h.reports.Close()
}

// Env returns the entry that the engine needs in its environment.
func (h *Host) Env() string { return h.reattach }

// Close ends the host of an engine that has ended, with a failure or with nil. It returns what [Relay.Crashes] and [Relay.Check] would.
func (h *Host) Close(failure error) (crashes []Crash, fault error) {
	_ = h.orders.Close()
	ended, fault := h.hear()
	h.collect()
	return ended.Crashes, blame(fault, failure)
}
