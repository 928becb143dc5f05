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
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/big"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

// Sum is a SHA-256 hash.
type Sum [sha256.Size]byte

func (s Sum) compare(other Sum) int { return bytes.Compare(s[:], other[:]) }

// Digest stands for a value. Two values with the same Sum and no Doubt are
// equal, as long as the instances that they read stay as they are.
type Digest struct {
	Sum Sum
	// Files hashes the files that strings in the value may name, which a provider may open. File is the first of them.
	Files Sum
	File  string
	// Doubt names what may make the value differ all the same, such as timestamp. Gaps says what kinds of doubt there are.
	Doubt string
	Gaps  Gaps
	// Secret says that a sensitive value goes into it.
	Secret bool
}

// Gaps is a set of things that a value depends on, and that its digest lacks.
// What is unknown in every plan, as timestamp is, leaves no gap.
type Gaps uint8

// The gaps.
const (
	UnknownPath Gaps = 1 << iota // it reads a file by a path that is not known
	Unbounded
)

// NamedFile is the file or the directory that a string may name. The zero value says that there is none.
type NamedFile struct {
	Path string
	Sum  Sum
	// Doubt says why it cannot be hashed.
	Doubt string
}

// hasher gathers the parts of one digest.
type hasher struct {
	parts, files []byte
	rest         Digest
}

func (h *hasher) text(s string) {
	h.parts = append(binary.AppendUvarint(append(h.parts, 't'), uint64(len(s))), s...)
}

func (h *hasher) digest(d *Digest) {
	h.parts = append(append(h.parts, 'd'), d.Sum[:]...)
	if d.Files != (Sum{}) {
		h.files, h.rest.File = append(h.files, d.Files[:]...), cmp.Or(h.rest.File, d.File)
	}
	h.doubt(d.Doubt, d.Gaps)
	h.rest.Secret = h.rest.Secret || d.Secret
}

func (h *hasher) doubt(about string, gaps Gaps) {
	h.rest.Doubt, h.rest.Gaps = cmp.Or(h.rest.Doubt, about), h.rest.Gaps|gaps
}

func (h *hasher) file(named NamedFile) {
	if named.Doubt != "" {
		h.doubt(named.Doubt, Unbounded)
	} else if named.Path != "" {
		h.files, h.rest.File = append(h.files, named.Sum[:]...), cmp.Or(h.rest.File, named.Path)
	}
}

// newHasher reuses a buffer that done has given back.
func (e *evaluator) newHasher() (h hasher) {
	if last := len(e.buffers) - 1; last >= 0 {
		h.parts, e.buffers = e.buffers[last], e.buffers[:last]
	}
	return h
}

func (e *evaluator) done(h *hasher) *Digest {
	e.buffers = append(e.buffers, h.parts[:0])
	d := h.rest
	d.Sum = sha256.Sum256(h.parts)
	if h.files != nil {
		d.Files = sha256.Sum256(h.files)
	}
	return &d
}

// Digest returns the digest of a value of this evaluator.
func (s *Scope) Digest(v *Value) Digest { return *s.digestOf(v) }

func (s *Scope) digestOf(v *Value) *Digest {
	if v.digest == nil {
		v.digest = s.contentDigest(v)
	}
	if !v.reads.hasAsides() {
		return v.digest
	}
	h := s.newHasher()
	h.text("aside")
	h.digest(s.asideDigest(v.reads))
	h.digest(v.digest)
	return s.done(&h)
}

func (s *Scope) contentDigest(v *Value) *Digest {
	if !v.isKnown() && v.items != nil {
		return s.collectionDigest(v.items)
	}
	h := s.newHasher()
	if !v.isKnown() {
		s.addOperation(&h, v)
		return s.done(&h)
	}
	s.addConstant(&h, v.constant, v.rooted)
	if v.items != nil && v.items.allReads().hasAsides() {
		h.digest(s.collectionDigest(v.items))
	}
	return s.done(&h)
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
	d := found[0]
	if len(found) > 1 {
		h := s.newHasher()
		for _, part := range found {
			h.digest(part)
		}
		d = s.done(&h)
	}
	r.asides.digest = &Digest{Sum: d.Sum, Secret: d.Secret}
	return r.asides.digest
}

func (s *Scope) addOperation(h *hasher, v *Value) {
	h.text("operation")
	h.text(v.operation)
	for _, operand := range v.operands {
		h.digest(s.digestOf(operand))
	}
	switch v.trait {
	case volatile:
		h.doubt(v.operation, Unbounded)
	case knownAtApply:
		h.doubt(v.operation, 0)
	case readsAnyFile:
		h.doubt("a file whose path is not known", UnknownPath)
	case secret:
		h.rest.Secret = true
	}
}

func (s *Scope) collectionDigest(c *collection) *Digest {
	if c.digest != nil {
		return c.digest
	}
	h := s.newHasher()
	h.text("collection")
	h.digest(s.digestOf(s.kindOfItems(c)))
	if c.summary != nil {
		h.digest(s.digestOf(c.summary))
	} else {
		for _, e := range c.entries() {
			h.text(nameOf(e.key)) // an index follows from the order
			h.digest(s.digestOf(e.value))
		}
	}
	c.digest = s.done(&h)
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
		if s.inputs.Named != nil {
			h.file(s.inputs.Named(v.AsString(), rooted))
		}
		h.text("string")
		h.text(v.AsString())
	case ty == cty.Number:
		h.text("number")
		h.text(numberText(v.AsBigFloat()))
	case ty == cty.Bool:
		h.text(strconv.FormatBool(v.True()))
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
