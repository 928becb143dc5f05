package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/textin"
	"github.com/tfclosure/tfclosure/target"
)

const maxPlanBytes = 2 << 30

// Read reads one plan of up to 2 GiB, as [Parse] does.
func Read(r io.Reader) (*Plan, error) {
	if r == nil {
		return Parse(nil)
	}
	data, err := textin.ReadChecked(r, maxPlanBytes, refuseStart)
	switch {
	case errors.Is(err, textin.ErrTooLarge):
		return nil, diag.Errorf(diag.InputTooLarge, "cannot read the plan: %w", err)
	case errors.Is(err, diag.NotAPlan), errors.Is(err, diag.BinaryPlan), errors.Is(err, diag.InvalidPlan):
		return nil, err
	case err != nil:
		return nil, diag.Errorf(diag.Failed, "cannot read the plan: %w", err)
	}
	return Parse(data)
}

// Parse reads what show -json prints for a saved plan. The plan keeps data,
// which must not change afterwards.
//
// The text may be UTF-8 or UTF-16, and may have a CI wrapper's lines around it.
// Anything that is not one whole plan is refused, with [diag.BinaryPlan],
// [diag.NotAPlan], [diag.InvalidPlan] or [diag.UnsupportedPlan].
func Parse(data []byte) (*Plan, error) {
	data, err := textin.Decode(data)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidPlan, "the plan is not valid UTF-16").WithFix(showFix)
	}
	data = unwrap(data)
	if err := refuseNonJSON(data); err != nil {
		return nil, err
	}
	r := reader{Scanner: jsonscan.New(data), plan: &Plan{lazy: &lazy{}}, seen: map[string]bool{}}
	r.document()
	if err := r.refusal(data[r.Offset():]); err != nil {
		return nil, err
	}
	r.plan.document = data[:r.Offset():r.Offset()]
	r.plan.mayBeErrored = r.hasLostErrored()
	return r.plan, nil
}

// hasLostErrored recognises an engine's plan that a decoder has written out again.
// From 1.6 on, both engines write errored after the timestamp, and terraform-json keeps only the latter.
func (r *reader) hasLostErrored() bool {
	var major, minor int
	_, _ = fmt.Sscanf(r.plan.engineVersion, "%d.%d", &major, &minor) // what is no version stays zero
	writesErrored := major > 1 || major == 1 && minor >= 6
	complete, _ := r.plan.Complete()
	return writesErrored && r.seen["timestamp"] && !r.seen["errored"] && !complete
}

type reader struct {
	*jsonscan.Scanner
	plan *Plan
	seen map[string]bool // top-level properties
}

func (r *reader) document() {
	p := r.plan
	for key := range r.Object() {
		name := string(key)
		if r.seen[name] {
			r.Fail("each top-level property only once")
		}
		r.seen[name] = true
		switch name {
		case "format_version":
			if p.formatVersion = r.Text(); !supported(p.formatVersion) {
				return // what follows may have any shape
			}
		case "terraform_version":
			p.engineVersion = r.Text()
		case "timestamp":
			p.timestamp = r.Text()
		case "errored":
			p.errored = r.Bool()
		case "applyable":
			p.applyable = r.flag()
		case "complete":
			p.complete = r.flag()
		case "resource_changes":
			p.changes = r.changes()
		case "resource_drift":
			p.drift = r.changes()
		case "deferred_changes", "deferred_action_invocations":
			r.deferred()
		case "output_changes":
			r.outputs()
		case "checks":
			var results []checkResult
			if json.Unmarshal(r.Skip(), &results) != nil {
				r.Fail("a list of checks")
			}
			p.addChecks(results)
		case "action_invocations":
			for range r.Array() {
				p.invocations = append(p.invocations, r.invocation())
			}
		case "variables":
			p.variables = r.Skip()
		case "planned_values":
			p.plannedValues = r.Skip()
		case "prior_state":
			p.priorState = r.Skip()
		case "configuration":
			p.configuration = r.Skip()
		case "relevant_attributes":
			p.relevantAttributes = r.Skip()
		default:
			p.unknownSections = append(p.unknownSections, r.Skip())
		}
	}
}

func supported(version string) bool {
	major, _, _ := strings.Cut(version, ".")
	return major == "0" || major == "1"
}

func (r *reader) flag() *bool {
	if r.Peek() == 'n' {
		return nil
	}
	return new(r.Bool())
}

// address reads the address of a resource or action. Null or "" gives the root.
func (r *reader) address() target.Address {
	text := r.Text()
	if text == "" {
		return target.Address{}
	}
	address, err := target.Parse(text)
	if err != nil || address.Kind() == target.Module {
		r.Fail("a resource address")
	}
	return address
}

func (r *reader) changes() []Change {
	var changes []Change
	for range r.Array() {
		if len(changes) == cap(changes) {
			changes = slices.Grow(changes, len(changes)+1) // append alone grows large slices by a quarter
		}
		changes = append(changes, r.change())
	}
	return changes
}

func (r *reader) change() Change {
	c := Change{delta: delta{plan: r.plan, action: Unknown}}
	start := *r.Scanner
	for key := range r.Object() {
		switch string(key) {
		case "address":
			c.object.Address = r.address()
		case "previous_address":
			c.previous = r.address()
		case "deposed":
			c.object.Deposed = r.Text()
		case "provider_name":
			c.provider = r.Text()
		case "action_reason":
			c.reason = Reason(r.Text())
		case "change":
			c.delta = r.delta()
		}
	}
	if c.object.Address.IsRoot() {
		address, ok := addressFromParts(start)
		if !ok {
			r.Fail("an address in each change")
		}
		c.object.Address = address
	}
	if c.previous == c.object.Address {
		c.previous = target.Address{}
	}
	c.subject = c.object.Address.String()
	return c
}

// addressFromParts puts together the address of the entry at the cursor of a
// copied scanner. Terraform 1.0.0 writes only the parts in resource_drift.
func addressFromParts(at jsonscan.Scanner) (target.Address, bool) {
	entry := scanNode(&at, masks{})
	mode := entry.attr("mode").str()
	text := entry.attr("type").str() + "." + entry.attr("name").str()
	if index := entry.attr("index"); index.is(stringNode) {
		text += target.StringKey(index.text).String()
	} else if !vacant(index) {
		text += "[" + index.text + "]"
	}
	if mode == "data" {
		text = "data." + text
	}
	if module := entry.attr("module_address").str(); module != "" {
		text = module + "." + text
	}
	address, err := target.Parse(text)
	isResource := mode == "managed" || mode == "data"
	return address, err == nil && isResource && address.Kind() != target.Module
}

func (r *reader) delta() delta {
	d := delta{plan: r.plan, action: Unknown}
	for key := range r.Object() {
		switch string(key) {
		case "actions":
			d.words = make([]string, 0, 2)
			for range r.Array() {
				d.words = append(d.words, r.Text())
			}
			d.action = classify(d.words)
		case "before":
			d.before = r.Skip()
		case "after":
			d.after = r.Skip()
		case "after_unknown":
			d.afterUnknown = r.Skip()
		case "before_sensitive":
			d.beforeSensitive = r.Skip()
		case "after_sensitive":
			d.afterSensitive = r.Skip()
		case "replace_paths":
			d.replacePaths = r.Skip()
		case "importing":
			if r.Peek() != 'n' { // null is no import
				d.importing = r.Skip()
			}
		}
	}
	return d
}

func (r *reader) deferred() {
	for range r.Array() {
		d := Deferred{Change: Change{delta: delta{action: Unknown}}}
		for key := range r.Object() {
			switch string(key) {
			case "reason":
				d.Reason = r.Text()
			case "resource_change":
				d.Change = r.change()
			case "action_invocation":
				call := r.invocation()
				d.Change = Change{delta: *call.config, object: target.Object{Address: call.Address}}
			}
		}
		r.plan.deferred = append(r.plan.deferred, d)
	}
}

func (r *reader) outputs() {
	for name := range r.Object() {
		o := Output{name: string(name), delta: r.delta()}
		o.subject = outputPrefix + o.name
		r.plan.outputs = append(r.plan.outputs, o)
	}
	slices.SortStableFunc(r.plan.outputs, func(a, b Output) int { return strings.Compare(a.name, b.name) })
}

// checkResult is that of a block, or of one of its instances.
type checkResult struct {
	Address struct {
		Display string `json:"to_display"`
	}
	Status    CheckStatus
	Problems  []struct{ Message string }
	Instances []checkResult
}

// addChecks adds a check for each instance, or one for a block that has none.
func (p *Plan) addChecks(results []checkResult) {
	for _, result := range results {
		if len(result.Instances) > 0 {
			p.addChecks(result.Instances)
		} else {
			p.checks = append(p.checks, Check{p, result})
		}
	}
}

func (r *reader) invocation() Invocation {
	call := Invocation{config: &delta{plan: r.plan, action: Unknown}}
	for key := range r.Object() {
		switch string(key) {
		case "address":
			call.Address = r.address()
			call.config.subject = call.Address.String()
		case "config_values":
			call.config.after = r.Skip()
		case "config_unknown":
			call.config.afterUnknown = r.Skip()
		case "config_sensitive":
			call.config.afterSensitive = r.Skip()
		case "lifecycle_action_trigger":
			for key := range r.Object() {
				switch string(key) {
				case "triggering_resource_address":
					call.Trigger = r.address()
				case "action_trigger_event":
					call.Event = r.Text()
				}
			}
		}
	}
	return call
}
