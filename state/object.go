package state

import (
	"crypto/sha256"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/target"
)

// Object is one recorded instance of a resource.
type Object struct {
	id       target.Object
	key      target.Key
	provider string
	text     []byte

	dependencies, legacyDependencies []byte
	tainted, createBeforeDestroy     bool
}

func readObject(in *jsonscan.Scanner, data []byte) Object {
	var o Object
	start := in.Offset()
	if in.Peek() != '{' {
		in.Fail("an instance")
	}
	for key := range in.Object() {
		switch string(key) {
		case "index_key":
			o.key = readKey(in)
		case "deposed":
			o.id.Deposed = in.Text()
		case "status":
			o.tainted = string(in.Bytes()) == "tainted"
		case "create_before_destroy":
			o.createBeforeDestroy = in.Bool()
		case "dependencies":
			o.dependencies = readNames(in, data)
		case "depends_on":
			o.legacyDependencies = readNames(in, data)
		}
	}
	o.text = data[start:in.Offset()]
	return o
}

func readKey(in *jsonscan.Scanner) target.Key {
	switch in.Peek() {
	case '"':
		return target.StringKey(in.Text())
	case 'n':
		return target.Key{}
	}
	index := in.Uint()
	if index > math.MaxInt32 {
		in.Fail("a smaller index")
	}
	return target.IntKey(int(index))
}

func readNames(in *jsonscan.Scanner, data []byte) []byte {
	start := in.Offset()
	for range in.Array() {
		in.Bytes()
	}
	return data[start:in.Offset()]
}

// objects decodes as it goes, so a caller that stops early does not pay for a resource's thousands of instances.
func (r resource) objects() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		provider, in := jsonscan.Field(r.text, "provider").Text(), jsonscan.Field(r.text, "instances")
		for range in.Array() {
			object := readObject(in, r.text)
			object.id.Address, object.provider = r.address.WithKey(object.key), provider
			if !yield(object) {
				return
			}
		}
	}
}

// ID returns the instance's address, and the deposed key if there is one.
func (o Object) ID() target.Object { return o.id }

// String returns the ID, and never a value.
func (o Object) String() string { return o.id.String() }

// GoString is String, so that %#v prints no value either.
func (o Object) GoString() string { return o.String() }

// JSON returns the object as the state has it, with its secrets. The caller must not change it.
func (o Object) JSON() []byte { return o.text }

// Tainted reports whether the next plan replaces the object.
func (o Object) Tainted() bool { return o.tainted }

// CreateBeforeDestroy reports whether the object is deleted only after what
// depends on it has been updated. It may have inherited that from a dependent.
func (o Object) CreateBeforeDestroy() bool { return o.createBeforeDestroy }

// Dependencies returns the resource blocks that the object depended on when it was last applied.
func (o Object) Dependencies() []target.Block {
	list, base := o.dependencies, target.Address{}
	if list == nil {
		list, base = o.legacyDependencies, o.id.Address
	}
	var blocks []target.Block
	in := jsonscan.New(list)
	for range in.Array() {
		// Terraform 0.12 also lists modules and forms that no engine reads any more.
		if address, err := target.Parse(in.Text()); err == nil && address.Kind().IsResource() {
			blocks = append(blocks, address.In(base).Block())
		}
	}
	return blocks
}

// Attribute returns a top-level attribute that is a string. It reports false
// for one that the state marks as sensitive, but not every secret is marked.
func (o Object) Attribute(name string) (string, bool) {
	fields := parseMembers(o.text)
	if strings.Contains(string(fields.get("sensitive_attributes")), string(quoted(name))) {
		return "", false
	}
	value := parseMembers(fields.get("attributes")).get(name)
	if len(value) == 0 || value[0] != '"' {
		return "", false
	}
	return jsonscan.New(value).Text(), true
}

// Provider names the provider configuration that manages an object.
type Provider struct {
	Module target.Address
	Source string // the provider's source address; only its type in states from before 0.13
	Alias  string
}

// Provider returns the configuration that last managed the object.
func (o Object) Provider() Provider {
	text := o.provider
	if text == "" { // OpenTofu's provider for_each records one for each instance
		text = o.ownProvider()
	}
	var p Provider
	rest := text
	for strings.HasPrefix(rest, "module.") {
		_, rest, _ = strings.Cut(rest[len("module."):], ".")
	}
	p.Module, _ = target.Parse(strings.TrimSuffix(text[:len(text)-len(rest)], ".")) // the root, if there is none
	if rest, modern := strings.CutPrefix(rest, `provider["`); modern {
		p.Source, rest, _ = strings.Cut(rest, `"]`)
		p.Alias, _, _ = strings.Cut(strings.TrimPrefix(rest, "."), "[")
	} else {
		p.Source, p.Alias, _ = strings.Cut(strings.TrimPrefix(rest, "provider."), ".")
	}
	return p
}

// valueFields say what the real object is like. The others are bookkeeping.
var valueFields = []string{"attributes", "attributes_flat", "status", "schema_version", "sensitive_attributes"}

// Fingerprint hashes the object's values and status. Layout, the order of
// keys, and bookkeeping such as dependency lists do not count. It is not
// salted, so keep it as private as the values.
func (o Object) Fingerprint() [sha256.Size]byte {
	fields := parseMembers(o.text)
	var text []byte
	for _, name := range valueFields {
		text = append(append(text, fields.canonical(name)...), 0)
	}
	return sha256.Sum256(text)
}

// rewrites reports whether o differs from old in any field. One that o lacks
// counts too, since leaving a field out is how an engine clears it.
func (o Object) rewrites(old Object) bool {
	if o.provider != old.provider {
		return true
	}
	if slices.Equal(o.text, old.text) {
		return false
	}
	mine, theirs := parseMembers(o.text), parseMembers(old.text)
	differs := func(m member) bool { return mine.canonical(m.name) != theirs.canonical(m.name) }
	return slices.ContainsFunc(mine, differs) || slices.ContainsFunc(theirs, differs)
}
