package state

import (
	"bytes"
	"cmp"
	"errors"
	"io"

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
	in := jsonscan.New(data)
	if in.Peek() != '{' {
		return nil, notJSON(data)
	}
	s := &State{text: data}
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
			}
			for range in.Array() {
				s.resources = append(s.resources, readResource(in, data))
			}
		default:
			in.Skip()
		}
		s.fields = append(s.fields, member{string(key), data[start:in.Offset()]})
	}
	in.End()
	if err := cmp.Or(s.checkFormat(version, in.Err()), s.checkUnique()); err != nil {
		return nil, err
	}
	return s, nil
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

// readResource checks the shape of all that is decoded later, which then cannot fail.
func readResource(in *jsonscan.Scanner, data []byte) resource {
	start := in.Offset()
	var module, mode, typ, name string
	var hasInstances bool
	var count int
	for key := range in.Object() {
		switch string(key) {
		case "module":
			module = in.Text()
		case "mode":
			mode = in.Text()
		case "type":
			typ = in.Text()
		case "name":
			name = in.Text()
		case "provider":
			in.Bytes()
		case "instances":
			if hasInstances {
				in.Fail("one list of instances")
			}
			hasInstances = true
			for range in.Array() {
				readObject(in, data)
				count++
			}
		}
	}
	text := typ + "." + name
	if mode != "managed" {
		text = mode + "." + text
	}
	if module != "" {
		text = module + "." + text
	}
	address, err := target.Parse(text)
	if last := address.Last(); err != nil || !last.Kind.IsResource() || last.Name != name || last.Type != typ {
		in.Seek(start)
		in.Fail("a resource with a valid module, mode, type and name")
		return resource{}
	}
	return resource{address, data[start:in.Offset()], count}
}
