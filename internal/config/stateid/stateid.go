// Package stateid works out which state a backend's configuration means.
// Nothing that it returns holds a credential.
package stateid

import (
	"cmp"
	"net/url"
	"path"
	"strings"
)

// DefaultWorkspace is the engines' workspace where none is selected.
const DefaultWorkspace = "default"

// Backend is the effective configuration of a backend.
type Backend struct {
	Type string // empty is local
	// Settings holds the arguments that are strings. That of a nested block is named as in "workspaces.name".
	Settings  map[string]string
	Workspace string // empty is the default one
	// Getenv gives the environment, from which backends take what is not set. It may be nil.
	Getenv func(name string) string
}

// ID is the identity of a state: two configurations mean one state if their IDs are equal.
type ID struct {
	Type string `json:"type"`
	// Server is empty where the place alone is unique, as a bucket at AWS is.
	Server string `json:"server,omitempty"`
	// Place is where the state is on that server. For a local state it is the path, as configured.
	Place string `json:"place"`
}

func (id ID) String() string {
	if id.Server == "" {
		return id.Type + ":" + id.Place
	}
	return id.Type + ":" + id.Place + " on " + id.Server
}

// IsLocal reports whether the state is a file.
func (b Backend) IsLocal() bool { return b.Type == "" || b.Type == "local" }

func (b Backend) workspace() string { return cmp.Or(b.Workspace, DefaultWorkspace) }

// setting returns an argument or, if that is not set, the first of the environment variables that is.
func (b Backend) setting(name string, variables ...string) string {
	value := b.Settings[name]
	for _, variable := range variables {
		if value == "" && b.Getenv != nil {
			value = b.Getenv(variable)
		}
	}
	return value
}

// inWorkspace returns where the backend keeps the default workspace, or any other.
func (b Backend) inWorkspace(ifDefault, otherwise string) string {
	if b.workspace() == DefaultWorkspace {
		return ifDefault
	}
	return otherwise
}

// ID returns the state's identity.
func (b Backend) ID() ID {
	bucket, key, prefix := b.setting("bucket"), b.setting("key"), b.setting("prefix")
	workspace := b.workspace()
	id := ID{Type: b.Type}
	switch b.Type {
	case "", "local":
		dir := cmp.Or(b.setting("workspace_dir"), "terraform.tfstate.d")
		file := b.inWorkspace(cmp.Or(b.setting("path"), "terraform.tfstate"), path.Join(dir, workspace, "terraform.tfstate"))
		id.Type, id.Place = "local", path.Clean(file)
	case "s3":
		endpoint := cmp.Or(b.setting("endpoints.s3"), b.setting("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"))
		id.Server = serverOutside(".amazonaws.com", endpoint)
		id.Place = path.Join(bucket, b.inWorkspace(key, path.Join(b.keyPrefix(), workspace, key)))
	case "oci":
		id.Place = path.Join(b.setting("namespace"), bucket, b.inWorkspace(key, path.Join(b.keyPrefix(), workspace, key)))
	case "oss", "cos":
		id.Place = path.Join(bucket, prefix, b.inWorkspace(key, path.Join(workspace, key)))
	case "gcs":
		endpoint := b.setting("storage_custom_endpoint", "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT", "STORAGE_EMULATOR_HOST")
		id.Server = serverOutside(".googleapis.com", endpoint)
		id.Place = path.Join(bucket, prefix, workspace+".tfstate")
	case "azurerm":
		id.Place = path.Join(b.setting("storage_account_name"), b.setting("container_name"), b.inWorkspace(key, key+"env:"+workspace))
	case "consul":
		id.Server = server(cmp.Or(b.setting("address", "CONSUL_HTTP_ADDR"), "localhost:8500"))
		id.Place = path.Join(b.setting("datacenter"), b.setting("namespace", "CONSUL_NAMESPACE"), b.setting("path")+b.inWorkspace("", "-env:"+workspace))
	case "kubernetes":
		id.Server = cmp.Or(server(b.setting("host", "KUBE_HOST")), b.setting("config_context", "KUBE_CTX"))
		id.Place = path.Join(cmp.Or(b.setting("namespace", "KUBE_NAMESPACE"), "default"), b.setting("secret_suffix"), workspace)
	case "http":
		address := b.httpAddress()
		id.Server = server(address.Host)
		id.Place = strings.Trim(address.Path, "/") + distinguishing(address.Query())
	case "pg":
		address, database := b.postgres()
		schema := cmp.Or(b.setting("schema_name", "PG_SCHEMA_NAME"), "terraform_remote_state")
		id.Server = address
		id.Place = path.Join(database, schema, cmp.Or(b.setting("table_name", "PG_TABLE_NAME"), "states"), workspace)
	case "remote", "cloud":
		id.Type = "remote"
		id.Server = server(cmp.Or(b.setting("hostname", "TF_CLOUD_HOSTNAME"), "app.terraform.io"))
		id.Place = path.Join(b.setting("organization", "TF_CLOUD_ORGANIZATION"), b.remoteWorkspace())
	default: // we do not know which settings matter, so all do
		id.Place = workspace + distinguishing(b.allSettings())
	}
	return id
}

func (b Backend) defaultKeyPrefix() string {
	if b.Type == "oci" {
		return "tf-state-env"
	}
	return "env:"
}

func (b Backend) keyPrefix() string {
	if prefix, isSet := b.Settings["workspace_key_prefix"]; isSet { // an empty one counts
		return prefix
	}
	return b.defaultKeyPrefix()
}

func (b Backend) httpAddress() *url.URL {
	address, err := url.Parse(b.setting("address", "TF_HTTP_ADDRESS"))
	if err != nil {
		return &url.URL{} // the engine refuses it
	}
	return address
}

func (b Backend) remoteWorkspace() string {
	return cmp.Or(b.setting("workspaces.name"), b.setting("workspaces.prefix")+b.workspace())
}

func (b Backend) allSettings() url.Values {
	values := url.Values{}
	for name, value := range b.Settings {
		values.Set(name, value)
	}
	return values
}
