package eval

// A digest says what a value is made from, so that two values can be proven equal though neither is known. With
//
//	input = "${aws_vpc.main.id}-${var.stage}"
//
// it is the hash of "a template, of the id of aws_vpc.main and the string prod". Renaming var.stage
// leaves it alone, and another stage or another attribute changes it.
//
// Different values must never share a digest, and a value includes its type and whether it is sensitive. So every
// part is hashed with its length, a collection with what decides its type, and a result with the operands that it
// does not show (see [aside]). Nothing depends on the process, so a digest can be stored.

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/big"

	"github.com/zclconf/go-cty/cty"
)

// Sum is a SHA-256 hash.
type Sum [sha256.Size]byte

// Digest stands for a value. Two values with the same Sum and no Doubt are
// equal, as long as the instances that they read stay as they are.
type Digest struct {
	Sum Sum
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

// hasher gathers the parts of one digest.
type hasher struct {
	parts  []byte
	doubt  string
	secret bool
}

func (h *hasher) text(s string) {
	h.parts = append(binary.AppendUvarint(append(h.parts, 't'), uint64(len(s))), s...)
}

func (h *hasher) digest(d *Digest) {
	h.parts = append(append(h.parts, 'd'), d.Sum[:]...)
	h.doubt, h.secret = cmp.Or(h.doubt, d.Doubt), h.secret || d.Secret
}

func (h *hasher) done() *Digest {
	return &Digest{Sum: sha256.Sum256(h.parts), Doubt: h.doubt, Secret: h.secret}
}

// Digest returns the digest of a value of this evaluator.
func (s *Scope) Digest(v *Value) Digest { return *s.digestOf(v) }

func (s *Scope) digestOf(v *Value) *Digest {
	if v.digest == nil {
		v.digest = s.contentDigest(v)
	}
	var h hasher
	s.addAsides(&h, v)
	if h.parts == nil {
		return v.digest
	}
	h.digest(v.digest)
	return h.done()
}

func (s *Scope) contentDigest(v *Value) *Digest {
	if !v.isKnown() && v.items != nil {
		return s.collectionDigest(v.items)
	}
	h := hasher{parts: make([]byte, 0, 128)}
	if !v.isKnown() {
		s.addOperation(&h, v)
		return h.done()
	}
	s.addConstant(&h, v.constant, v.rooted)
	if v.items != nil && v.items.allReads().hasAsides() {
		h.digest(s.collectionDigest(v.items))
	}
	return h.done()
}

func (s *Scope) addAsides(h *hasher, v *Value) {
	if v.reads.hasAsides() {
		h.text("aside")
		h.digest(s.asideDigest(v.reads))
	}
}

// asideDigest leaves out doubts, which are about the contents of a value, and those of an aside do not show.
func (s *Scope) asideDigest(r *Reads) *Digest {
	if r.asides.digest != nil {
		return r.asides.digest
	}
	var found []*Digest
	if r.asides.own != nil {
		found = append(found, s.digestOf(r.asides.own))
	}
	seen := map[Sum]bool{}
	for _, part := range r.parts {
		if !part.hasAsides() {
			continue
		}
		if d := s.asideDigest(part); !seen[d.Sum] {
			found, seen[d.Sum] = append(found, d), true
		}
	}
	d := *found[0]
	if len(found) > 1 {
		var h hasher
		for _, part := range found {
			h.digest(part)
		}
		d = *h.done()
	}
	d.Doubt = ""
	r.asides.digest = &d
	return &d
}

func (s *Scope) addOperation(h *hasher, v *Value) {
	h.text("operation")
	h.text(v.operation)
	for _, operand := range v.operands {
		h.digest(s.digestOf(operand))
	}
	h.secret = h.secret || v.trait == secret
	switch {
	case v.trait == volatile:
		h.doubt = v.operation
	case v.trait == readsAnyFile && h.doubt == "" && s.inputs.Edits != nil:
		h.doubt = s.inputs.Edits.Any()
	case v.trait == secret && h.doubt != "":
		h.doubt = "what a sensitive value names"
	}
}

func (s *Scope) collectionDigest(c *collection) *Digest {
	if c.digest != nil {
		return c.digest
	}
	var h hasher
	h.text("collection")
	h.digest(s.digestOf(c.kind()))
	if c.summary != nil {
		h.digest(s.digestOf(c.summary))
	} else {
		for _, e := range c.entries() {
			name, _ := e.key.AsString() // an index follows from the order
			h.text(name)
			h.digest(s.digestOf(e.value))
		}
	}
	c.digest = h.done()
	return c.digest
}

// addConstant spells out a type only where no element shows it.
func (s *Scope) addConstant(h *hasher, v cty.Value, rooted bool) {
	ty := v.Type()
	switch {
	case v.IsNull():
		h.text("null")
		h.text(typeText(ty))
	case ty == cty.String:
		if s.inputs.Edits != nil && h.doubt == "" {
			h.doubt = s.inputs.Edits.Named(v.AsString(), rooted)
		}
		h.text("string")
		h.text(v.AsString())
	case ty == cty.Number:
		h.text("number")
		h.text(numberText(v.AsBigFloat()))
	case ty == cty.Bool && v.True():
		h.text("true")
	case ty == cty.Bool:
		h.text("false")
	case v.LengthInt() == 0:
		h.text("empty")
		h.text(typeText(ty))
	default:
		h.text(kindOf(ty))
		for key, element := range v.Elements() {
			if isMapping(ty) {
				h.text("key")
				h.text(key.AsString())
			}
			s.addConstant(h, element, rooted)
		}
		h.text("end")
	}
}

// numberText is in binary, as decimal could be endless for 1e999999999. The
// engines print a number to its precision, which only small whole ones do not show.
func numberText(n *big.Float) string {
	digits := n.Append(nil, 'p', 0)
	if !n.IsInt() || n.MantExp(nil) > 53 {
		digits = binary.AppendUvarint(append(digits, ' '), uint64(n.Prec()))
	}
	return string(digits)
}

func typeText(ty cty.Type) string {
	encoded, _ := ty.MarshalJSON() // only a capsule fails, and no expression gives one
	return string(encoded)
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
