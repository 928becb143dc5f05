package target

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tfclosure/tfclosure/internal/text/textin"
)

const maxListBytes = 16 << 20

// keyOrComment matches quoted keys too, so that no comment starts inside one.
var keyOrComment = regexp.MustCompile(`(?P<key>"(?:[^"\\]|\\.)*"?)|#.*|//.*`)

// ReadList reads a target or exclude file of up to 16 MiB: one address a line,
// with blank lines and comments that start with # or //. It may be UTF-8 or
// UTF-16, with any line ending. Each bad line gives an error with its number.
func ReadList(r io.Reader) (Set, error) {
	data, err := textin.Read(r, maxListBytes)
	if err != nil {
		return Set{}, fmt.Errorf("reading the address list: %w", err)
	}
	const maxErrors = 20
	var addresses []Address
	var problems []error
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		line = strings.Trim(keyOrComment.ReplaceAllString(line, "$key"), " \t\u00a0\u200b\ufeff\x1a")
		if line == "" {
			continue
		}
		address, err := Parse(line)
		if bad, ok := errors.AsType[*parseError](err); ok {
			bad.line = number
			problems = append(problems, bad)
		}
		if len(problems) == maxErrors {
			break
		}
		addresses = append(addresses, address)
	}
	if len(problems) > 0 {
		return Set{}, errors.Join(problems...)
	}
	return NewSet(addresses...), nil
}
