package planner

import (
	"bytes"
	"path"
	"path/filepath"
	"regexp"

	"github.com/tfclosure/tfclosure/diag"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
)

// traces finds the signs in a plan's JSON that the sandbox has shown, where only
// evaluation could tell: a computed path, a template, or a provider's own doing.
func (s *sandbox) traces(planJSON []byte) diag.List {
	t := tracer{in: jsonscan.New(planJSON), sandboxName: []byte(filepath.Base(s.dir.Path()) + "/" + configslice.MirrorDir)}
	hasSandboxPath := bytes.Contains(planJSON, t.sandboxName)
	if !hasSandboxPath && !s.hasData {
		return nil
	}
	for key := range t.in.Object() {
		switch string(key) {
		case "resource_changes":
			for range t.in.Array() {
				t.resourceChange()
			}
		case "output_changes":
			for name := range t.in.Object() {
				t.change("output." + string(name))
			}
		case "prior_state":
			t.within("values", func() { t.within("root_module", t.module) })
		}
	}
	return t.found
}

type tracer struct {
	in          *jsonscan.Scanner
	sandboxName []byte
	found       diag.List
}

func (t *tracer) within(name string, read func()) {
	for key := range t.in.Object() {
		if string(key) == name {
			read()
		}
	}
}

func (t *tracer) resourceChange() {
	var address string
	for key := range t.in.Object() {
		switch string(key) {
		case "address":
			address = t.in.Text()
		case "change":
			t.change(address)
		}
	}
}

func (t *tracer) change(subject string) {
	if bytes.Contains(t.in.Skip(), t.sandboxName) {
		t.found = append(t.found, diag.Errorf(diag.Unproven, "%s would get the path of the temporary directory in which the slice is planned", subject).
			WithDetail("That comes from abspath inside a template, or from a provider or a program that reports its working directory.").
			WithFix("call abspath outside the template, and pass the value in").WithFix("use the engine's own plan and apply"))
	}
}

func (t *tracer) module() {
	for key := range t.in.Object() {
		switch string(key) {
		case "resources":
			for range t.in.Array() {
				t.priorResource()
			}
		case "child_modules":
			for range t.in.Array() {
				t.module()
			}
		}
	}
}

// priorResource relies on the engines, which write the address and the mode before the values.
func (t *tracer) priorResource() {
	var address, mode string
	for key := range t.in.Object() {
		switch string(key) {
		case "address":
			address = t.in.Text()
		case "mode":
			mode = t.in.Text()
		case "values":
			if mode == "data" {
				t.dataValues(address)
			}
		}
	}
}

var pathArgument = regexp.MustCompile(`(^|_)(file|filename|dir|directory|path|source)$`)

func (t *tracer) dataValues(address string) {
	for key := range t.in.Object() {
		argument := string(key)
		if t.in.Peek() != '"' || argument == "working_dir" || !pathArgument.MatchString(argument) {
			continue
		}
		name := t.in.Text()
		if name != "" && configslice.ShowsSlice(path.Clean(name)) {
			t.found = append(t.found, configslice.ReadsRoot(address, argument))
		}
	}
}
