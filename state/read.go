package state

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/target"
)

const (
	maxBytes  = 4 << 30
	pullState = "get the state with: terraform state pull"
	restore   = "restore it from terraform.tfstate.backup, or from the backend's history"
)

// Read reads a state of up to 4 GiB, as [Parse] does.
func Read(r io.Reader) (*State, error) {
	data, err := textin.ReadChecked(r, maxBytes, refuseStart)
	switch {
	case errors.Is(err, textin.ErrTooLarge):
		return nil, diag.Errorf(diag.InputTooLarge, "cannot read the state: %w", err)
	case errors.Is(err, diag.InvalidState):
		return nil, err
	case err != nil:
		return nil, diag.Errorf(diag.InvalidState, "cannot read the state: %w", err)
	}
	return Parse(data)
}

// refuseStart judges the start of a long stream, which may never end.
func refuseStart(start []byte) error {
	text, err := textin.Decode(start)
	if err == nil && jsonscan.New(text).Peek() != '{' {
		return notJSON(text)
	}
	return nil
}

// Parse reads a state file, or what state pull prints, in UTF-8 or UTF-16.
// The state keeps data, which must not change afterwards. Errors match
// diag.InvalidState, diag.UnsupportedState or diag.EncryptedState.
func Parse(data []byte) (*State, error) {
	data, err := textin.Decode(data)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidState, "cannot decode the state: %w", err)
	}
	s, err := parse(data)
	if err == nil {
		err = s.checkUnique()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func parse(data []byte) (*State, error) {
	s := &State{text: data}
	in := jsonscan.New(data)
	if in.Peek() != '{' {
		return nil, notJSON(data)
	}
	var version uint64
	for key := range in.Object() {
		start := in.Offset()
		switch string(key) {
		case "version":
			version = in.Uint()
		case "serial":
			s.serial = in.Uint()
		case "lineage":
			s.lineage = in.Text()
		case "outputs":
			s.outputs = readMembers(in)
		case "resources":
			if s.fields.get("resources") != nil {
				in.Fail("one list of resources")
			} else {
				s.resources = readResources(in, data)
			}
		default:
			in.Skip()
		}
		s.fields = append(s.fields, member{string(key), data[start:in.Offset()]})
	}
	in.End()
	return s, s.checkFormat(version, in.Err())
}

func notJSON(data []byte) error {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return diag.Errorf(diag.InvalidState, "the state is empty").WithFix(restore)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return diag.Errorf(diag.InvalidState, "this is a saved plan, not a state").WithFix(pullState)
	}
	return diag.Errorf(diag.InvalidState, "the state is not a JSON object").WithFix(pullState)
}

func (s *State) checkFormat(version uint64, syntax error) error {
	switch {
	case s.fields.get("encrypted_data") != nil || s.fields.get("encryption_version") != nil:
		return diag.Errorf(diag.EncryptedState, "the state is encrypted").WithFix("read it through OpenTofu: tofu state pull")
	case version == 0 && s.fields.get("format_version") != nil:
		return diag.Errorf(diag.InvalidState, "this is the output of show -json, not a state file").WithFix(pullState)
	case version > 4:
		return diag.Errorf(diag.UnsupportedState, "the state has format version %d, and only version 4 is known", version).WithFix("upgrade tfclosure")
	case version > 0 && version < 4:
		return diag.Errorf(diag.UnsupportedState, "the state has format version %d, from before Terraform 0.12", version).
			WithFix("upgrade it by running an apply with Terraform 0.12 or 0.13")
	case syntax != nil:
		return diag.Errorf(diag.InvalidState, "the state is corrupt: %w", syntax).WithFix(restore)
	case version == 0:
		return diag.Errorf(diag.InvalidState, "the document has no version, so it is not a state").WithFix(pullState)
	}
	return nil
}

func (s *State) checkUnique() error {
	seen := make(map[target.Address]struct{}, len(s.resources))
	for _, r := range s.resources {
		if _, twice := seen[r.address]; twice {
			return diag.Errorf(diag.InvalidState, "the state is corrupt: it lists %s twice", r.address).WithFix(restore)
		}
		seen[r.address] = struct{}{}
	}
	return nil
}

// readResources has other goroutines read ahead from guessed places. Their work
// is used only if the list really has an element that starts there.
func readResources(in *jsonscan.Scanner, data []byte) (resources []resource) {
	starts := guessStarts(data)
	ahead := make([]func() []resource, len(starts))
	for i, start := range starts {
		limit := append(starts[i+1:], len(data))[0]
		ahead[i] = sync.OnceValue(func() []resource { return readRun(data, start, limit) })
		go ahead[i]()
		defer ahead[i]()
	}
	for range in.Array() {
		if i := slices.Index(starts, in.Offset()); i >= 0 && len(ahead[i]()) > 0 {
			resources = append(resources, ahead[i]()...)
			in.Seek(endOf(data, resources))
		} else {
			resources = append(resources, readResource(in, data))
		}
	}
	return resources
}

// endOf returns the offset after the last resource, whose text is a part of data.
func endOf(data []byte, resources []resource) int {
	last := resources[len(resources)-1].text
	return cap(data) - cap(last) + len(last)
}

func guessStarts(data []byte) (starts []int) {
	const leastShare, window = 1 << 20, 1 << 20
	shares := min(runtime.GOMAXPROCS(0), len(data)/leastShare)
	for i := 1; i < shares; i++ {
		from := i * len(data) / shares
		// As Terraform writes a resource, and as OpenTofu does.
		for _, opening := range []string{"\n    {\n", `]},{"mod`} {
			if at := bytes.Index(data[from:from+window], []byte(opening)); at >= 0 {
				starts = append(starts, from+at+strings.IndexByte(opening, '{'))
				break
			}
		}
	}
	return slices.Clip(starts)
}

// readRun reads the resources that start before limit. It returns none if anything is amiss.
func readRun(data []byte, start, limit int) (resources []resource) {
	in := jsonscan.New(data)
	for in.Seek(start); in.Peek() == '{' && in.Offset() < limit; in.Seek(in.Offset() + 1) {
		if resources = append(resources, readResource(in, data)); in.Peek() != ',' {
			break
		}
	}
	if in.Err() != nil {
		return nil
	}
	return resources
}

// readResource checks the shape of all that is decoded later, which then cannot fail.
func readResource(in *jsonscan.Scanner, data []byte) resource {
	start := in.Offset()
	var module, mode, typ, name []byte
	for key := range in.Object() {
		switch string(key) {
		case "module":
			module = in.Bytes()
		case "mode":
			mode = in.Bytes()
		case "type":
			typ = in.Bytes()
		case "name":
			name = in.Bytes()
		case "provider":
			if in.Peek() != '"' { // a string needs no decoding here
				in.Bytes()
			}
		case "instances":
			for range in.Array() {
				readObject(in, data)
			}
		}
	}
	var buffer [128]byte
	text := append(buffer[:0], module...)
	if len(module) > 0 {
		text = append(text, '.')
	}
	if string(mode) != "managed" {
		text = append(append(text, mode...), '.')
	}
	address, err := target.Parse(string(append(append(append(text, typ...), '.'), name...)))
	if last := address.Last(); err != nil || !last.Kind.IsResource() || last.Name != string(name) || last.Type != string(typ) {
		in.Seek(start)
		in.Fail("a resource with a valid module, mode, type and name")
		return resource{}
	}
	return resource{address, data[start:in.Offset()]}
}
