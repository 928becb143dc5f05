// Probe is a provider for tests. It writes what happens to it to $PROBE_HOME/journal.
//
//	provider "probe"                    region
//	data "probe_info"                   do = "crash", "hang" or "log"; gives region, pid, dir and env
//	resource "probe_thing", "probe_old" value; gives region. One can be moved to the other
//	resource "probe_data"               like terraform_data; gives region too
//	ephemeral "probe_token"             gives value
//	action "probe_count"                streams two messages
//	provider::probe::twice(text)
//
// Its schema is large if PROBE_LARGE is set. The value of a resource is sensitive if PROBE_SENSITIVE is set, and a resource
// has the argument extra if $PROBE_HOME/extra exists. With PROBE_STRICT, it must be asked for its schema before anything else.
// A data source and an apply write the environment to $PROBE_HOME/env. An apply then waits while $PROBE_HOME/pause exists.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func main() {
	record(os.Getpid(), "start")
	if os.Getenv("PLUGIN_UNIX_SOCKET_DIR") != "" { // the engines do not set it
		record(os.Getpid(), "relayed")
	}
	p := &provider{stopped: make(chan struct{})}
	p.stop = sync.OnceFunc(func() { close(p.stopped) })
	if err := tf6server.Serve("example.com/test/probe", func() proto.ProviderServer { return p }); err != nil {
		log.Fatal(err)
	}
}

func record(pid int, event string) {
	if home := os.Getenv("PROBE_HOME"); home != "" {
		journal := must(os.OpenFile(filepath.Join(home, "journal"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
		defer journal.Close()
		fmt.Fprintln(journal, pid, event)
	}
}

func recordEnvironment() {
	if home := os.Getenv("PROBE_HOME"); home != "" {
		must(0, os.WriteFile(filepath.Join(home, "env"), []byte(strings.Join(os.Environ(), "\x1f")), 0o600))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type provider struct {
	proto.ProviderServer // a call that no test needs panics
	asked                atomic.Bool
	region               string
	stop                 func()
	stopped              chan struct{}
}

// The server finds actions by a type assertion, so a wrong signature would only make them vanish.
var _ proto.ActionServer = (*provider)(nil)

type values = map[string]tftypes.Value

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }

func textOf(value tftypes.Value) (s string) {
	_ = value.As(&s) // null and unknown are empty
	return s
}

func decode(schema *proto.Schema, encoded *proto.DynamicValue) (v values) {
	_ = must(encoded.Unmarshal(schema.ValueType())).As(&v)
	return v
}

func encode(schema *proto.Schema, v values) *proto.DynamicValue {
	return new(must(proto.NewDynamicValue(schema.ValueType(), tftypes.NewValue(schema.ValueType(), v))))
}

func newSchema(arguments []string, results ...string) *proto.Schema {
	block := &proto.SchemaBlock{}
	for _, name := range arguments {
		sensitive := name == "value" && os.Getenv("PROBE_SENSITIVE") != ""
		block.Attributes = append(block.Attributes, &proto.SchemaAttribute{Name: name, Type: tftypes.String, Optional: true, Sensitive: sensitive})
	}
	for _, name := range results {
		block.Attributes = append(block.Attributes, &proto.SchemaAttribute{Name: name, Type: tftypes.String, Computed: true})
	}
	return &proto.Schema{Block: block}
}

var (
	configSchema = newSchema([]string{"region"})
	infoSchema   = newSchema([]string{"do"}, "region", "pid", "dir", "env")
	tokenSchema  = newSchema(nil, "value")
	thingSchema  = func() *proto.Schema {
		if _, err := os.Stat(filepath.Join(os.Getenv("PROBE_HOME"), "extra")); err == nil {
			return newSchema([]string{"value", "extra"}, "region")
		}
		return newSchema([]string{"value"}, "region")
	}()
)

func (p *provider) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	record(os.Getpid(), "schema")
	p.asked.Store(true)
	resources := map[string]*proto.Schema{"probe_thing": thingSchema, "probe_old": thingSchema, dataType: dataSchema}
	for n := 0; n < 30 && os.Getenv("PROBE_LARGE") != ""; n++ {
		resources[fmt.Sprint("probe_filler", n)] = &proto.Schema{Block: &proto.SchemaBlock{Description: strings.Repeat("filler ", 2000)}}
	}
	return &proto.GetProviderSchemaResponse{
		ServerCapabilities:       &proto.ServerCapabilities{GetProviderSchemaOptional: os.Getenv("PROBE_STRICT") == "", MoveResourceState: true},
		Provider:                 configSchema,
		ResourceSchemas:          resources,
		DataSourceSchemas:        map[string]*proto.Schema{"probe_info": infoSchema},
		EphemeralResourceSchemas: map[string]*proto.Schema{"probe_token": tokenSchema},
		ListResourceSchemas:      map[string]*proto.Schema{"probe_thing": newSchema(nil), "probe_old": newSchema(nil)},
		ActionSchemas:            map[string]*proto.ActionSchema{"probe_count": {Schema: newSchema(nil)}},
		Functions: map[string]*proto.Function{"twice": {
			Parameters: []*proto.FunctionParameter{{Name: "text", Type: tftypes.String}},
			Return:     &proto.FunctionReturn{Type: tftypes.String},
		}},
	}, nil
}

func (p *provider) GetResourceIdentitySchemas(context.Context, *proto.GetResourceIdentitySchemasRequest) (*proto.GetResourceIdentitySchemasResponse, error) {
	return &proto.GetResourceIdentitySchemasResponse{}, nil
}

func (p *provider) ValidateProviderConfig(context.Context, *proto.ValidateProviderConfigRequest) (*proto.ValidateProviderConfigResponse, error) {
	return &proto.ValidateProviderConfigResponse{}, nil
}

func (p *provider) ConfigureProvider(_ context.Context, r *proto.ConfigureProviderRequest) (*proto.ConfigureProviderResponse, error) {
	record(os.Getpid(), "configure")
	if os.Getenv("PROBE_STRICT") != "" && !p.asked.Load() {
		panic("not asked for the schema")
	}
	p.region = textOf(decode(configSchema, r.Config)["region"])
	return &proto.ConfigureProviderResponse{}, nil
}

func (p *provider) StopProvider(context.Context, *proto.StopProviderRequest) (*proto.StopProviderResponse, error) {
	record(os.Getpid(), "stop")
	p.stop()
	return &proto.StopProviderResponse{}, nil
}

func (p *provider) ValidateDataResourceConfig(context.Context, *proto.ValidateDataResourceConfigRequest) (*proto.ValidateDataResourceConfigResponse, error) {
	return &proto.ValidateDataResourceConfigResponse{}, nil
}

func (p *provider) ReadDataSource(_ context.Context, r *proto.ReadDataSourceRequest) (*proto.ReadDataSourceResponse, error) {
	v := decode(infoSchema, r.Config)
	switch textOf(v["do"]) {
	case "crash":
		panic("the probe was told to crash")
	case "log":
		log.Print("[DEBUG] a detail from the probe")
	case "hang":
		child := exec.Command("sleep", "600")
		must(0, child.Start())
		record(child.Process.Pid, "child")
		<-p.stopped
	}
	recordEnvironment()
	v["region"] = text(p.region)
	v["pid"] = text(strconv.Itoa(os.Getpid()))
	v["dir"] = text(must(os.Getwd()))
	v["env"] = text(strings.Join(os.Environ(), "\x1f"))
	return &proto.ReadDataSourceResponse{State: encode(infoSchema, v)}, nil
}

func (p *provider) ValidateResourceConfig(context.Context, *proto.ValidateResourceConfigRequest) (*proto.ValidateResourceConfigResponse, error) {
	return &proto.ValidateResourceConfigResponse{}, nil
}

func fromState(schema *proto.Schema, raw *proto.RawState) *proto.DynamicValue {
	return new(must(proto.NewDynamicValue(schema.ValueType(), must(raw.Unmarshal(schema.ValueType())))))
}

func (p *provider) UpgradeResourceState(_ context.Context, r *proto.UpgradeResourceStateRequest) (*proto.UpgradeResourceStateResponse, error) {
	return &proto.UpgradeResourceStateResponse{UpgradedState: fromState(resourceSchema(r.TypeName), r.RawState)}, nil
}

func (p *provider) MoveResourceState(_ context.Context, r *proto.MoveResourceStateRequest) (*proto.MoveResourceStateResponse, error) {
	return &proto.MoveResourceStateResponse{TargetState: fromState(thingSchema, r.SourceState)}, nil
}

func (p *provider) ReadResource(_ context.Context, r *proto.ReadResourceRequest) (*proto.ReadResourceResponse, error) {
	return &proto.ReadResourceResponse{NewState: r.CurrentState}, nil
}

func (p *provider) PlanResourceChange(_ context.Context, r *proto.PlanResourceChangeRequest) (*proto.PlanResourceChangeResponse, error) {
	schema := resourceSchema(r.TypeName)
	v := decode(schema, r.ProposedNewState)
	if len(v) == 0 {
		return &proto.PlanResourceChangeResponse{PlannedState: r.ProposedNewState}, nil
	}
	v["region"] = text(p.region)
	var replace []*tftypes.AttributePath
	if r.TypeName == dataType {
		replace = planData(decode(schema, r.PriorState), v)
	}
	return &proto.PlanResourceChangeResponse{PlannedState: encode(schema, v), RequiresReplace: replace}, nil
}

func (p *provider) ApplyResourceChange(_ context.Context, r *proto.ApplyResourceChangeRequest) (*proto.ApplyResourceChangeResponse, error) {
	record(os.Getpid(), "apply")
	recordEnvironment()
	if home := os.Getenv("PROBE_HOME"); home != "" {
		for _, err := os.Stat(filepath.Join(home, "pause")); err == nil; _, err = os.Stat(filepath.Join(home, "pause")) {
			time.Sleep(10 * time.Millisecond)
		}
	}
	if r.TypeName == dataType {
		return &proto.ApplyResourceChangeResponse{NewState: applyData(r.PlannedState)}, nil
	}
	return &proto.ApplyResourceChangeResponse{NewState: r.PlannedState}, nil
}

func (p *provider) ValidateEphemeralResourceConfig(context.Context, *proto.ValidateEphemeralResourceConfigRequest) (*proto.ValidateEphemeralResourceConfigResponse, error) {
	return &proto.ValidateEphemeralResourceConfigResponse{}, nil
}

func (p *provider) OpenEphemeralResource(context.Context, *proto.OpenEphemeralResourceRequest) (*proto.OpenEphemeralResourceResponse, error) {
	return &proto.OpenEphemeralResourceResponse{Result: encode(tokenSchema, values{"value": text("token")})}, nil
}

func (p *provider) CloseEphemeralResource(context.Context, *proto.CloseEphemeralResourceRequest) (*proto.CloseEphemeralResourceResponse, error) {
	return &proto.CloseEphemeralResourceResponse{}, nil
}

func (p *provider) GetFunctions(context.Context, *proto.GetFunctionsRequest) (*proto.GetFunctionsResponse, error) {
	return &proto.GetFunctionsResponse{}, nil
}

func (p *provider) CallFunction(_ context.Context, r *proto.CallFunctionRequest) (*proto.CallFunctionResponse, error) {
	once := textOf(must(r.Arguments[0].Unmarshal(tftypes.String)))
	return &proto.CallFunctionResponse{Result: new(must(proto.NewDynamicValue(tftypes.String, text(once+once))))}, nil
}

func (p *provider) ValidateActionConfig(context.Context, *proto.ValidateActionConfigRequest) (*proto.ValidateActionConfigResponse, error) {
	return &proto.ValidateActionConfigResponse{}, nil
}

func (p *provider) PlanAction(context.Context, *proto.PlanActionRequest) (*proto.PlanActionResponse, error) {
	return &proto.PlanActionResponse{}, nil
}

func (p *provider) InvokeAction(context.Context, *proto.InvokeActionRequest) (*proto.InvokeActionServerStream, error) {
	return &proto.InvokeActionServerStream{Events: func(yield func(proto.InvokeActionEvent) bool) {
		_ = yield(proto.InvokeActionEvent{Type: proto.ProgressInvokeActionEventType{Message: "counted one"}}) &&
			yield(proto.InvokeActionEvent{Type: proto.ProgressInvokeActionEventType{Message: "counted two"}}) &&
			yield(proto.InvokeActionEvent{Type: proto.CompletedInvokeActionEventType{}})
	}}, nil
}
