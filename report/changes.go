package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/plan"
)

// entry is one thing that changes, as people are shown it.
type entry struct {
	action  plan.Action
	heading string
	lines   []line
}

// isDestructive includes what may be: an unknown action.
func (e entry) isDestructive() bool { return e.action.Destroys() || !e.action.Known() }

func (e entry) danger() int {
	switch {
	case e.isDestructive():
		return 0
	case e.action.Forgets():
		return 1
	case e.action == plan.Update:
		return 2
	case e.action != plan.ReadData:
		return 3
	}
	return 4
}

var symbols = map[plan.Action]string{
	plan.Create: "+", plan.Update: "~", plan.Delete: "-", plan.DeleteThenCreate: "-/+", plan.CreateThenDelete: "+/-",
	plan.Forget: ".", plan.CreateThenForget: "+/.", plan.ForgetThenCreate: "./+", plan.ReadData: "<=", plan.NoOp: " ",
}

func symbol(action plan.Action) string { return cmp.Or(symbols[action], "?") }

// fates are the engines' words for the actions.
var fates = map[plan.Action]string{
	plan.Create:           "will be created",
	plan.Update:           "will be updated in-place",
	plan.Delete:           "will be destroyed",
	plan.DeleteThenCreate: "must be replaced",
	plan.CreateThenDelete: "must be replaced (create before destroy)",
	plan.Forget:           "will be removed from the state, and not destroyed",
	plan.CreateThenForget: "must be replaced, and the old object is not destroyed",
	plan.ForgetThenCreate: "must be replaced, and the old object is not destroyed",
	plan.ReadData:         "will be read during apply",
}

var reasons = map[plan.Reason]string{
	"replace_because_tainted":           "it is tainted",
	"replace_by_request":                "as -replace requests",
	"replace_by_triggers":               "due to replace_triggered_by",
	"read_because_config_unknown":       "its configuration refers to values not yet known",
	"read_because_dependency_pending":   "it depends on something with changes pending",
	"delete_because_no_resource_config": "not in the configuration",
	"delete_because_no_module":          "its module is not in the configuration",
	"delete_because_count_index":        "its index is out of range for count",
	"delete_because_each_key":           "its key is not in for_each",
	"delete_because_wrong_repetition":   "count or for_each was added or removed",
	"delete_because_no_move_target":     "moved to an address that is not in the configuration",
}

func (c change) heading() string {
	var parts []string
	if !c.PreviousAddress.IsRoot() {
		parts = append(parts, "has moved from "+c.PreviousAddress.String())
	}
	if c.Importing {
		parts = append(parts, "will be imported")
	}
	if !c.Action.Known() {
		parts = append(parts, fmt.Sprintf("has the unknown action %q", c.Actions))
	}
	heading := c.String() + " " + join(", and ", append(parts, fates[c.Action])...)
	if reason := reasons[c.Reason]; reason != "" {
		heading += " (" + reason + ")"
	}
	return heading
}

// changeEntries returns the changes and the deferred reads, the most dangerous first.
func (d document) changeEntries() []entry {
	entries := mapped(slices.Concat(d.Changes, d.reads), func(c change) entry {
		return entry{c.Action, c.heading(), d.values.change(c)}
	})
	slices.SortStableFunc(entries, func(a, b entry) int { return a.danger() - b.danger() })
	return entries
}

// outputEntries returns one entry for each output that changes.
func (d document) outputEntries() []entry {
	return mapped(slices.Sorted(maps.Keys(d.OutputValues)), func(name string) entry {
		output := d.OutputValues[name]
		return outputEntry(output.action, name, d.values.output(name, output))
	})
}

// outputEntry needs no heading besides an output's line, if it has only one.
func outputEntry(action plan.Action, name string, lines []line) entry {
	if len(lines) == 1 && lines[0].mark == mark(symbol(action)) {
		return entry{action: action, heading: lines[0].text}
	}
	return entry{action, name, lines}
}

func (d document) invocationEntries() []entry {
	return mapped(d.Invocations, func(call plan.Invocation) entry {
		heading := call.Address.String() + " will be invoked"
		if !call.Trigger.IsRoot() {
			heading += fmt.Sprintf(" on %s of %s", call.Event, call.Trigger)
		}
		return entry{plan.Create, heading, d.values.attributes(added, call.Config())}
	})
}

// change returns what the engines would show under a change's heading.
func (v valueStyle) change(c change) []line {
	var lines []line
	if !v.namesOnly {
		lines = v.whole(unchanged, "import", c.importedAs)
	}
	switch {
	case c.Action == plan.Create, c.Action == plan.ReadData:
		return append(lines, v.created(c.After)...)
	case c.Action == plan.Delete:
		return append(lines, v.attributes(removed, c.Before)...)
	case c.Action == plan.Update, c.Action.Replaces():
		return slices.Concat(lines, v.identity(c), v.edited(c))
	case !c.Action.Known():
		return append(lines, v.differences("", plan.Diff(c.Before, c.After))...)
	case c.Importing && !v.namesOnly:
		return append(lines, v.attributes(unchanged, c.Before)...)
	}
	return append(lines, v.identity(c)...)
}

// identity returns the attributes by which people know an object, if they stay as they are.
func (v valueStyle) identity(c change) (lines []line) {
	if v.namesOnly {
		return nil
	}
	for _, name := range []string{"id", "name"} {
		path := plan.Path{}.Attr(name)
		changes := slices.ContainsFunc(c.Attributes, func(a attribute) bool { return path.Contains(a.Path) })
		if !changes {
			lines = append(lines, v.whole(unchanged, name, c.Before.Attr(name))...)
		}
	}
	return lines
}

func (v valueStyle) created(object plan.Value) (lines []line) {
	var unknown []plan.Difference
	for step, value := range object.Elements() {
		if value.Presence() == plan.UnknownValue {
			unknown = append(unknown, plan.Difference{Path: step, After: value})
		} else {
			lines = append(lines, v.whole(added, step.String(), value)...)
		}
	}
	return append(lines, v.fold(unknown, added, "known after apply")...)
}

// edited puts what forces a replacement first. A replacement also forgets the
// provider's defaults and computes much afresh, which is no news, and comes last.
func (v valueStyle) edited(c change) []line {
	// Where an old plan does not say what forces a replacement, any attribute may.
	isExplained := reasons[c.Reason] != "" || slices.ContainsFunc(c.Attributes, func(a attribute) bool { return a.ForcesReplacement })
	mayFold := c.Action.Replaces() && isExplained

	var forcing, others, unknown, unset []plan.Difference
	for _, a := range c.Attributes {
		switch {
		case a.ForcesReplacement:
			forcing = append(forcing, a.Difference)
		case mayFold && a.After.Presence() == plan.UnknownValue:
			unknown = append(unknown, a.Difference)
		case mayFold && isZero(a.Before) && isVacant(a.After):
			unset = append(unset, a.Difference)
		default:
			others = append(others, a.Difference)
		}
	}
	lines := v.differences("", forcing)
	for i, l := range lines {
		if !l.inString {
			lines[i].text += " # " + forcesReplacement
		}
	}
	return slices.Concat(lines, v.differences("", others),
		v.fold(unknown, updated, "known after apply"),
		v.fold(unset, removed, "empty, and now null"))
}

// fold names many attributes of which the same is to be said, instead of giving each its line.
func (v valueStyle) fold(alike []plan.Difference, m mark, what string) []line {
	const few, width = 3, 100
	if v.verbose || len(alike) <= few {
		return v.differences("", alike)
	}
	folded := []line{{mark: m, text: "(" + what + "):"}}
	for i, d := range alike {
		name := d.Path.String()
		if i < len(alike)-1 {
			name += ","
		}
		last := &folded[len(folded)-1]
		if len(last.text)+len(name) < width {
			last.text += " " + name
		} else {
			folded = append(folded, line{mark: m, text: strings.Repeat(" ", 4) + name})
		}
	}
	return folded
}

func (v valueStyle) output(name string, o outputValue) []line {
	switch {
	case v.namesOnly:
		return nil
	case o.action == plan.Create:
		return v.whole(added, name, o.After)
	case o.action == plan.Delete:
		return v.whole(removed, name, o.Before)
	}
	return v.differences(name, plan.Diff(o.Before, o.After))
}
