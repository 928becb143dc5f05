package stateid

import (
	"maps"
	"net/url"
	"strings"
)

// Name returns the name of a remote state in a ledger. One server has many
// names, and runs on one state must see each other, so the server does not count.
//
// It is [Backend.FirstName] wherever that tells states apart, so that ledgers keep their runs.
func (b Backend) Name() string {
	effective := b
	effective.Settings = map[string]string{}
	maps.Copy(effective.Settings, b.Settings)
	fromEnvironment := func(name, variable string) { effective.Settings[name] = b.setting(name, variable) }

	var suffix string
	switch b.Type {
	case "s3", "oci":
		if b.keyPrefix() != b.defaultKeyPrefix() {
			suffix = b.inWorkspace("", "#"+b.keyPrefix())
		}
	case "kubernetes":
		fromEnvironment("namespace", "KUBE_NAMESPACE")
	case "http":
		fromEnvironment("address", "TF_HTTP_ADDRESS")
		suffix = distinguishing(b.httpAddress().Query())
	case "pg":
		fromEnvironment("schema_name", "PG_SCHEMA_NAME")
		fromEnvironment("table_name", "PG_TABLE_NAME")
		_, database := b.postgres()
		effective.Settings["conn_str"] = "postgres:///" + url.PathEscape(database)
	case "remote", "cloud":
		fromEnvironment("organization", "TF_CLOUD_ORGANIZATION")
		effective.Workspace = b.remoteWorkspace()
	case "gcs", "azurerm", "oss", "cos", "consul":
	default:
		suffix = distinguishing(b.allSettings())
	}
	return effective.FirstName() + suffix
}

// locators are the settings that make up a name, in its order.
var locators = []string{
	"bucket", "key", "prefix", "path", "storage_account_name", "container_name",
	"schema_name", "table_name", "organization", "namespace", "secret_suffix",
}

// FirstName returns the name that the first release gave a remote state, and has stored in specs and recovery files.
func (b Backend) FirstName() string {
	var names []string
	for _, setting := range locators {
		if value := b.Settings[setting]; value != "" {
			names = append(names, value)
		}
	}
	for _, address := range []string{b.Settings["address"], b.Settings["conn_str"]} {
		if parsed, err := url.Parse(address); err == nil && parsed.Scheme != "" {
			names = append(names, strings.Trim(parsed.Path, "/"))
		}
	}
	return b.Type + ":" + strings.Join(append(names, b.workspace()), "/")
}
