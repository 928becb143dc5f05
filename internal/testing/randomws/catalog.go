package randomws

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// entry is one of the things that a workspace has many of, such as a tenant.
type entry struct {
	Version    int    `json:"version"`    // goes into inputs
	Generation int    `json:"generation"` // forces replacements
	Peer       string `json:"peer"`       // the key of an entry
	Enabled    bool   `json:"enabled"`
}

// firstEntry is always there and enabled, so that anything may refer to it.
const firstEntry = "k0"

// origin is where the root module gets its entries.
type origin int

const (
	fromLocal origin = iota
	fromYAML
	fromJSON
	fromVariableFile
	fromVariableDefault
	fromFilePerEntry
	origins
)

// catalog is the data from which keyed cases make instances. Every module has it as local.entries.
type catalog struct {
	origin  origin
	entries [2]map[string]entry // before and after
}

func (g generator) catalog() *catalog {
	keys := []string{firstEntry, "k1", "k2"}
	before := map[string]entry{}
	for _, key := range keys {
		before[key] = entry{Peer: pick(g, keys...), Enabled: key == firstEntry || g.chance(60)}
	}
	c := &catalog{origin: origin(g.IntN(int(origins))), entries: [2]map[string]entry{before, maps.Clone(before)}}
	for range pick(g, 0, 1, 1, 1, 2) {
		c.edit(g)
	}
	return c
}

func (c *catalog) edit(g generator) {
	after := c.entries[1]
	keys := slices.Sorted(maps.Keys(after))
	key := pick(g, keys...)
	edited := after[key]
	switch g.IntN(8) {
	case 0, 1:
		edited.Version++
	case 2, 3:
		edited.Generation++
	case 4:
		edited.Peer = pick(g, keys...)
	case 5:
		edited.Enabled = key == firstEntry || !edited.Enabled
	case 6: // a key that sorts first shifts every row
		key = pick(g, "k3", "a.b", "10")
	default:
		if key != firstEntry && c.origin != fromFilePerEntry { // writing the second side deletes no file
			c.entries[1] = without(after, key)
			return
		}
	}
	after[key] = edited
}

func without(entries map[string]entry, removed string) map[string]entry {
	rest := map[string]entry{}
	for key, e := range entries {
		if e.Peer == removed {
			e.Peer = firstEntry
		}
		rest[key] = e
	}
	delete(rest, removed)
	return rest
}

// smaller returns the catalogs that differ from c by one simplification.
func (c *catalog) smaller() (smaller []*catalog) {
	if c == nil {
		return nil
	}
	before, after := c.entries[0], c.entries[1]
	if c.origin != fromLocal {
		smaller = append(smaller, &catalog{fromLocal, c.entries})
	}
	if !maps.Equal(before, after) {
		smaller = append(smaller, &catalog{c.origin, [2]map[string]entry{before, before}})
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if key != firstEntry {
			smaller = append(smaller, &catalog{c.origin, [2]map[string]entry{without(before, key), without(after, key)}})
		}
	}
	return smaller
}

// literal is valid as JSON and as HCL.
func literal[T entry | map[string]entry](value T) string {
	text, _ := json.Marshal(value) // these types always encode
	return string(text)
}

const entriesType = "map(object({ version = number, generation = number, peer = string, enabled = bool, note = optional(string) }))"

// addFiles adds the data files of one side.
func (c *catalog) addFiles(files enginetest.Files, side int) {
	entries := c.entries[side]
	files["terraform.tfvars"] += fmt.Sprintf("key = %q\n", entries[firstEntry].Peer)
	switch c.origin {
	case fromYAML:
		var yaml strings.Builder
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			e := entries[key]
			fmt.Fprintf(&yaml, "%q:\n  version: %d\n  generation: %d\n  peer: %q\n  enabled: %t\n", key, e.Version, e.Generation, e.Peer, e.Enabled)
		}
		files["entries.yaml"] = yaml.String()
	case fromJSON:
		files["data/entries.json"] = `{"entries": ` + literal(entries) + "}"
	case fromVariableFile:
		files["terraform.tfvars"] += "entries = " + literal(entries) + "\n"
	case fromFilePerEntry:
		for key, e := range entries {
			files["entries/"+key+".json"] = literal(e)
		}
	}
}

// declareCatalog gives a module local.entries, the same as lists, and the key and ids that its caller passes.
func (w *writer) declareCatalog() {
	entries := "var.entries"
	switch own := literal(w.catalog.entries[w.side]); {
	case w.module > 0:
		w.line("variable \"entries\" { type = %s }\nvariable \"ids\" { type = map(string) }", entriesType)
	case w.catalog.origin == fromVariableFile:
		w.line("variable \"entries\" { type = %s }", entriesType)
	case w.catalog.origin == fromVariableDefault:
		w.line("variable \"entries\" { default = %s }", own)
	case w.catalog.origin == fromYAML:
		entries = `yamldecode(file("${path.module}/entries.yaml"))`
	case w.catalog.origin == fromJSON:
		entries = `jsondecode(file("data/entries.json")).entries`
	case w.catalog.origin == fromFilePerEntry:
		entries = `{ for f in fileset(path.module, "entries/*.json") : trimsuffix(basename(f), ".json") => jsondecode(file("${path.module}/${f}")) }`
	default:
		entries = own
	}
	w.line("variable \"key\" { type = string }")
	w.line("locals {\n  entries = %s\n  names = keys(local.entries)\n  rows = values(local.entries)\n}", entries)
}
