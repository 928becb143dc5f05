package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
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
	var records []ManifestRecord
	if err == nil {
		records, err = parseManifest(data)
	}
	if err != nil {
		return diag.Errorf(diag.NotInitialized, "the module manifest cannot be read: %w", err).
			At(diag.Range{File: name}).WithFix("delete it and run init")
	}
	l.manifest = make(map[string]ManifestRecord, len(records))
	for _, record := range records {
		record.Dir = path.Clean(strings.ReplaceAll(record.Dir, `\`, "/"))
		l.manifest[record.Key] = record
	}
	return nil
}

func parseManifest(data []byte) (records []ManifestRecord, err error) {
	in := jsonscan.New(data)
	for key := range in.Object() {
		if string(key) != "Modules" {
			continue
		}
		for range in.Array() {
			var record ManifestRecord
			for key := range in.Object() {
				switch string(key) {
				case "Key":
					record.Key = in.Text()
				case "Source":
					record.Source = in.Text()
				case "Version":
					record.Version = in.Text()
				case "Dir":
					record.Dir = in.Text()
				}
			}
			records = append(records, record)
		}
	}
	in.End()
	return records, in.Err()
}
