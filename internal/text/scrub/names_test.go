package scrub_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/text/scrub"
)

func TestCredentialNames(t *testing.T) {
	for _, name := range []string{"password", "PGPASSWORD", "db-pass", "apiKey", "private_key_pem", "AWS_SECRET_ACCESS_KEY", "Authorization"} {
		assert.True(t, scrub.IsCredentialName(name), name)
		assert.Regexp(t, scrub.CredentialPattern(), name)
	}
	for _, name := range []string{"", "key", "password_length", "http_tokens", "bypass", "author"} {
		assert.False(t, scrub.IsCredentialName(name), name)
	}
	assert.NotRegexp(t, scrub.CredentialPattern(), "passenger")
}
