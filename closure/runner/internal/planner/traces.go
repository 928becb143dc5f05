package planner

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	configslice "github.com/tfclosure/tfclosure/internal/config/slice"
	"github.com/tfclosure/tfclosure/internal/proof"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/plan"
	"github.com/tfclosure/tfclosure/target"
)

// The sandbox can show in a plan where only evaluation could tell: through a computed path, a template, or a provider's own doing.

// pathsShown refuses each change that has the sandbox's own path.
func (s *sandbox) pathsShown(planJSON []byte) (found diag.List) {
	name := []byte(filepath.Base(s.dir.Path()) + "/" + configslice.MirrorDir)
	if !bytes.Contains(planJSON, name) {
		return nil
	}
	var changes struct {
		Resources []struct {
			Address string
			Change  json.RawMessage
		} `json:"resource_changes"`
		Outputs properties `json:"output_changes"`
	}
	_ = json.Unmarshal(planJSON, &changes) // it has been parsed before
	check := func(subject string, change []byte) {
		if bytes.Contains(change, name) {
			found = append(found, diag.Errorf(diag.Unproven, "%s would get the path of the temporary directory in which the slice is planned", subject).
				WithDetail("That comes from abspath inside a template, or from a provider or a program that reports its working directory.").
				WithFix("call abspath outside the template, and pass the value in").WithFix("use the engine's own plan and apply"))
		}
	}
	for _, resource := range changes.Resources {
		check(resource.Address, resource.Change)
	}
	for _, output := range slices.Sorted(maps.Keys(changes.Outputs)) {
		check("output."+output, changes.Outputs[output])
	}
	return found
}

var pathArgument = regexp.MustCompile(`(^|_)(file|filename|dir|directory|path|source)$`)

// sourcesRead refuses each data source that has been pointed at the files that a slice replaces.
func (s *sandbox) sourcesRead(made *plan.Plan) (found diag.List) {
	if !s.hasData {
		return nil
	}
	data := proof.DataIn(made)
	for _, address := range slices.SortedFunc(maps.Keys(data), target.Address.Compare) {
		in := jsonscan.New(data[address].Values)
		for key := range in.Object() {
			argument := string(key)
			if in.Peek() != '"' || argument == "working_dir" || !pathArgument.MatchString(argument) {
				continue
			}
			if name := in.Text(); name != "" && configslice.ShowsSlice(path.Clean(name)) {
				found = append(found, configslice.ReadsRoot(address.String(), argument))
			}
		}
	}
	return found
}
