package config

import (
	"github.com/tfclosure/tfclosure/internal/config/syntax"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// LockFile is the name of the engines' provider lock file.
const LockFile = ".terraform.lock.hcl"

// LockEntry is one provider of the lock file.
type LockEntry struct {
	Address, Source, Version string
	Text                     []byte
}

// LockEntries returns the text of the lock file and its providers, or nothing if there is no such file.
func (d Directory) LockEntries() ([]byte, []LockEntry, error) {
	if !d.Exists(LockFile) {
		return nil, nil, nil
	}
	src, err := d.Read(LockFile)
	if err != nil {
		return nil, nil, err
	}
	body, err := hclsafe.Parse(src, LockFile)
	if err != nil {
		return nil, nil, err
	}
	var entries []LockEntry
	for _, block := range body.Blocks {
		if version := block.Body.Attributes["version"]; len(block.Labels) == 1 && version != nil {
			entry := LockEntry{Address: block.Labels[0], Source: ProviderSource(block.Labels[0]), Text: block.Range().SliceBytes(src)}
			entry.Version, _ = syntax.Literal(version.Expr)
			entries = append(entries, entry)
		}
	}
	return src, entries, nil
}
