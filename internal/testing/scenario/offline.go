package scenario

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tfclosure/tfclosure/graph"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/testing/enginetest"
	"github.com/tfclosure/tfclosure/state"
	"github.com/tfclosure/tfclosure/target"
)

// Graph loads Before or After from memory, as the engine would read it.
func (s Scenario) Graph(engine string, files enginetest.Files) (*graph.Graph, error) {
	fsys := fstest.MapFS{}
	for _, group := range []enginetest.Files{s.Beside, files} {
		for name, text := range group {
			fsys[path.Join("root", name)] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	cfg, err := tfconfig.Load(fsys, "root", &tfconfig.Options{OpenTofu: engine == "tofu"})
	if err != nil {
		return nil, err
	}
	return cfg.Graph(), nil
}

type stateResource struct {
	Module    string          `json:"module,omitempty"`
	Mode      string          `json:"mode"`
	Type      string          `json:"type"`
	Name      string          `json:"name"`
	Provider  string          `json:"provider"`
	Instances []stateInstance `json:"instances"`
}

type stateInstance struct {
	Key                 json.RawMessage `json:"index_key,omitempty"`
	Status              string          `json:"status,omitempty"`
	Deposed             string          `json:"deposed,omitempty"`
	Attributes          struct{}        `json:"attributes"`
	Dependencies        []string        `json:"dependencies,omitempty"`
	CreateBeforeDestroy bool            `json:"create_before_destroy,omitempty"`
}

type stateOutput struct {
	Value string `json:"value"`
	Type  string `json:"type"`
}

// InferredState stands in for the state that Prepare leaves, without an engine. Its objects are those
// that the recorded plans start from. They have the dependencies and providers of Before, and no values.
func (s Scenario) InferredState(t testing.TB, engine string) *state.State {
	t.Helper()
	if len(s.Before) == 0 {
		return nil
	}
	before, err := s.Graph(engine, s.Before)
	require.NoError(t, err)
	var resources []*stateResource
	byAddress := map[target.Address]*stateResource{}
	for _, object := range s.priorObjects(engine, before) {
		address := object.Address.WithKey(target.Key{})
		if byAddress[address] == nil {
			byAddress[address] = resourceFor(before, address)
			resources = append(resources, byAddress[address])
		}
		byAddress[address].Instances = append(byAddress[address].Instances, s.instanceFor(before, object))
	}
	outputs := map[string]stateOutput{}
	for node := range before.Nodes(target.Output) {
		if node.Block.Module().IsRoot() {
			outputs[node.Block.Name()] = stateOutput{Type: "string"}
		}
	}
	text, err := json.Marshal(struct {
		Version   int                    `json:"version"`
		Lineage   string                 `json:"lineage"`
		Outputs   map[string]stateOutput `json:"outputs"`
		Resources []*stateResource       `json:"resources"`
	}{4, "inferred", outputs, resources})
	require.NoError(t, err)
	inferred, err := state.Parse(text)
	require.NoError(t, err)
	return inferred
}

func (s Scenario) priorObjects(engine string, before *graph.Graph) []target.Object {
	e := s.Expected[engine]
	objects := map[target.Object]bool{}
	for _, actions := range []map[string]string{e.Full, e.Targeted} {
		for name, action := range actions {
			current, deposed := strings.CutSuffix(name, deposedMark)
			object := target.Object{Address: target.MustParse(cmp.Or(e.FullMoved[name], e.Moved[name], current))}
			if deposed {
				object.Deposed = "00000001"
			}
			_, declared := before.Node(object.Address.Block())
			isNew := action == "create" || slices.Contains(e.FullImporting, name) || slices.Contains(e.Importing, name)
			if declared && !isNew && object.Address.Kind() == target.Resource {
				objects[object] = true
			}
		}
	}
	// Plans that fail list nothing, and none lists the data sources that it has read.
	for node := range before.Nodes(target.Resource, target.Data) {
		if address, _ := node.Block.Address(); isSingle(before, address) && !node.InCheck {
			objects[target.Object{Address: address}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(objects), target.Object.Compare)
}

func isSingle(g *graph.Graph, address target.Address) bool {
	for ; !address.IsRoot(); address = address.Parent() {
		if node, _ := g.Node(address.Block()); node.Repetition != graph.Single {
			return false
		}
	}
	return true
}

func resourceFor(before *graph.Graph, address target.Address) *stateResource {
	r := &stateResource{Module: address.Parent().String(), Mode: "managed", Type: address.Last().Type, Name: address.Last().Name}
	if address.Kind() == target.Data {
		r.Mode = "data"
	}
	// The state names the configuration at the end of the chain that passes it down.
	provider := address.Block()
	for next, ok := providerOf(before, provider); ok; next, ok = providerOf(before, provider) {
		provider = next
	}
	node, _ := before.Node(provider)
	r.Provider = `provider["example.com/` + node.Provider + `"]`
	if _, alias, ok := strings.Cut(provider.Name(), "."); ok {
		r.Provider += "." + alias
	}
	if !provider.Module().IsRoot() {
		r.Provider = provider.Module().String() + "." + r.Provider
	}
	return r
}

func providerOf(g *graph.Graph, block target.Block) (target.Block, bool) {
	for e := range g.Dependencies(block) {
		isFunctionCall := e.Argument != "" && e.Argument != "provider" && e.Argument != "providers"
		if e.Kind == graph.Provider && !isFunctionCall {
			return e.To, true
		}
	}
	return target.Block{}, false
}

func (s Scenario) instanceFor(before *graph.Graph, object target.Object) stateInstance {
	block := object.Address.Block()
	instance := stateInstance{Deposed: object.Deposed}
	if key := object.Address.Last().Key; !key.IsZero() {
		instance.Key = keyInJSON(key)
	}
	if slices.Contains(s.Taint, object.Address.String()) {
		instance.Status = "tainted"
	}
	_, instance.CreateBeforeDestroy = before.CreateBeforeDestroy(block)
	for e := range before.Upstream(block) {
		if kind := e.To.Kind(); kind == target.Resource || kind == target.Data {
			instance.Dependencies = append(instance.Dependencies, e.To.String())
		}
	}
	return instance
}

func keyInJSON(key target.Key) json.RawMessage {
	if index, ok := key.AsInt(); ok {
		return strconv.AppendInt(nil, int64(index), 10)
	}
	name, _ := key.AsString()
	text, _ := json.Marshal(name) // a string always encodes
	return text
}
