package workspace

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"

	"github.com/tfclosure/tfclosure/internal/host/infile"
	"github.com/tfclosure/tfclosure/internal/host/scratch"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// AddressingLock returns the environment under which the http backend names a lock in its requests, as it does
// one that it has taken itself. A server may refuse a write without that. The files that this takes go into dir.
func (s *Setup) AddressingLock(dir *scratch.Dir, lockID string) (env []string, err error) {
	address, err := url.Parse(cmp.Or(s.backend.Settings["address"], s.Getenv("TF_HTTP_ADDRESS")))
	if err != nil {
		return nil, err.(*url.Error).Err //nolint:errorlint // the whole error quotes the address, with its password
	}
	query := address.Query()
	query.Set("ID", lockID)
	address.RawQuery = query.Encode()
	if s.backend.Settings["address"] == "" {
		return []string{"TF_HTTP_ADDRESS=" + address.String()}, nil
	}

	// The engines take the settings from init's record, as long as the backend block is the one that it was made from.
	record, err := infile.Read(s.Path(s.DataDir, backendRecord), hclsafe.MaxBytes)
	if err != nil {
		return nil, err
	}
	value, _ := json.Marshal(address.String()) // a string always encodes
	record, err = withMember(record, value, "backend", "config", "address")
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"modules", "providers"} {
		if err := os.Symlink(s.Path(s.DataDir, name), dir.Path(name)); err != nil {
			return nil, err
		}
	}
	return []string{"TF_DATA_DIR=" + dir.Path()}, os.WriteFile(dir.Path(backendRecord), record, 0o600)
}

// withMember returns a JSON object with another value at a path.
func withMember(object, value json.RawMessage, path ...string) (json.RawMessage, error) {
	if len(path) == 0 {
		return value, nil
	}
	members := map[string]json.RawMessage{}
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, err
	}
	changed, err := withMember(members[path[0]], value, path[1:]...)
	if err != nil {
		return nil, err
	}
	members[path[0]] = changed
	return json.Marshal(members)
}
