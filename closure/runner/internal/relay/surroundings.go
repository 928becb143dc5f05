package relay

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/host/links"
)

// environment holds NAME=value entries. Of several with one name, the last counts.
type environment []string

func (e environment) get(name string) string { return engine.Engine{Env: e}.Getenv(name) }

// without returns the other variables, sorted, and each once.
func (e environment) without(names ...string) environment {
	entries := map[string]string{}
	for _, entry := range e {
		name, _, _ := strings.Cut(entry, "=")
		if name != "" && !slices.Contains(names, name) {
			entries[name] = entry
		}
	}
	return slices.Sorted(maps.Values(entries))
}

// rebased returns what the environment would be if its process had been started with plain instead of given.
// What a wrapper has changed on the way stays.
func (e environment) rebased(given, plain environment) environment {
	var untouched []string
	for _, entry := range slices.Concat(given, plain) {
		if name, _, _ := strings.Cut(entry, "="); e.get(name) == given.get(name) {
			untouched = append(untouched, name)
		}
	}
	changed := e.without(untouched...)
	kept := slices.DeleteFunc(slices.Clone(plain), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(untouched, name)
	})
	return slices.Concat(kept, changed)
}

// surroundings are what a provider inherits from the engine.
type surroundings struct {
	env environment
	dir string
}

func newSurroundings(env environment, dir string) surroundings {
	// A program that a provider starts may be an engine too, and must not find this relay.
	return surroundings{env: env.without(reattachVariable), dir: links.Resolve(dir)}
}

// significant leaves out what every shell changes on the way to the engine.
func (s surroundings) significant() environment { return s.env.without("_", "SHLVL", "OLDPWD") }

func (s surroundings) same(other surroundings) bool {
	return s.dir == other.dir && slices.Equal(s.significant(), other.significant())
}

// schemaInputs are the variables on which a schema is taken to depend:
// all but those that say where a run takes place.
func (s surroundings) schemaInputs() environment {
	return s.significant().without("PWD", "TF_DATA_DIR")
}
