// Package scenario sets up the workspaces in testdata/scenarios, and holds the
// rules by which a scoped run is judged. That directory's README states both.
package scenario

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
)

// Scenario is scenario.json, and the files beside it.
type Scenario struct {
	About       string            `json:"about"`
	Engines     []string          `json:"engines"`
	Targets     []string          `json:"targets"`
	Excludes    []string          `json:"excludes,omitempty"`
	Replace     []string          `json:"replace,omitempty"`
	Destroy     bool              `json:"destroy,omitempty"`
	Vars        map[string]string `json:"vars,omitempty"`
	Workspace   string            `json:"workspace,omitempty"`
	Taint       []string          `json:"taint,omitempty"`
	Depose      []string          `json:"depose,omitempty"`
	Unrelated   []string          `json:"unrelated,omitempty"`
	MayWiden    []string          `json:"may_widen,omitempty"`
	Changed     bool              `json:"changed,omitempty"`
	LeavesOut   []string          `json:"leaves_out,omitempty"`
	MayLeaveOut []string          `json:"may_leave_out,omitempty"`
	Refuse      bool              `json:"refuse,omitempty"`
	MaySucceed  bool              `json:"may_succeed,omitempty"`

	Name          string              `json:"-"`
	Before, After enginetest.Files    `json:"-"`
	Beside        enginetest.Files    `json:"-"` // relative to the root module
	Expected      map[string]Expected `json:"-"`
}

// Expected is what one engine was seen to plan. Actions are joined with commas.
type Expected struct {
	Targeted        map[string]string `json:"targeted"`
	Full            map[string]string `json:"full"`
	TargetedError   string            `json:"targeted_error"`
	FullError       string            `json:"full_error"`
	TargetedOutputs map[string]string `json:"targeted_outputs"`
	FullOutputs     map[string]string `json:"full_outputs"`
	Moved           map[string]string `json:"moved"`
	FullMoved       map[string]string `json:"full_moved"`
	Importing       []string          `json:"importing"`
	FullImporting   []string          `json:"full_importing"`
	TargetedChecks  map[string]string `json:"targeted_checks"`
}

// Load reads every scenario in dir.
func Load(t testing.TB, dir string) []Scenario {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*", "scenario.json"))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	var all []Scenario
	for _, name := range names {
		folder := os.DirFS(filepath.Dir(name))
		s := Scenario{Name: filepath.Base(filepath.Dir(name)), Before: enginetest.Files{}, After: enginetest.Files{}, Beside: enginetest.Files{}}
		require.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(folder, path)
			switch first, rest, _ := strings.Cut(path, "/"); {
			case err != nil:
			case first == "scenario.json":
				err = json.Unmarshal(data, &s)
			case first == "expected.json":
				err = json.Unmarshal(data, &s.Expected)
			case first == "before":
				s.Before[rest] = string(data)
			case first == "after":
				s.After[rest] = string(data)
			default:
				s.Beside["../"+path] = string(data)
			}
			return err
		}), name)
		all = append(all, s)
	}
	return all
}

// Prepare returns a workspace that holds After, and the state that Before left.
// Its git repository has Before as HEAD.
func (s Scenario) Prepare(t testing.TB, engine string) *enginetest.Workspace {
	t.Helper()
	w := enginetest.New(t, engine, s.Beside)
	w.Write(s.Before)
	w.Commit()
	if s.Workspace != "" {
		w.Run("workspace", "new", s.Workspace)
	}
	if len(s.Before) > 0 {
		initialise(w, s.Before)
		w.Run("apply", "-auto-approve")
	}
	for _, address := range s.Taint {
		w.Run("taint", address)
	}
	if len(s.Depose) > 0 {
		s.depose(t, w)
	}
	for name := range s.Before {
		require.NoError(t, os.Remove(w.Path(name)))
	}
	w.Write(s.After)
	initialise(w, s.After)
	return w
}

// initialise skips init where it has nothing to do, since starting an engine is most of a test's time.
func initialise(w *enginetest.Workspace, files enginetest.Files) {
	for _, text := range files {
		for _, sign := range []string{"module", "random_", "null_", "local_", "tls_", "time_"} {
			if strings.Contains(text, sign) {
				w.Run("init")
				return
			}
		}
	}
}

// StatePath returns the state file's name within the workspace.
func (s Scenario) StatePath() string {
	if s.Workspace == "" {
		return "terraform.tfstate"
	}
	return "terraform.tfstate.d/" + s.Workspace + "/terraform.tfstate"
}

func (s Scenario) depose(t testing.TB, w *enginetest.Workspace) {
	type object = map[string]json.RawMessage
	decode := func(text []byte, into any) { require.NoError(t, json.Unmarshal(text, into)) }
	encode := func(value any) []byte {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		return text
	}
	var document object
	var resources []object
	decode(w.Read(s.StatePath()), &document)
	decode(document["resources"], &resources)
	for _, r := range resources {
		address := strings.ReplaceAll(strings.TrimPrefix(string(r["module"])+"."+string(r["type"])+"."+string(r["name"]), "."), `"`, "")
		if slices.Contains(s.Depose, address) {
			var instances []object
			decode(r["instances"], &instances)
			deposed := maps.Clone(instances[0])
			deposed["deposed"] = encode("00000001")
			r["instances"] = encode(append(instances, deposed))
		}
	}
	document["resources"] = encode(resources)
	w.Write(enginetest.Files{s.StatePath(): string(encode(document))})
}
