package estate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const (
	tenantsFile  = "tenants.yaml"
	editedTenant = "t7"

	tenantResources = `resource "terraform_data" "subnet" {
  for_each = local.tenants
  input    = local.network_id
}

resource "terraform_data" "db" {
  for_each         = local.tenants
  input            = terraform_data.subnet[each.key].id
  triggers_replace = each.value.release
}

resource "terraform_data" "lb" {
  for_each         = terraform_data.db
  triggers_replace = each.value.id
}

resource "terraform_data" "dns" {
  for_each = local.tenants
  input    = terraform_data.lb[each.key].id
}`

	tenantCounts = `locals {
  releases = values(local.tenants)[*].release
}

resource "terraform_data" "subnet" {
  count = length(local.releases)
  input = local.network_id
}

resource "terraform_data" "db" {
  count            = length(local.releases)
  input            = terraform_data.subnet[count.index].id
  triggers_replace = local.releases[count.index]
}

resource "terraform_data" "lb" {
  count            = length(local.releases)
  triggers_replace = terraform_data.db[count.index].id
}

resource "terraform_data" "dns" {
  count = length(local.releases)
  input = terraform_data.lb[count.index].id
}`

	tenantModules = `module "segment" {
  source     = "./segment"
  for_each   = local.tenants
  network_id = local.network_id
}

module "service" {
  source     = "./service"
  for_each   = local.tenants
  network_id = module.segment[each.key].id
  release    = each.value.release
}`

	segment = `variable "network_id" {}

resource "terraform_data" "this" {
  input = var.network_id
}

output "id" {
  value = terraform_data.this.id
}`
)

// WriteTenantSlice makes what someone would cut by hand to plan one tenant: the
// YAML file is whole, its entries are filtered, and the state has no other tenant.
func WriteTenantSlice(dir string, shape Shape, instances int) (selector string, err error) {
	return write(dir, shape, instances, true)
}

// RaiseRelease edits one line of the YAML file, which replaces the database of the typical
// target's tenant. That makes 3 changes in TenantResources, and 18 in TenantModules.
func RaiseRelease(dir string) error {
	return editTenants(dir, func(tenants []byte) []byte {
		const entry = "\n" + editedTenant + ":\n  release: "
		return bytes.Replace(tenants, []byte(entry+"v1"), []byte(entry+"v2"), 1)
	})
}

// RaiseReleases does the same for a percentage of the tenants.
func RaiseReleases(dir string, percent int) error {
	return editTenants(dir, func(tenants []byte) []byte {
		old := []byte("release: v1")
		return bytes.Replace(tenants, old, []byte("release: v2"), bytes.Count(tenants, old)*percent/100)
	})
}

func editTenants(dir string, edit func([]byte) []byte) error {
	path := filepath.Join(dir, tenantsFile)
	tenants, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, edit(tenants), 0o644)
}

func (w *writer) tenants(shape Shape, instances int, sliced bool) (selector string) {
	perTenant := 4
	if shape == TenantModules {
		perTenant = workers + 5
	}
	keys := make([]string, max(instances/perTenant, 9))
	for n := range keys {
		keys[n] = fmt.Sprint("t", n)
	}
	slices.Sort(keys)
	for _, key := range keys {
		w.hcl(tenantsFile, "%s:\n  release: v1", key)
	}

	tenants := `yamldecode(file("${path.module}/` + tenantsFile + `"))`
	if sliced {
		tenants = fmt.Sprintf("{ for k, v in %s : k => v if k == %q }", tenants, editedTenant)
		keys = []string{editedTenant}
	}
	w.hcl("tenants.tf", "locals {\n  tenants = %s\n}", tenants)
	if shape == TenantModules {
		w.tenantModules(keys)
		return fmt.Sprintf("module.service[%q]", editedTenant)
	}
	w.tenantResources(shape, keys)
	if shape == TenantCounts {
		return fmt.Sprintf("terraform_data.dns[%d]", slices.Index(keys, editedTenant))
	}
	return fmt.Sprintf("terraform_data.dns[%q]", editedTenant)
}

func (w *writer) tenantResources(shape Shape, keys []string) {
	w.hcl("main.tf", "%s", map[Shape]string{TenantResources: tenantResources, TenantCounts: tenantCounts}[shape])
	network := w.network()
	chain := []string{"terraform_data.network", "terraform_data.subnet", "terraform_data.db", "terraform_data.lb"}
	blocks := map[string][]instance{}
	for index, key := range keys {
		add := func(name, input, trigger string, dependencies []string) string {
			one := newInstance(id(name+"/"+key), input, trigger, dependencies)
			one.Key = fmt.Appendf(nil, "%q", key)
			if shape == TenantCounts {
				one.Key = fmt.Append(nil, index)
			}
			blocks[name] = append(blocks[name], one)
			return one.Attributes.ID
		}
		subnet := add("subnet", network, "", chain[:1])
		db := add("db", subnet, "v1", chain[:2])
		lb := add("lb", "", db, chain[:3])
		add("dns", lb, "", chain)
	}
	for _, name := range []string{"subnet", "db", "lb", "dns"} {
		w.recordInstances("", name, blocks[name])
	}
}

func (w *writer) tenantModules(keys []string) {
	w.hcl("main.tf", tenantModules)
	w.hcl("segment/main.tf", segment)
	w.serviceModule()
	network := w.network()
	for _, key := range keys {
		ownSegment := w.record(fmt.Sprintf("module.segment[%q]", key), "this", 0, network, "", "terraform_data.network")
		w.recordService(fmt.Sprintf("module.service[%q]", key), "", "module.service.terraform_data.", ownSegment,
			"terraform_data.network", "module.segment.terraform_data.this")
	}
}
