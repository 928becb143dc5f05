package stateid_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tfclosure/tfclosure/internal/config/stateid"
)

// backend reads "type@workspace|setting=value|$VARIABLE=value".
func backend(text string) stateid.Backend {
	fields := strings.Split(text, "|")
	b := stateid.Backend{Settings: map[string]string{}}
	b.Type, b.Workspace, _ = strings.Cut(fields[0], "@")
	env := map[string]string{}
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(field, "=")
		if variable, isVariable := strings.CutPrefix(name, "$"); isVariable {
			env[variable] = value
		} else {
			b.Settings[name] = value
		}
	}
	b.Getenv = func(name string) string { return env[name] }
	return b
}

func TestOneStateHasOneIdentity(t *testing.T) {
	for _, pair := range [][2]string{
		{"", "local|path=./terraform.tfstate"},
		{"s3@dev|bucket=b|key=k", "s3|bucket=b|key=env:/dev/k|region=eu-west-1"},
		{"s3|bucket=b|key=k|workspace_key_prefix=unused", "s3|bucket=b|key=k|$AWS_ENDPOINT_URL_S3=https://s3-fips.us-east-1.amazonaws.com"},
		{"http|address=https://Example.com:443/s?token=one", "http|$TF_HTTP_ADDRESS=https://me:pw@example.com/s/?token=two"},
		{"http|address=http://127.0.0.1:8080/s", "http|address=http://localhost:8080/s|$TF_HTTP_ADDRESS=http://ignored/t"},
		{"pg|conn_str=postgres://me:pw@db/states", "pg|$PG_CONN_STR=host=db port = 5432 dbname='states' password='a b'"},
		{"pg|conn_str=postgres://db/states", "pg|schema_name=terraform_remote_state|$PGHOST=db|$PGDATABASE=states"},
		{"remote@prod|organization=o|workspaces.prefix=app-", "cloud@app-prod|$TF_CLOUD_ORGANIZATION=o"},
		{"state_store|place=a|token=one", "state_store|place=a|token=two"},
	} {
		assert.Equal(t, backend(pair[0]).ID(), backend(pair[1]).ID(), pair)
	}
}

func TestOtherStatesHaveOtherIdentitiesAndNames(t *testing.T) {
	for _, pair := range [][2]string{
		{"s3@dev|bucket=b|key=k", "s3@dev|bucket=b|key=k|workspace_key_prefix=team"},
		{"s3@dev|bucket=b|key=k", "s3@dev|bucket=b|key=k|workspace_key_prefix="},
		{"http|$TF_HTTP_ADDRESS=http://h/network", "http|$TF_HTTP_ADDRESS=http://h/billing"},
		{"http|address=http://h/state?name=a", "http|address=http://h/state?name=b"},
		{"pg|$PG_CONN_STR=postgres://db/a", "pg|$PG_CONN_STR=postgres://db/b"},
		{"pg|conn_str=host=db dbname=a", "pg|conn_str=host=db dbname=b"},
		{"pg|conn_str=postgres://db|$PGDATABASE=a", "pg|conn_str=postgres://db|$PGDATABASE=b"},
		{"pg|conn_str=postgres://db/a|$PG_SCHEMA_NAME=x", "pg|conn_str=postgres://db/a|$PG_SCHEMA_NAME=y"},
		{"kubernetes|secret_suffix=s|$KUBE_NAMESPACE=a", "kubernetes|secret_suffix=s|$KUBE_NAMESPACE=b"},
		{"remote|organization=o|workspaces.name=a", "remote|organization=o|workspaces.name=b"},
		{"gcs@a|bucket=b", "gcs@b|bucket=b"},
		{"state_store|place=a", "state_store|place=b"},
	} {
		a, b := backend(pair[0]), backend(pair[1])
		assert.NotEqual(t, a.ID(), b.ID(), pair)
		assert.NotEqual(t, a.Name(), b.Name(), pair)
	}
}

func TestTheServerCountsInTheIdentityAlone(t *testing.T) {
	for _, pair := range [][2]string{
		{"pg|conn_str=postgres://staging/states", "pg|conn_str=postgres://prod/states"},
		{"http|address=http://staging/s", "http|address=http://prod/s"},
		{"s3|bucket=b|key=k", "s3|bucket=b|key=k|endpoints.s3=http://minio:9000"},
		{"gcs|bucket=b", "gcs|bucket=b|$GOOGLE_STORAGE_CUSTOM_ENDPOINT=http://localhost:4443/storage/v1/"},
		{"consul|path=p|$CONSUL_NAMESPACE=a", "consul|path=p|$CONSUL_NAMESPACE=b"},
		{"consul|path=p|$CONSUL_HTTP_ADDR=a:8500", "consul|path=p|$CONSUL_HTTP_ADDR=b:8500"},
	} {
		a, b := backend(pair[0]), backend(pair[1])
		assert.NotEqual(t, a.ID(), b.ID(), pair)
		assert.Equal(t, a.Name(), b.Name(), pair)
	}
}

func TestANameThatWasRightStays(t *testing.T) {
	for text, name := range map[string]string{
		"s3@dev|bucket=b|key=app/state":                            "s3:b/app/state/dev",
		"s3|bucket=b|key=k|workspace_key_prefix=team":              "s3:b/k/default",
		"http|address=https://me:pw@h/api/state/1?token=x":         "http:api/state/1/default",
		"pg@dev|conn_str=postgres://me:pw@db/states|schema_name=s": "pg:s/states/dev",
		"azurerm|storage_account_name=a|container_name=c|key=k":    "azurerm:k/a/c/default",
		"cloud@app|organization=o|workspaces.name=app":             "cloud:o/app",
	} {
		assert.Equal(t, name, backend(text).Name())
		assert.Equal(t, name, backend(text).FirstName())
	}
}

func TestNoCredentialShows(t *testing.T) {
	for _, text := range []string{
		"http|address=https://me:SECRET@h/s?code=SECRET|password=SECRET",
		"pg|conn_str=postgres://me:SECRET@db/a?password=SECRET",
		"pg|conn_str=password='SECRET host=SECRET' host=db",
		"pg|conn_str=postgres://me:SECRET%@db/a",
		"consul|address=me:SECRET@h:8500|access_token=SECRET",
		"unknown|anything=SECRET",
	} {
		b := backend(text)
		assert.NotContains(t, strings.ToUpper(fmt.Sprint(b.ID(), b.Name())), "SECRET")
	}
}
