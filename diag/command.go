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

// spelling notes how the command words a message, if a remedy is among its arguments.
func (d Diagnostic) spelling(format string, args []any) Diagnostic {
	spelled, differs := slices.Clone(args), false
	for i, arg := range args {
		if r, isRemedy := arg.(remedy); isRemedy {
			spelled[i], differs = r.InCommand(), true
		}
	}
	if differs {
		words := map[string]string{fmt.Errorf(format, args...).Error(): fmt.Errorf(format, spelled...).Error()}
		maps.Copy(words, d.inCommand)
		d.inCommand = words
	}
	return d
}

// ForCommand returns d as the command tfclosure words it, with flags in place of Go names.
func (d Diagnostic) ForCommand() Diagnostic {
	if words, differs := d.inCommand[d.Summary]; differs {
		d.Summary = words
	}
	d.Fixes = slices.Clone(d.Fixes)
	for i, fix := range d.Fixes {
		if words, differs := d.inCommand[fix]; differs {
			d.Fixes[i] = words
		}
	}
	return d
}
