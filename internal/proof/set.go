// Package proof holds what plans have shown, and reads it out of a plan. Package instances says what a proof means.
//
// Proofs are stored in segments, which never change. A segment is a header, records of one size, and a checksum:
//
//	"tfclosure proofs 1\n"  (key · verdict · when it was found · when it was last used)…  SHA-256
//
// So two stores can be copied together. Where they disagree, the later verdict holds. A segment that is damaged
// or of another version is passed over, which costs only time.
package proof

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/tfclosure/tfclosure/internal/instances"
)

const (
	header     = "tfclosure proofs 1\n"
	recordSize = len(instances.Key{}) + 1 + 8 + 8
)

// Set is the proofs of one state. It is not safe for concurrent use.
type Set struct {
	records map[instances.Key]*record
	used    int
}

type record struct {
	verdict     instances.Verdict
	found, used int64 // in microseconds
	isUsed      bool
}

// Read merges segments.
func Read(segments ...[]byte) *Set {
	s := &Set{records: map[instances.Key]*record{}}
	for _, segment := range segments {
		s.Add(segment)
	}
	return s
}

// Add merges a segment into the set.
func (s *Set) Add(segment []byte) {
	end := max(len(segment)-sha256.Size, 0)
	body, hasHeader := bytes.CutPrefix(segment[:end], []byte(header))
	if sum := sha256.Sum256(segment[:end]); !hasHeader || len(body)%recordSize != 0 || !bytes.Equal(sum[:], segment[end:]) {
		return
	}
	records := make([]record, 0, len(body)/recordSize)
	for stored := range slices.Chunk(body, recordSize) {
		key, rest := instances.Key(stored), stored[len(instances.Key{}):]
		r := record{verdict: instances.Verdict(rest[0]), found: int64(binary.BigEndian.Uint64(rest[1:])), used: int64(binary.BigEndian.Uint64(rest[9:]))}
		switch known := s.records[key]; {
		case known == nil:
			records = append(records, r)
			s.records[key] = &records[len(records)-1]
		case r.found > known.found:
			known.verdict, known.found, known.used = r.verdict, r.found, max(r.used, known.used)
		default:
			known.used = max(r.used, known.used)
		}
	}
}

// Len returns the number of proofs.
func (s *Set) Len() int { return len(s.records) }

// Verdict looks a key up, and notes that it is in use.
func (s *Set) Verdict(key instances.Key) instances.Verdict {
	verdict, _ := s.Dated(key)
	return verdict
}

// Dated is Verdict, with the time at which that was found.
func (s *Set) Dated(key instances.Key) (instances.Verdict, time.Time) {
	r := s.records[key]
	if r == nil {
		return 0, time.Time{}
	}
	if !r.isUsed {
		r.isUsed = true
		s.used++
	}
	return r.verdict, time.UnixMicro(r.found)
}

// Segment stores verdicts that have been found at one time.
func Segment(verdicts map[instances.Key]instances.Verdict, at time.Time) []byte {
	segment := []byte(header)
	for _, key := range slices.SortedFunc(maps.Keys(verdicts), compareKeys) {
		r := record{verdict: verdicts[key], found: at.UnixMicro(), used: at.UnixMicro()}
		if r.verdict == instances.Unrefreshed { // it must not outdate drift that another plan has found
			r.found = 0
		}
		segment = appendRecord(segment, key, r)
	}
	return sealed(segment)
}

func compareKeys(a, b instances.Key) int { return bytes.Compare(a[:], b[:]) }

func appendRecord(segment []byte, key instances.Key, r record) []byte {
	segment = append(append(segment, key[:]...), byte(r.verdict))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(segment, uint64(r.found)), uint64(r.used))
}

func sealed(segment []byte) []byte {
	sum := sha256.Sum256(segment)
	return append(segment, sum[:]...)
}

const (
	// unusedFor is how long a proof is kept for another branch, or for an edit to be reverted.
	unusedFor = 30 * 24 * time.Hour
	// fewUnused may always stay.
	fewUnused = 200
)

func (s *Set) mayStayUnused() int { return max(s.used, fewUnused) }

// NeedsTidying reports whether a set in which every current key has been looked up has too many others, or has old dates of use.
func (s *Set) NeedsTidying(now time.Time) bool {
	for _, r := range s.records {
		if r.isUsed && now.Sub(time.UnixMicro(r.used)) > unusedFor/4 {
			return true
		}
	}
	return len(s.records)-s.used > 2*s.mayStayUnused()
}

// Tidied returns the set as one segment, without what has long been unused. If every
// current key has been looked up, it keeps only as many unused proofs as there are used ones.
func (s *Set) Tidied(now time.Time, knowsUse bool) []byte {
	for _, r := range s.records {
		if r.isUsed {
			r.used = now.UnixMicro()
		}
	}
	keys := slices.SortedFunc(maps.Keys(s.records), func(a, b instances.Key) int {
		return cmp.Or(cmp.Compare(s.records[b].used, s.records[a].used), compareKeys(a, b))
	})
	if knowsUse {
		keys = keys[:min(len(keys), s.used+s.mayStayUnused())]
	}
	segment := []byte(header)
	for _, key := range keys {
		if r := s.records[key]; now.Sub(time.UnixMicro(r.used)) < unusedFor {
			segment = appendRecord(segment, key, *r)
		}
	}
	return sealed(segment)
}
