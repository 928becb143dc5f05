package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
)

// ManifestRecord says where init has put the module of one call.
type ManifestRecord struct {
	Key     string
	Source  string
	Version string `json:",omitempty"`
	Dir     string
}

// Manifest is the content of modules.json.
type Manifest struct{ Modules []ManifestRecord }

func (l *loader) readManifest() error {
	name := path.Join(cmp.Or(l.Options.DataDir, ".terraform"), "modules", "modules.json")
	data, err := l.installed.Read(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil
	}
	var manifest Manifest
	if err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		return diag.Errorf(diag.NotInitialized, "the module manifest cannot be read: %w", err).
			At(diag.Range{File: name}).WithFix("delete it and run init")
	}
	l.manifest = make(map[string]ManifestRecord, len(manifest.Modules))
	for _, record := range manifest.Modules {
		record.Dir = path.Clean(strings.ReplaceAll(record.Dir, `\`, "/"))
		l.manifest[record.Key] = record
	}
	return nil
}
