package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tfclosure/tfclosure/plan"
)

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// ifAny returns a text about n things, or nothing if there are none.
func ifAny(n int, text string) string {
	if n <= 0 {
		return ""
	}
	return text
}

// tally returns a number and what it counts, or nothing if that is zero.
func tally(n int, what string) string { return ifAny(n, fmt.Sprintf("%d %s", n, what)) }

// shorten keeps the first characters of a text, and counts the rest.
func shorten(text string, most int) string {
	const worthCutting = 30 // the count takes room too
	if utf8.RuneCountInString(text) <= most+worthCutting {
		return text
	}
	characters := []rune(text)
	return fmt.Sprintf("%s… (%d more characters)", string(characters[:most]), len(characters)-most)
}

// join returns the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func partition[T any](items []T, test func(T) bool) (passing, failing []T) {
	fails := func(item T) bool { return !test(item) }
	return slices.DeleteFunc(slices.Clone(items), fails), slices.DeleteFunc(slices.Clone(items), test)
}

// list is a titled part of a report that is the same in every form.
type list struct {
	title string
	rank  rank
	lines []string
}

// topAttribute returns the first step of a path, if that is a name.
func topAttribute(path plan.Path) plan.Path {
	name := path.String()
	if end := strings.IndexAny(name, ".["); end >= 0 {
		name = name[:end]
	}
	top, _ := plan.ParsePath(name) // the start of a path is one
	return top
}

// below appends a step from [plan.Value.Elements] to a path.
func below(path string, step plan.Path) string {
	if strings.HasPrefix(step.String(), "[") {
		return path + step.String()
	}
	return join(".", path, step.String())
}
