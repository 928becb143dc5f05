package eval

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfclosure/tfclosure/target"
)

// Read is a dependency on instances.
type Read struct {
	// Address selects them. The root address says that the evaluator gave up, and that anything may be read.
	Address target.Address
	// Presence says that a module instance has to exist, and that nothing in it is read.
	// For a repeated call without a key, it says that its instances are listed.
	Presence bool
	// At is the reference.
	At hcl.Range
	// UnknownKey is the key that could not be worked out, if that is why all instances are read.
	UnknownKey *hcl.Range
}

// Reads is an immutable set of reads; nil is the empty one. A union shares its
// parts, so that n instances that each read the same n others cost n, not n².
type Reads struct {
	read       *Read
	parts      []*Reads
	unknownKey *hcl.Range
	asides     *asides // if the set or any part of it has one
}

type asides struct {
	own    *Value
	digest *Digest // of all, once computed
}

// aside returns a set that reads nothing, and adds v to the digest of whatever has it among its reads. It is for
// an operand that does not show in a result, but may make it sensitive, or decide whether try catches an error.
func aside(v *Value) *Reads { return &Reads{asides: &asides{own: v}} }

func (r *Reads) hasAsides() bool { return r != nil && r.asides != nil }

func ofParts(parts []*Reads) *Reads {
	r := &Reads{parts: parts}
	if slices.ContainsFunc(parts, (*Reads).hasAsides) {
		r.asides = &asides{}
	}
	return r
}

// Reading returns the set of one read.
func Reading(read Read) *Reads { return &Reads{read: &read} }

// Union returns what any of the sets reads.
func Union(sets ...*Reads) *Reads {
	var only *Reads
	for _, set := range sets {
		if set == nil || set == only {
			continue
		}
		if only != nil {
			parts := slices.DeleteFunc(slices.Clone(sets), func(part *Reads) bool { return part == nil })
			return ofParts(slices.Compact(parts))
		}
		only = set
	}
	return only
}

func (r *Reads) forUnknownKey(at hcl.Range) *Reads {
	if r == nil {
		return nil
	}
	marked := ofParts([]*Reads{r})
	marked.unknownKey = &at
	return marked
}

// Fold hashes what sets read. It remembers its answer for each part of a set, as a [Search] does.
type Fold struct {
	hash   func(Read) (sum Sum, ok bool)
	folded Memo[*Reads, []Sum] // nil for a part that has no hash
}

// NewFold returns a fold. A read that does not count has the zero Sum.
func NewFold(hash func(Read) (sum Sum, ok bool)) *Fold { return &Fold{hash: hash} }

// Of returns the hashes of a set's reads, and reports whether each has one. They
// are sorted and distinct, so how a small set was put together does not show.
func (f *Fold) Of(set *Reads) (sums []Sum, ok bool) {
	if set == nil {
		return nil, true
	}
	sums = f.folded.Get(set, func() []Sum { return f.fold(set) })
	return sums, sums != nil
}

func (f *Fold) fold(set *Reads) []Sum {
	sums := []Sum{}
	if set.read != nil {
		sum, ok := f.hash(*set.read)
		if !ok {
			return nil
		}
		if sum != (Sum{}) {
			sums = append(sums, sum)
		}
	}
	for _, part := range set.parts {
		more, ok := f.Of(part)
		if !ok {
			return nil
		}
		sums = append(sums, more...)
	}
	slices.SortFunc(sums, Sum.compare)
	const few = 16
	if sums = slices.Compact(sums); len(sums) <= few {
		return sums
	}
	var h hasher
	for _, sum := range sums {
		h.digest(&Digest{Sum: sum})
	}
	return []Sum{sha256.Sum256(h.parts)}
}

// Search looks for a read that matches. It remembers its answer for each part of a
// set, so it asks about each read once, however many sets share it.
type Search struct {
	matches func(Read) bool
	found   Memo[*Reads, *Read]
}

// NewSearch returns a search. If matches is never true, it visits every read.
func NewSearch(matches func(Read) bool) *Search { return &Search{matches: matches} }

// In returns the first read of the set that matches, or nil.
func (s *Search) In(set *Reads) *Read { return s.in(set, nil) }

func (s *Search) in(set *Reads, unknownKey *hcl.Range) *Read {
	if set == nil {
		return nil
	}
	return s.found.Get(set, func() *Read {
		unknownKey := cmp.Or(set.unknownKey, unknownKey)
		if set.read != nil {
			read := *set.read
			read.UnknownKey = unknownKey
			if s.matches(read) {
				return new(read)
			}
		}
		for _, part := range set.parts {
			if found := s.in(part, unknownKey); found != nil {
				return found
			}
		}
		return nil
	})
}
