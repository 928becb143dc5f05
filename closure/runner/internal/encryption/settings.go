package encryption

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/text/hclsafe"
)

// encrypted names the blocks for the kinds of files that the key is for.
var encrypted = []string{"state", "plan"}

// Settings returns the environment under which the engine uses the key for states and plans. All else in
// the user's own setting stays, such as the keys of remote states. The nil Key needs no environment.
func (k *Key) Settings(users string) ([]string, error) {
	if k == nil {
		return nil, nil
	}
	rest, err := without(users)
	if err != nil {
		return nil, err
	}
	if config.IsJSONSetting(users) {
		return []string{config.EncryptionVariable + "=" + k.addToJSON(rest)}, nil
	}
	return []string{config.EncryptionVariable + "=" + rest + blocks(strconv.Quote(k.passphrase))}, nil
}

// WithoutMethods returns the environment under which the root module alone says how states and plans are encrypted.
func WithoutMethods(users string) ([]string, error) {
	rest, err := without(users)
	if err != nil || rest == users {
		return nil, err
	}
	return []string{config.EncryptionVariable + "=" + rest}, nil
}

// without returns the user's setting less its blocks for states and plans, and as it is if it has none.
func without(users string) (string, error) {
	remove := withoutBlocks
	if config.IsJSONSetting(users) {
		remove = withoutMembers
	}
	rest, isValid := remove(users)
	if !isValid { // the parser's words could quote a passphrase
		return "", diag.Errorf(diag.InvalidConfig, "%s cannot be parsed", config.EncryptionVariable).WithFix("see the fault with: tofu plan")
	}
	return rest, nil
}

func withoutBlocks(users string) (rest string, isValid bool) {
	if _, err := hclsafe.Parse([]byte(users), config.EncryptionVariable); err != nil {
		return "", false
	}
	file, _ := hclwrite.ParseConfig([]byte(users), config.EncryptionVariable, hcl.InitialPos) // it has just been parsed
	rest = users
	for _, block := range file.Body().Blocks() {
		if slices.Contains(encrypted, block.Type()) {
			file.Body().RemoveBlock(block)
			rest = string(file.Bytes())
		}
	}
	return rest, true
}

func withoutMembers(users string) (rest string, isValid bool) {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(users), &members) != nil {
		return "", false
	}
	count := len(members)
	for _, kind := range encrypted {
		delete(members, kind)
	}
	if len(members) == count {
		return users, true
	}
	text, _ := json.Marshal(members) // its values are valid
	return string(text), true
}

// blocks returns the settings that encrypt states and plans with the value of an expression.
func blocks(passphrase string) string {
	const method = `
key_provider "pbkdf2" "tfclosure" {
  passphrase    = %s
  iterations    = %d
  hash_function = "sha256"
}
method "aes_gcm" "tfclosure" {
  keys = key_provider.pbkdf2.tfclosure
}
`
	text := fmt.Sprintf(method, passphrase, iterations)
	for _, kind := range encrypted {
		text += fmt.Sprintf("%s {\n  method = method.aes_gcm.tfclosure\n}\n", kind)
	}
	return text
}

// addToJSON relies on HCL's JSON, in which a name may be repeated to add blocks.
func (k *Key) addToJSON(object string) string {
	members := []string{
		fmt.Sprintf(`"key_provider":{"pbkdf2":{"tfclosure":{"passphrase":%q,"iterations":%d,"hash_function":"sha256"}}}`, k.passphrase, iterations),
		`"method":{"aes_gcm":{"tfclosure":{"keys":"${key_provider.pbkdf2.tfclosure}"}}}`,
	}
	for _, kind := range encrypted {
		members = append(members, fmt.Sprintf(`%q:{"method":"method.aes_gcm.tfclosure"}`, kind))
	}
	object = strings.TrimSpace(object)
	if theirs := strings.TrimSpace(object[1 : len(object)-1]); theirs != "" {
		members = append(members, theirs)
	}
	return "{" + strings.Join(members, ",") + "}"
}
