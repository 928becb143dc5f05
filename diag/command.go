package diag

import (
	"fmt"
	"maps"
	"slices"
)

// remedy is an argument of a message that the library names by a Go field or method, and the command by a flag.
type remedy interface {
	fmt.Stringer
	InCommand() string
}

// message is a text before it is formatted.
type message struct {
	format string
	args   []any
}

// spelling keeps a message for the command to word, if a remedy is among its arguments.
func (d Diagnostic) spelling(format string, args []any) Diagnostic {
	if slices.ContainsFunc(args, func(arg any) bool { _, isRemedy := arg.(remedy); return isRemedy }) {
		messages := map[string]message{fmt.Errorf(format, args...).Error(): {format, args}}
		maps.Copy(messages, d.withRemedy)
		d.withRemedy = messages
	}
	return d
}

// ForCommand returns d as the command tfclosure words it, with flags and commands in place of Go names.
// Each of those goes through complete, if that is not nil, which may add what it needs in order to run.
func (d Diagnostic) ForCommand(complete func(flagOrCommand string) string) Diagnostic {
	word := func(text string) string {
		m, hasRemedy := d.withRemedy[text]
		if !hasRemedy {
			return text
		}
		args := slices.Clone(m.args)
		for i, arg := range args {
			if r, isRemedy := arg.(remedy); isRemedy && complete != nil {
				args[i] = complete(r.InCommand())
			} else if isRemedy {
				args[i] = r.InCommand()
			}
		}
		return fmt.Errorf(m.format, args...).Error()
	}
	d.Summary, d.Fixes = word(d.Summary), slices.Clone(d.Fixes)
	for i, fix := range d.Fixes {
		d.Fixes[i] = word(fix)
	}
	return d
}
