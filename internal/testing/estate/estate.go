// Package estate writes large, already applied workspaces with a few pending
// changes, for benchmarks. They use only the built-in terraform_data, and their
// state is written directly, because applying it would take the engines hours.
package estate

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Shape is a way to lay a workspace out.
type Shape string

// In the first two shapes a network feeds services of 20 instances. Service 7
// and the last one have a change that replaces their database, and cascades.
const (
	Flat    Shape = "flat"    // every service is written out in the root module
	Modules Shape = "modules" // every service is a call of one module
	Chain   Shape = "chain"   // each resource reads the one before it
	Wide    Shape = "wide"    // one resource has all the instances
	Hub     Shape = "hub"     // every resource reads the same one
	Nested  Shape = "nested"  // modules ten deep, each calling the next twice
)

// In these shapes a few blocks have an instance for each tenant in one YAML
// file. Nothing is pending until [RaiseRelease].
const (
	TenantResources Shape = "resources" // four resources, so 4 instances a tenant
	TenantCounts    Shape = "counts"    // the same with count
	TenantModules   Shape = "calls"     // two module calls, with 21 instances a tenant
)

// Write makes a workspace of about that many instances in the existing
// directory dir, and returns a typical target.
func Write(dir string, shape Shape, instances int) (selector string, err error) {
	return write(dir, shape, instances, false)
}

// WriteSlice makes only what the typical target of Flat or Modules needs.
// The engine's time on that is the floor for a scoped plan.
func WriteSlice(dir string, shape Shape) (selector string, err error) {
	return write(dir, shape, 0, true)
}

func write(dir string, shape Shape, instances int, sliced bool) (selector string, err error) {
	file, err := os.Create(filepath.Join(dir, "terraform.tfstate"))
	if err != nil {
		return "", err
	}
	w := &writer{files: map[string]*strings.Builder{}, state: bufio.NewWriter(file)}
	fmt.Fprintf(w.state, "{\n  \"version\": 4,\n  \"terraform_version\": \"1.5.7\",\n  \"serial\": 1,\n  \"lineage\": %q,\n  \"outputs\": {},\n  \"resources\": [", id("estate"))
	switch shape {
	case Flat, Modules:
		selector = w.services(shape, max(instances/(workers+4), 9), sliced)
	case TenantResources, TenantCounts, TenantModules:
		selector = w.tenants(shape, instances, sliced)
	case Pairs, Labels, Splats:
		w.ordinary(shape, instances)
	case Chain, Hub:
		selector = w.linked(shape, instances)
	case Wide:
		selector = w.wide(instances)
	case Nested:
		selector = w.nested(instances)
	default:
		err = fmt.Errorf("there is no shape %q", shape)
	}
	fmt.Fprint(w.state, "\n  ],\n  \"check_results\": null\n}\n")
	err = errors.Join(err, w.state.Flush(), file.Close())
	for name, text := range w.files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text.String()), 0o644))
	}
	return selector, err
}

type writer struct {
	files     map[string]*strings.Builder
	state     *bufio.Writer
	separator string
}

func (w *writer) hcl(name, format string, args ...any) {
	if w.files[name] == nil {
		w.files[name] = &strings.Builder{}
	}
	fmt.Fprintf(w.files[name], format+"\n", args...)
}

func id(address string) string {
	sum := sha256.Sum256([]byte(address))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

type typed struct {
	Value string `json:"value"`
	Type  string `json:"type"`
}

type instance struct {
	Key        json.RawMessage `json:"index_key,omitempty"`
	Version    int             `json:"schema_version"`
	Attributes struct {
		ID       string `json:"id"`
		Input    *typed `json:"input"`
		Output   *typed `json:"output"`
		Triggers *typed `json:"triggers_replace"`
	} `json:"attributes"`
	Sensitive    [0]string `json:"sensitive_attributes"`
	Dependencies []string  `json:"dependencies,omitempty"`
}

func text(value string) *typed {
	if value == "" {
		return nil
	}
	return &typed{value, "string"}
}

func newInstance(id, input, trigger string, dependencies []string) instance {
	one := instance{Dependencies: slices.Sorted(slices.Values(dependencies))}
	a := &one.Attributes
	a.ID, a.Input, a.Output, a.Triggers = id, text(input), text(input), text(trigger)
	return one
}

// record adds a resource to the state, and returns its instances' ids, joined
// by commas. With a count, each input is "worker-" and its index.
func (w *writer) record(module, name string, count int, input, trigger string, dependencies ...string) string {
	instances, ids := make([]instance, max(count, 1)), make([]string, max(count, 1))
	for i := range instances {
		ids[i] = id(fmt.Sprint(module, name, "/", i))
		if count == 0 {
			instances[i] = newInstance(ids[i], input, trigger, dependencies)
			continue
		}
		instances[i] = newInstance(ids[i], fmt.Sprint("worker-", i), trigger, dependencies)
		instances[i].Key = fmt.Append(nil, i)
	}
	w.recordInstances(module, name, instances)
	return strings.Join(ids, ",")
}

func (w *writer) recordInstances(module, name string, instances []instance) {
	encoded, _ := json.MarshalIndent(struct { // these types always encode
		Module    string     `json:"module,omitempty"`
		Mode      string     `json:"mode"`
		Type      string     `json:"type"`
		Name      string     `json:"name"`
		Provider  string     `json:"provider"`
		Instances []instance `json:"instances"`
	}{module, "managed", "terraform_data", name, `provider["terraform.io/builtin/terraform"]`, instances}, "    ", "  ")
	fmt.Fprintf(w.state, "%s\n    %s", w.separator, encoded)
	w.separator = ","
}

const (
	workers = 16
	service = `resource "terraform_data" "%[1]ssubnet" {
  input = %[2]s
}

resource "terraform_data" "%[1]sdb" {
  input            = terraform_data.%[1]ssubnet.id
  triggers_replace = %[3]s
}

resource "terraform_data" "%[1]sworker" {
  count            = 16
  input            = "worker-${count.index}"
  triggers_replace = terraform_data.%[1]sdb.id
}

resource "terraform_data" "%[1]slb" {
  input = join(",", terraform_data.%[1]sworker[*].id)
}

resource "terraform_data" "%[1]sdns" {
  input = terraform_data.%[1]slb.id
}
`
)

// network returns the network's id.
func (w *writer) network() string {
	w.hcl("network.tf", "resource \"terraform_data\" \"network\" {\n  input = \"10.0.0.0/8\"\n}\n\nlocals {\n  network_id = terraform_data.network.id\n}")
	return w.record("", "network", 0, "10.0.0.0/8", "")
}

func (w *writer) serviceModule() {
	w.hcl("service/main.tf", "variable \"network_id\" {}\nvariable \"release\" {}\n")
	w.hcl("service/main.tf", service, "", "var.network_id", "var.release")
}

// recordService adds a service to the state. Its blocks' addresses start with base, and all depend on upstream.
func (w *writer) recordService(module, prefix, base, network string, upstream ...string) {
	chain := slices.Concat(upstream, []string{base + "subnet", base + "db", base + "worker", base + "lb"})
	n := len(upstream)
	subnet := w.record(module, prefix+"subnet", 0, network, "", chain[:n]...)
	db := w.record(module, prefix+"db", 0, subnet, "v1", chain[:n+1]...)
	pool := w.record(module, prefix+"worker", workers, "", db, chain[:n+2]...)
	lb := w.record(module, prefix+"lb", 0, pool, "", chain[:n+3]...)
	w.record(module, prefix+"dns", 0, lb, "", chain...)
}

func (w *writer) services(shape Shape, count int, sliced bool) string {
	network := w.network()
	for n := range count {
		if sliced && n != 7 {
			continue
		}
		team, release := fmt.Sprintf("team%d.tf", n/25), `"v1"`
		if n == 7 || n == count-1 {
			release = `"v2"`
		}
		module, prefix := "", fmt.Sprintf("s%d_", n)
		if shape == Modules {
			module, prefix = fmt.Sprint("module.s", n), ""
			w.hcl(team, "module \"s%d\" {\n  source     = \"./service\"\n  network_id = local.network_id\n  release    = %s\n}\n", n, release)
		} else {
			w.hcl(team, service, prefix, "local.network_id", release)
		}
		base := strings.TrimPrefix(module+".terraform_data.", ".") + prefix
		w.recordService(module, prefix, base, network, "terraform_data.network")
	}
	if shape == Modules {
		w.serviceModule()
		return "module.s7"
	}
	return "terraform_data.s7_dns"
}

// linked records only direct dependencies: a real chain's lists would be quadratic.
func (w *writer) linked(shape Shape, count int) string {
	w.hcl("part0.tf", "resource \"terraform_data\" \"r0\" {}\n")
	ids := []string{w.record("", "r0", 0, "", "")}
	for n := 1; n < count; n++ {
		read := 0
		if shape == Chain {
			read = n - 1
		}
		w.hcl(fmt.Sprintf("part%d.tf", n/500), "resource \"terraform_data\" \"r%d\" {\n  input = terraform_data.r%d.id\n}\n", n, read)
		ids = append(ids, w.record("", fmt.Sprint("r", n), 0, ids[read], "", fmt.Sprint("terraform_data.r", read)))
	}
	if shape == Chain {
		return fmt.Sprint("terraform_data.r", count-1)
	}
	return "terraform_data.r0"
}

func (w *writer) wide(count int) string {
	w.hcl("main.tf", "resource \"terraform_data\" \"pool\" {\n  count = %d\n  input = \"worker-${count.index}\"\n}", count)
	w.record("", "pool", count, "", "")
	return "terraform_data.pool[7]"
}

func (w *writer) nested(instances int) string {
	const depth = 10
	count := max(instances>>depth, 1)
	w.hcl(fmt.Sprintf("level%d/main.tf", depth), "resource \"terraform_data\" \"leaf\" {\n  count = %d\n  input = \"worker-${count.index}\"\n}", count)
	modules := []string{""}
	for level := range depth {
		name, source := fmt.Sprintf("level%d/main.tf", level), fmt.Sprint("../level", level+1)
		if level == 0 {
			name, source = "main.tf", source[1:]
		}
		w.hcl(name, "module \"a\" {\n  source = %[1]q\n}\n\nmodule \"b\" {\n  source = %[1]q\n}", source)
		var children []string
		for _, parent := range modules {
			children = append(children, parent+".module.a", parent+".module.b")
		}
		modules = children
	}
	for _, module := range modules {
		w.record(module[1:], "leaf", count, "", "")
	}
	return modules[0][1:]
}
