package encryption

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/hclsafe"
)

// Files is a kind of file that the engine encrypts, by the name of its block.
type Files string

// The kinds of files.
const (
	States Files = "state"
	Plans  Files = "plan"
)

// Settings returns the environment under which the engine uses the key for these files. All else in
// the user's own setting stays, such as the keys of remote states. The nil Key needs no environment.
func (k *Key) Settings(users string, files ...Files) ([]string, error) {
	if k == nil {
		return nil, nil
	}
	merge := k.inNativeSyntax
	if config.IsJSONSetting(users) {
		merge = k.inJSON
	}
	merged, isValid := merge(users, files)
	if !isValid { // the parser's words could quote a passphrase
		return nil, diag.Errorf(diag.InvalidConfig, "%s cannot be parsed", config.EncryptionVariable).WithFix("see the fault with: tofu plan")
	}
	return []string{config.EncryptionVariable + "=" + merged}, nil
}

func (k *Key) inNativeSyntax(users string, files []Files) (merged string, isValid bool) {
	const ours = `
key_provider "pbkdf2" "tfclosure" {
  passphrase    = %q
  iterations    = %d
  hash_function = "sha256"
}
method "aes_gcm" "tfclosure" {
  keys = key_provider.pbkdf2.tfclosure
}
`
	if _, err := hclsafe.Parse([]byte(users), config.EncryptionVariable); err != nil {
		return "", false
	}
	file, _ := hclwrite.ParseConfig([]byte(users), config.EncryptionVariable, hcl.InitialPos) // it has just been parsed
	for _, block := range file.Body().Blocks() {
		if slices.Contains(files, Files(block.Type())) {
			file.Body().RemoveBlock(block)
		}
	}
	text := fmt.Appendf(file.Bytes(), ours, k.passphrase, iterations)
	for _, kind := range files {
		text = fmt.Appendf(text, "%s {\n  method = method.aes_gcm.tfclosure\n}\n", kind)
	}
	return string(text), true
}

// inJSON relies on HCL's JSON, in which a name may be repeated to add blocks.
func (k *Key) inJSON(users string, files []Files) (merged string, isValid bool) {
	members := []string{
		fmt.Sprintf(`"key_provider":{"pbkdf2":{"tfclosure":{"passphrase":%q,"iterations":%d,"hash_function":"sha256"}}}`, k.passphrase, iterations),
		`"method":{"aes_gcm":{"tfclosure":{"keys":"${key_provider.pbkdf2.tfclosure}"}}}`,
	}
	for _, kind := range files {
		members = append(members, fmt.Sprintf(`%q:{"method":"method.aes_gcm.tfclosure"}`, kind))
	}
	var theirs map[string]json.RawMessage
	if json.Unmarshal([]byte(users), &theirs) != nil {
		return "", false
	}
	for _, kind := range files {
		delete(theirs, string(kind))
	}
	if len(theirs) > 0 {
		rest, _ := json.Marshal(theirs) // its values are valid
		members = append(members, string(bytes.TrimSuffix(rest[1:], []byte("}"))))
	}
	return "{" + strings.Join(members, ",") + "}", true
}
