package compare

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/config/summary"
	"github.com/tfclosure/tfclosure/target"
)

// Versions hashes the locked versions of the providers that some blocks use.
func Versions(t *config.Tree, blocks []target.Block) ([]byte, error) {
	locked, err := lockedVersions(t)
	versions := sha256.New()
	for _, b := range slices.SortedFunc(slices.Values(blocks), target.Block.Compare) {
		node, _ := t.Graph.Node(b)
		versions.Write([]byte(locked[node.Provider]))
	}
	return versions.Sum(nil), err
}

// Fingerprint hashes the meaning of some blocks, with the files that they read by a known path. Stored plans before version 4 have it.
func Fingerprint(t *config.Tree, blocks []target.Block) ([]byte, error) {
	m, err := meaningOf(t)
	if err != nil {
		return nil, err
	}
	m.locked = nil
	content := sha256.New()
	for _, b := range slices.SortedFunc(slices.Values(blocks), target.Block.Compare) {
		d := summary.EmptyDigest.Add(b.String())
		if node, ok := t.Graph.Node(b); ok {
			d = d.Mix(m.of(node))
			for _, read := range m.reads(b) {
				if read.Kind == summary.ReadsContent || read.Kind == summary.ReadsTemplate {
					d = d.Mix(m.fileDigest(t.Source.Resolve(read.Path)))
				}
			}
		}
		content.Write(binary.LittleEndian.AppendUint64(nil, uint64(d)))
	}
	return content.Sum(nil), nil
}
