package main

import (
	"context"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// probe_data behaves like terraform_data, and also gives its provider's region.
const dataType = "probe_data"

var dataSchema = func() *proto.Schema {
	schema := newSchema(nil, "id", "region")
	schema.Block.Attributes = append(schema.Block.Attributes,
		&proto.SchemaAttribute{Name: "input", Type: tftypes.DynamicPseudoType, Optional: true},
		&proto.SchemaAttribute{Name: "triggers_replace", Type: tftypes.DynamicPseudoType, Optional: true},
		&proto.SchemaAttribute{Name: "output", Type: tftypes.DynamicPseudoType, Computed: true},
	)
	return schema
}()

func resourceSchema(name string) *proto.Schema {
	if name == dataType {
		return dataSchema
	}
	return thingSchema
}

func planData(prior, next values) (replace []*tftypes.AttributePath) {
	if len(prior) == 0 {
		next["id"] = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
	} else if !prior["triggers_replace"].Equal(next["triggers_replace"]) {
		replace = append(replace, tftypes.NewAttributePath().WithAttributeName("triggers_replace"))
	}
	if len(prior) == 0 || !prior["input"].Equal(next["input"]) {
		next["output"] = tftypes.NewValue(tftypes.DynamicPseudoType, tftypes.UnknownValue)
	}
	return replace
}

func applyData(planned *proto.DynamicValue) *proto.DynamicValue {
	v := decode(dataSchema, planned)
	if len(v) == 0 {
		return planned
	}
	if !v["id"].IsKnown() {
		v["id"] = text("made")
	}
	v["output"] = v["input"]
	return encode(dataSchema, v)
}

func (p *provider) ImportResourceState(_ context.Context, r *proto.ImportResourceStateRequest) (*proto.ImportResourceStateResponse, error) {
	null := tftypes.NewValue(tftypes.DynamicPseudoType, nil)
	v := values{"id": text(r.ID), "region": text(p.region), "input": null, "triggers_replace": null, "output": null}
	return &proto.ImportResourceStateResponse{ImportedResources: []*proto.ImportedResource{{TypeName: dataType, State: encode(dataSchema, v)}}}, nil
}
