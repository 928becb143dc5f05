package relay

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfclosure/tfclosure/internal/host/timing"
)

// Field numbers, which are the same in both protocols.
const (
	mapKey = 1

	schemaResources    = 2
	schemaDataSources  = 3
	schemaDiagnostics  = 4
	schemaCapabilities = 6
	schemaEphemerals   = 8
	schemaLists        = 9
	schemaActions      = 11

	capabilitySchemaOptional = 2

	identityResources   = 1
	identityDiagnostics = 2
)

// schema is all that a provider says about its types.
type schema struct {
	types      fields
	identities fields
	// hasIdentities is false for a provider that is older than that call.
	hasIdentities bool
}

func fetchSchema(ctx context.Context, conn *grpc.ClientConn, p protocol) (schema, error) {
	defer timing.Measure(ctx, "provider schema")()
	types, err := fetchFields(ctx, conn, p.method(p.schemaCall()))
	if err != nil {
		return schema{}, err
	}
	identities, err := fetchFields(ctx, conn, p.method(identitiesCall))
	if status.Code(err) == codes.Unimplemented {
		return schema{types: types}, nil
	}
	return schema{types: types, identities: identities, hasIdentities: true}, err
}

// fetchFields sorts the answer, because a provider sends the entries of a map in any order.
func fetchFields(ctx context.Context, conn *grpc.ClientConn, method string) (fields, error) {
	var answer message
	if err := conn.Invoke(ctx, method, new(message), &answer); err != nil {
		return nil, err
	}
	all, err := splitFields(answer.ProtoReflect().GetUnknown())
	slices.SortFunc(all, func(a, b field) int {
		return cmp.Or(cmp.Compare(a.number, b.number), bytes.Compare(a.value, b.value))
	})
	return all, err
}

// optional reports whether a process works without first being asked for its schema.
func (s schema) optional() bool {
	capabilities, _ := splitFields(s.types.value(schemaCapabilities))
	return bytes.Equal(capabilities.value(capabilitySchemaOptional), []byte{1})
}

func (s schema) hasDiagnostics() bool {
	return s.types.value(schemaDiagnostics) != nil || s.identities.value(identityDiagnostics) != nil
}

// only leaves out the types that are not named. Functions all stay: they are few, and a template file can call them.
func (s schema) only(names typeNames) schema {
	s.types = keepNamed(s.types, names, schemaResources, schemaDataSources, schemaEphemerals, schemaLists, schemaActions)
	s.identities = keepNamed(s.identities, names, identityResources)
	return s
}

func keepNamed(all fields, names typeNames, maps ...protowire.Number) fields {
	return slices.DeleteFunc(slices.Clone(all), func(f field) bool {
		if !slices.Contains(maps, f.number) {
			return false
		}
		entry, err := splitFields(f.value)
		return err == nil && !names[string(entry.value(mapKey))]
	})
}
