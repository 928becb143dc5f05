package relay

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"slices"
)

// fixedSchemas are the large providers whose schemas follow from their code and their environment alone. Any other
// may consult a file or a server, and is asked each time: a stale schema could show a value that has become sensitive.
var fixedSchemas = []string{"hashicorp/aws", "hashicorp/awscc", "hashicorp/azurerm", "hashicorp/google", "hashicorp/google-beta"}

// hasFixedSchema is false for a script in such a provider's place, which can give it another environment.
func (p *provider) hasFixedSchema() bool {
	if !slices.Contains(fixedSchemas, p.source()) {
		return false
	}
	program, err := elf.Open(p.program)
	return err == nil && program.Close() == nil
}

// profile is what a provider was seen to do in one environment. It names its schemas by
// their content, so that all the environments in which they are the same share one copy.
type profile struct {
	Protocol   protocol
	Types      string `json:",omitempty"`
	Identities string `json:",omitempty"`
}

func profileKey(checksum string, s surroundings) string {
	return cacheKey("profile", append([]string{checksum}, s.schemaInputs()...)...)
}

// profile returns the zero profile if none is known.
func (c cache) profile(key string) profile {
	var p profile
	if text, found := c.get(key); !found || json.Unmarshal(text, &p) != nil {
		return profile{}
	}
	return p
}

func (c cache) schema(p profile) (schema, bool) {
	types, found := c.fields(p.Types)
	if !found || p.Identities == "" {
		return schema{types: types}, found
	}
	identities, found := c.fields(p.Identities)
	return schema{types: types, identities: identities, hasIdentities: true}, found
}

func (c cache) fields(key string) (fields, bool) {
	encoded, found := c.get(key)
	all, err := splitFields(encoded)
	return all, found && err == nil
}

// remember stores a schema and its profile. Known is the profile that the cache has already.
func (c cache) remember(key string, known profile, spoken protocol, s schema) {
	if c.dir == "" {
		return
	}
	p := profile{Protocol: spoken}
	types := s.types.encode()
	// A provider that must be asked anyway gains nothing, and a warning may hold for this run alone.
	if s.optional() && !s.hasDiagnostics() {
		p.Types = c.putSchema(types)
		if s.hasIdentities {
			p.Identities = c.putSchema(s.identities.encode())
		}
	}
	if text, err := json.Marshal(p); err == nil && p != known {
		c.put(key, text)
	}
}

func (c cache) putSchema(encoded []byte) (key string) {
	key = fmt.Sprintf("schema-%x", sha256.Sum256(encoded))
	if _, found := c.get(key); !found {
		c.put(key, encoded)
	}
	return key
}
