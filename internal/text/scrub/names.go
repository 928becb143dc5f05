package scrub

import (
	"slices"
	"strings"
)

// The one list of what credentials are called. Case does not count, and an underscore stands for any separator or none.
var (
	// credentialWords tell of a credential wherever they are in a name.
	credentialWords = []string{
		"password", "passwd", "passphrase", "secret", "token", "credential", "auth", "connection_string",
		"private_key", "secret_key", "access_key", "account_key", "api_key", "app_key", "client_key",
	}
	// credentialEndings do so only at its end.
	credentialEndings = []string{"pass", "pwd", "pem", "secrets", "tokens", "credentials", "secret_string", "authorization"}
	// harmlessEndings are common arguments whose values, such as "required", would be hidden all over a plan.
	// They are written without separators.
	harmlessEndings = []string{"bypass", "httptokens"}

	separators         = strings.NewReplacer("_", "", "-", "", ".", "")
	credentialSuffixes = strings.Fields(separators.Replace(strings.Join(slices.Concat(credentialWords, credentialEndings), " ")))
)

// IsCredentialName reports whether a value of this name is a credential: DB_PASSWORD is, and password_length is not.
func IsCredentialName(name string) bool {
	name = separators.Replace(strings.ToLower(name))
	ends := func(word string) bool { return strings.HasSuffix(name, word) }
	return slices.ContainsFunc(credentialSuffixes, ends) && !slices.ContainsFunc(harmlessEndings, ends)
}

// CredentialPattern returns a regular expression that finds any mention of a credential, as in password_length.
// It is for callers that lose little by taking too much for one.
func CredentialPattern() string {
	pattern := strings.Join(credentialWords, "|") + `|(?:` + strings.Join(credentialEndings, "|") + `)\b`
	return `(?i:` + strings.ReplaceAll(pattern, "_", `[-_.]?`) + `)`
}
