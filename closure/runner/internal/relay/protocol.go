package relay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// protocol is a major version of the provider protocol.
type protocol int

const (
	protocol5 protocol = 5
	protocol6 protocol = 6
)

const identitiesCall = "GetResourceIdentitySchemas"

func (p protocol) method(call string) string { return fmt.Sprintf("/tfplugin%d.Provider/%s", p, call) }

func (p protocol) schemaCall() string {
	if p == protocol5 {
		return "GetSchema"
	}
	return "GetProviderSchema"
}

func configures(call string) bool { return call == "Configure" || call == "ConfigureProvider" }

func stops(call string) bool { return call == "Stop" || call == "StopProvider" }

// worksUnconfigured reports whether the engines make a call on a provider that they have not configured.
func worksUnconfigured(call string) bool {
	return strings.HasPrefix(call, "Validate") || stops(call) ||
		slices.Contains([]string{"PrepareProviderConfig", "GetMetadata", "GetFunctions", "CallFunction", "MoveResourceState"}, call)
}

// message is any message. An empty message keeps every field as an unknown one, byte for
// byte, so the relay needs no definition of the protocol and passes later versions of it on.
type message = emptypb.Empty

func newMessage(encoded []byte) *message {
	m := new(message)
	m.ProtoReflect().SetUnknown(encoded)
	return m
}

// field is one field of an encoded message.
type field struct {
	number  protowire.Number
	encoded []byte // with its tag
	value   []byte // without its tag and length
}

// fields is an encoded message, split up.
type fields []field

var errMalformed = errors.New("the message is malformed")

func splitFields(encoded []byte) (fields, error) {
	var all fields
	for len(encoded) > 0 {
		number, wireType, size := protowire.ConsumeField(encoded)
		if size < 0 {
			return nil, errMalformed
		}
		_, _, tagSize := protowire.ConsumeTag(encoded)
		value := encoded[tagSize:size]
		if wireType == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		all = append(all, field{number: number, encoded: encoded[:size], value: value})
		encoded = encoded[size:]
	}
	return all, nil
}

// value returns the value of a field, or nil.
func (all fields) value(number protowire.Number) []byte {
	for _, f := range slices.Backward(all) {
		if f.number == number {
			return f.value
		}
	}
	return nil
}

func (all fields) encode() []byte {
	var encoded []byte
	for _, f := range all {
		encoded = append(encoded, f.encoded...)
	}
	return encoded
}
