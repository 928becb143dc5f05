package compare

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Fingerprints returns two hashes for the blocks of a slice: of their meaning,
// with the files that they read by a known path, and of their providers' versions.
func Fingerprints(t *config.Tree, blocks []target.Block) (configuration, providers []byte, err error) {
	m, err := meaningOf(t)
	if err != nil {
		return nil, nil, err
	}
	locked := m.locked
	m.locked = nil
	content, versions := sha256.New(), sha256.New()
	for _, b := range slices.SortedFunc(slices.Values(blocks), target.Block.Compare) {
		node, ok := t.Graph.Node(b)
		d := summary.EmptyDigest.Add(b.String())
		if ok {
			d = d.Mix(m.of(node))
			m.reads(b, func(kind summary.ReadKind, name string) {
				if kind == summary.ReadsContent || kind == summary.ReadsTemplate {
					d = d.Mix(m.fileDigest(t.Source.Resolve(name)))
				}
			})
		}
		content.Write(binary.LittleEndian.AppendUint64(nil, uint64(d)))
		versions.Write([]byte(locked[node.Provider]))
	}
	return content.Sum(nil), versions.Sum(nil), nil
}
