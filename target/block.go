package target

import (
	"cmp"
	"strings"
)

// Kind is a kind of block. Later releases may add kinds.
type Kind uint8

// The kinds of block. An [Address] ends in one of the first five.
const (
	Resource Kind = iota + 1
	Data
	Ephemeral
	Action
	Module // a module call: its source, count, for_each and depends_on
	// ModuleContents, written module.x.*, stands for everything in a called
	// module. A reference to a module as a whole depends on it.
	ModuleContents
	Variable
	Local
	Output
	Provider
	Check
	Moved
	Removed
	Import
)

var kindPrefixes = [...]string{
	Data: "data.", Ephemeral: "ephemeral.", Action: "action.", Module: "module.", ModuleContents: "module.",
	Variable: "var.", Local: "local.", Output: "output.", Provider: "provider.", Check: "check.",
	Moved: "moved.", Removed: "removed.", Import: "import.",
}

func (k Kind) prefix() string {
	if int(k) >= len(kindPrefixes) {
		return ""
	}
	return kindPrefixes[k]
}

// String returns the kind's name, such as "resource" or "variable".
func (k Kind) String() string {
	switch k {
	case Resource:
		return "resource"
	case Variable:
		return "variable"
	case ModuleContents:
		return "module_contents"
	default:
		return strings.TrimSuffix(k.prefix(), ".")
	}
}

// IsResource reports whether k is a managed, data or ephemeral resource.
func (k Kind) IsResource() bool { return k == Resource || k == Data || k == Ephemeral }

// Block names a declaration in the tree of module calls. It has no instance
// keys. The zero Block names nothing.
type Block struct {
	module string
	name   string
	kind   Kind
}

// NewBlock names a block in module, whose keys are ignored. The name of a
// resource or action is TYPE.NAME, and that of a provider is NAME or NAME.ALIAS.
func NewBlock(module Address, kind Kind, name string) Block {
	return Block{module: module.Unkeyed().text, kind: kind, name: name}
}

// ParseBlock reads what [Block.String] writes. The error matches diag.InvalidAddress.
func ParseBlock(text string) (Block, error) {
	s := scanner{rest: text}
	module := ""
	for s.accept("module.") {
		name := s.name()
		switch {
		case s.problem != "":
			return Block{}, &parseError{text: text, reason: s.problem}
		case s.rest == "":
			return Block{module, name, Module}, nil
		case s.rest == ".*":
			return Block{module, name, ModuleContents}, nil
		case !s.accept("."):
			return Block{}, &parseError{text: text, reason: "a block has no instance keys"}
		}
		module = text[:len(text)-len(s.rest)-1]
	}
	for kind := Variable; kind <= Import; kind++ {
		if name, ok := strings.CutPrefix(s.rest, kind.prefix()); ok && name != "" {
			return Block{module, name, kind}, nil
		}
	}
	address, err := Parse(text)
	if err == nil && address.hasKeys() {
		return Block{}, &parseError{text: text, reason: "a block has no instance keys"}
	}
	return address.Block(), err
}

// Kind returns what the block declares.
func (b Block) Kind() Kind { return b.kind }

// Name returns the block's name within its kind and module.
func (b Block) Name() string { return b.name }

// Module returns the module that holds the block, without keys.
func (b Block) Module() Address { return Address{b.module} }

// Address returns the selector for all of the block's instances. Only
// resources, actions and modules have one.
func (b Block) Address() (Address, bool) {
	switch {
	case b.kind == ModuleContents:
		b.kind = Module
	case b.kind < Resource || b.kind > Module:
		return Address{}, false
	}
	address, err := Parse(b.String())
	return address, err == nil
}

// String returns the block's full name, such as module.net.local.cidr.
func (b Block) String() string {
	dot, suffix := "", ""
	if b.module != "" {
		dot = "."
	}
	if b.kind == ModuleContents {
		suffix = ".*"
	}
	return b.module + dot + b.kind.prefix() + b.name + suffix
}

// Compare orders blocks by module, kind and name.
func (b Block) Compare(other Block) int {
	if b.module != other.module {
		return compareNames(b.module, other.module)
	}
	return cmp.Or(cmp.Compare(b.kind, other.kind), compareNames(b.name, other.name))
}

// MarshalText returns the block's full name.
func (b Block) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText parses text. Empty text is the zero Block.
func (b *Block) UnmarshalText(text []byte) (err error) {
	if *b = (Block{}); len(text) > 0 {
		*b, err = ParseBlock(string(text))
	}
	return err
}
