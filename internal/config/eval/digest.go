package eval

import (
	"cmp"
	"encoding/binary"

	"github.com/zclconf/go-cty/cty"
	"github.com/zeebo/xxh3"
)

// Digest stands for a value. Two values with the same Sum and no Doubt are
// equal, as long as the instances that they read stay as they are.
type Digest struct {
	Sum uint64
	// Doubt names what may make the value, or what a provider does with it,
	// differ all the same: a function such as timestamp, or a file that has changed.
	Doubt string
	// Secret says that a sensitive value goes into it.
	Secret bool
}

// Edits tells a digest which files have changed. Each method returns the name of one, or "".
type Edits interface {
	// Named looks at the file or directory that a string may name. If the string
	// is rooted, it was made from path.module or the like, and any word of it may be a path.
	Named(text string, rooted bool) string
	// Any looks at all files.
	Any() string
}

func (d Digest) add(text string) Digest {
	d.Sum = xxh3.HashStringSeed(text, d.Sum+1)
	return d
}

func (d Digest) mix(other Digest) Digest {
	var sum [8]byte
	binary.LittleEndian.PutUint64(sum[:], other.Sum)
	return Digest{Sum: xxh3.HashSeed(sum[:], d.Sum+2), Doubt: cmp.Or(d.Doubt, other.Doubt), Secret: d.Secret || other.Secret}
}

// Digest returns the digest of a value of this evaluator.
func (s *Scope) Digest(v *Value) Digest {
	if v.digest.Sum != 0 {
		return v.digest
	}
	switch {
	case v.isKnown():
		v.digest = s.constantDigest(v.constant, v.rooted)
	case v.items != nil:
		v.digest = s.collectionDigest(v.items)
	default:
		v.digest = s.operationDigest(v)
	}
	return v.digest
}

func (s *Scope) operationDigest(v *Value) Digest {
	d := Digest{}.add("operation").add(v.operation)
	for _, operand := range v.operands {
		d = d.mix(s.Digest(operand))
	}
	d.Secret = d.Secret || v.trait == secret
	switch {
	case v.trait == volatile:
		d.Doubt = v.operation
	case v.trait == readsAnyFile && d.Doubt == "" && s.inputs.Edits != nil:
		d.Doubt = s.inputs.Edits.Any()
	case v.trait == secret && d.Doubt != "":
		d.Doubt = "what a sensitive value names"
	}
	return d
}

func (s *Scope) collectionDigest(c *collection) Digest {
	if c.digest.Sum != 0 {
		return c.digest
	}
	d := Digest{}.add("collection")
	if c.summary != nil {
		c.digest = d.mix(s.Digest(c.summary))
		return c.digest
	}
	if c.sequence {
		d = d.add("sequence")
	}
	for _, e := range c.entries() {
		d = d.add(e.key.String()).mix(s.Digest(e.value))
	}
	c.digest = d
	return d
}

func (s *Scope) constantDigest(v cty.Value, rooted bool) Digest {
	var d Digest
	ty := v.Type()
	switch {
	case v.IsNull():
		return d.add("null").add(ty.GoString())
	case ty == cty.String:
		if s.inputs.Edits != nil {
			d.Doubt = s.inputs.Edits.Named(v.AsString(), rooted)
		}
		return d.add("string").add(v.AsString())
	case ty == cty.Number:
		return d.add("number").add(v.AsBigFloat().Text('p', 0)) // decimal could be endless for 1e999999999
	case ty == cty.Bool:
		return d.add(v.GoString())
	case v.LengthInt() == 0:
		return d.add(ty.GoString())
	}
	d = d.add(kindOf(ty))
	for key, element := range v.Elements() {
		if isMapping(ty) {
			d = d.add(key.AsString())
		}
		d = d.mix(s.constantDigest(element, rooted))
	}
	return d
}

func kindOf(ty cty.Type) string {
	switch {
	case ty.IsListType():
		return "list"
	case ty.IsSetType():
		return "set"
	case ty.IsMapType():
		return "map"
	}
	return ty.FriendlyName() // "tuple" or "object"
}
