package proof

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/internal/instances"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/scrub"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// Of returns what a plan has shown of what it has planned. The caller adds the engine, and the slice's blocks.
func Of(p *plan.Plan, planned target.Set) instances.Showing {
	shown := instances.Showing{Planned: planned, Unchanged: map[instances.Subject]bool{}}
	var changing, drifted []target.Address
	for change := range p.Changes() {
		address := change.Address()
		if previous, moved := change.PreviousAddress(); moved {
			changing = append(changing, previous)
		}
		if change.Mutates() || change.Action() == plan.ReadData {
			changing = append(changing, address)
		} else {
			shown.Unchanged[instances.Subject{Block: address.Block(), At: address}] = true
		}
	}
	for deferred := range p.Deferred() {
		changing = append(changing, deferred.Change.Address().Unkeyed())
	}
	for found := range p.ExplainDrift() {
		drifted = append(drifted, found.Address)
	}
	for output := range p.Outputs() {
		shown.Unchanged[instances.Subject{Block: target.NewBlock(target.Address{}, target.Output, output.Name())}] = !output.Action().Mutates()
	}
	for check := range p.Checks() {
		if subject, isBlock := subjectOf(check); isBlock {
			shown.Unchanged[subject] = check.Status() == "pass"
		}
	}
	shown.Changing, shown.Drifted = target.NewSet(changing...), target.NewSet(drifted...)

	shown.HasRead = func(selector target.Address) bool {
		return planned.Contains(selector) && !shown.Changing.Overlaps(selector)
	}
	// A data source that was not read is in the plan as the state had it.
	shown.Data = DataIn(p)
	maps.DeleteFunc(shown.Data, func(address target.Address, _ instances.Data) bool { return !shown.HasRead(address) })
	return shown
}

// checkBlock matches how the engines display an instance of a check block, and no resource, output or variable.
var checkBlock = regexp.MustCompile(`^(?:(.+)\.)?check\.([^."\[]+)$`)

func subjectOf(check plan.Check) (subject instances.Subject, isBlock bool) {
	found := checkBlock.FindStringSubmatch(check.Subject())
	if found == nil {
		return subject, false
	}
	var err error
	if found[1] != "" {
		subject.At, err = target.Parse(found[1])
	}
	subject.Block = target.NewBlock(subject.At.Unkeyed(), target.Check, found[2])
	return subject, err == nil && (subject.At.IsRoot() || subject.At.Kind() == target.Module)
}

// DataIn returns the data sources of a plan's prior state.
func DataIn(p *plan.Plan) map[target.Address]instances.Data {
	var text bytes.Buffer
	_, _ = p.WriteTo(&text) // without it, nothing counts as read
	data, in := map[target.Address]instances.Data{}, jsonscan.New(text.Bytes())
	var search func()
	search = func() {
		for key := range in.Object() {
			switch string(key) {
			case "prior_state", "values", "root_module":
				search()
			case "child_modules":
				for range in.Array() {
					search()
				}
			case "resources":
				for range in.Array() {
					addData(data, in)
				}
			}
		}
	}
	search()
	return data
}

func addData(data map[target.Address]instances.Data, in *jsonscan.Scanner) {
	var name, mode string
	var result instances.Data
	for key := range in.Object() {
		switch string(key) {
		case "address":
			name = in.Text()
		case "mode":
			mode = in.Text()
		case "values":
			result.Values = in.Skip()
		case "sensitive_values":
			result.Sensitive = in.Skip()
		}
	}
	if mode != "data" {
		return
	}
	if address, err := target.Parse(name); err == nil {
		data[address] = result
	}
}

// choosesWhere matches the settings by which a provider's environment, and not its block, says what it manages.
var choosesWhere = regexp.MustCompile(`REGION|ZONE|LOCATION|PROJECT|PROFILE|ACCOUNT|SUBSCRIPTION|TENANT|OWNER|ORGANIZATION|ENDPOINT|HOST|ADDR|TAGS|CTX|CONTEXT|NAMESPACE|ENVIRONMENT|BETA`)

// otherPrefixes are those of a provider's variables besides its name.
var otherPrefixes = map[string][]string{
	"aws": {"TF_AWS"}, "awscc": {"AWS"}, "azurerm": {"ARM"}, "azuread": {"ARM"}, "azapi": {"ARM"},
	"google": {"CLOUDSDK", "GCLOUD"}, "google-beta": {"GOOGLE", "CLOUDSDK", "GCLOUD"}, "kubernetes": {"KUBE"}, "helm": {"KUBE"},
}

// Engine returns instances.Facts.Engine. Credentials do not count, since they are renewed all the time.
func Engine(nameAndVersion string, g *graph.Graph, environment []string) string {
	var prefixes []string
	for node := range g.Nodes(target.Provider) {
		name := path.Base(node.Provider)
		prefixes = append(append(prefixes, strings.ToUpper(name)), otherPrefixes[name]...)
	}
	settings := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		isOfProvider := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix+"_") })
		if isOfProvider && choosesWhere.MatchString(name) && !scrub.IsCredentialName(name) && !strings.HasPrefix(name, "GITHUB_REPOSITORY") {
			settings[name] = value
		}
	}
	return fmt.Sprintf("%s %q", nameAndVersion, settings)
}

// WrittenFiles returns the files that data sources have written, as archive_file does.
func WrittenFiles(data map[target.Address]instances.Data) (names []string) {
	for _, result := range data {
		in := jsonscan.New(result.Values)
		for key := range in.Object() {
			if string(key) == "output_path" && in.Peek() == '"' {
				names = append(names, in.Text())
			}
		}
	}
	return names
}
