package state

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tfclosure/tfclosure/target"
)

// indexFormat must change whenever Parse would accept or split a text differently.
const indexFormat = "state index 1\n"

// writeIndex notes where the resources are in the text that s was parsed from.
func (s *State) writeIndex() []byte {
	const usualEntry = 48
	index := slices.Grow(indexHeader(s.text), usualEntry*len(s.resources))
	for _, r := range s.resources {
		// A resource's text is a part of the state's, so their capacities give its offset.
		index = binary.AppendUvarint(index, uint64(cap(s.text)-cap(r.text)))
		index = binary.AppendUvarint(index, uint64(len(r.text)))
		index = append(append(index, r.address.String()...), '\n')
	}
	return binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(index))
}

func indexHeader(text []byte) []byte {
	hash := xxh3.Hash128(text).Bytes()
	return append([]byte(indexFormat), hash[:]...)
}

// ParseIndexed is [Parse], several times faster with the index that an earlier call has returned for the very
// same text. Given any other, or none, it returns a new one to keep. An index holds addresses but no values.
//
// It exists only for speed, with states of many megabytes. Most callers want [Parse].
func ParseIndexed(data, index []byte) (s *State, newIndex []byte, err error) {
	if resources := readIndex(data, index); resources != nil {
		if s, err := parse(data, resources); err == nil {
			return s, nil, nil
		}
	}
	if s, err = Parse(data); err != nil {
		return nil, nil, err
	}
	return s, s.writeIndex(), nil
}

func readIndex(data, index []byte) (resources []resource) {
	size := len(index) - crc32.Size
	if size < 0 || binary.LittleEndian.Uint32(index[size:]) != crc32.ChecksumIEEE(index[:size]) {
		return nil
	}
	entries, fits := bytes.CutPrefix(index[:size], indexHeader(data))
	if !fits {
		return nil
	}
	resources = make([]resource, 0, bytes.Count(entries, []byte("\n")))
	for rest := string(entries); rest != ""; {
		var span [2]uint64
		for i := range span {
			value, width := binary.Uvarint(entries[len(entries)-len(rest):])
			span[i], rest = min(value, uint64(len(data))), rest[max(width, 0):]
		}
		var name string
		name, rest, _ = strings.Cut(rest, "\n")
		address, err := target.Parse(name)
		if err != nil || span[0]+span[1] > uint64(len(data)) {
			return nil
		}
		resources = append(resources, resource{address, data[span[0] : span[0]+span[1]]})
	}
	return resources
}
