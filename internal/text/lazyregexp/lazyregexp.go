// Package lazyregexp compiles a pattern when it is first used, and not at every start of a program.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New is regexp.MustCompile, put off.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
