package plan

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/jsonscan"
	"github.com/tfclosure/tfclosure/internal/text/textin"
)

const (
	showFix = "run terraform show -json PLANFILE > plan.json (or the same with tofu)"
	planFix = "run terraform plan -out=tfplan, then terraform show -json tfplan > plan.json (or the same with tofu)"
)

var (
	unitPrefix    = regexp.MustCompile(`^\[[^\[\]{}"\r\n]+\] ?`)
	versionNumber = regexp.MustCompile(`^\d{1,4}(\.\d{1,4}){0,2}$`)
)

// unwrap drops what CI wrappers and Terragrunt print before a document.
func unwrap(data []byte) []byte {
	for {
		data = bytes.TrimLeft(data, " \t\r\n\ufeff")
		if hasAnyPrefix(data, "[command]", "::", "##[") {
			end := bytes.IndexAny(data, "\r\n")
			if end < 0 {
				return nil
			}
			data = data[end:]
			continue
		}
		prefix := unitPrefix.Find(data[:min(len(data), 4096)])
		if prefix == nil || len(prefix) == len(data) {
			return data
		}
		// JSON has no raw newline in a string, so this cannot touch a value.
		data = data[len(prefix):]
		if repeated := append([]byte("\n"), prefix...); bytes.Contains(data, repeated) {
			data = bytes.ReplaceAll(data, repeated, []byte("\n"))
		}
	}
}

func hasAnyPrefix(data []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) })
}

func notAPlan(what string) error {
	return diag.Errorf(diag.NotAPlan, "the input is %s, not a plan in JSON", what).WithFix(planFix)
}

func refuseNonJSON(data []byte) error {
	switch {
	case len(data) == 0:
		return notAPlan("empty")
	case data[0] == '{':
		return nil
	case hasAnyPrefix(data, "PK\x03\x04"):
		return diag.Errorf(diag.BinaryPlan, "the input is a binary plan, not a plan in JSON").WithFix(showFix)
	case hasAnyPrefix(data, "\x1f\x8b"):
		return diag.Errorf(diag.NotAPlan, "the input is compressed with gzip").WithFix("run gunzip on it first")
	case data[0] == '[':
		return notAPlan("a JSON array, such as several documents in one file")
	}
	if bytes.Contains(data, []byte(`"format_version"`)) {
		return diag.Errorf(diag.NotAPlan, "other text, such as a log line or a code fence, comes before the JSON document").
			WithFix("%s, and keep everything else out of the file", showFix)
	}
	for _, phrase := range []string{"will perform the following", "No changes.", "Plan: ", "Changes to Outputs", "Refreshing state", "execution plan"} {
		if bytes.Contains(data, []byte(phrase)) {
			return notAPlan("the engine's human-readable output")
		}
	}
	return notAPlan("human-readable text or some other format")
}

// refuseStart judges the start of a long stream, which may never end.
func refuseStart(start []byte) error {
	start, err := textin.Decode(start)
	if err != nil {
		return nil // it may end inside a character
	}
	text := unwrap(start)
	if len(text) == 0 {
		return notAPlan("a long run of blank lines or of a wrapper's lines")
	}
	if err := refuseNonJSON(text); err != nil {
		return err
	}
	in := jsonscan.New(text)
	in.Skip()
	// Where the text was cut, anything may look wrong.
	const margin = 4096
	bad, broken := errors.AsType[*jsonscan.SyntaxError](in.Err())
	isMalformed := broken && bad.Offset < len(text)-margin
	isFollowed := !broken && len(unwrap(text[in.Offset():])) > margin
	if !isMalformed && !isFollowed {
		return nil
	}
	_, err = Parse(text)
	return err
}

// refusal says why the document just read, followed by rest, is not one plan.
func (r *reader) refusal(rest []byte) error {
	has, version := r.seen, r.plan.formatVersion
	switch syntax, broken := errors.AsType[*jsonscan.SyntaxError](r.Err()); {
	case has["@level"] || has["@message"]:
		return notAPlan("the event stream of plan -json")
	case has["lineage"] || has["serial"] || has["version"] && (has["resources"] || has["modules"]):
		return notAPlan("a state file")
	case broken && syntax.Truncated:
		return diag.Errorf(diag.InvalidPlan, "the plan is truncated: %w", syntax).WithFix(showFix)
	case broken:
		return diag.Errorf(diag.InvalidPlan, "the plan is malformed: %w", syntax).WithFix(showFix)
	case has["encrypted_data"]:
		return diag.Errorf(diag.BinaryPlan, "the input is an encrypted binary plan, not a plan in JSON").
			WithFix("run tofu show -json PLANFILE > plan.json")
	case !has["format_version"]:
		return notAPlan("a JSON object without a format_version")
	case !supported(version):
		if !versionNumber.MatchString(version) {
			version = "unreadable"
		}
		return diag.Errorf(diag.UnsupportedPlan, "the plan's format version is %s, and only 0.x and 1.x are supported", version).
			WithFix("upgrade tfclosure").WithFix("%s, with an engine that writes 1.x", showFix)
	}
	if r.plan.plannedValues == nil && !has["resource_changes"] && !has["output_changes"] && !has["resource_drift"] &&
		!has["deferred_changes"] && !has["action_invocations"] && !has["errored"] {
		if has["values"] || len(has) == 1 || len(has) == 2 && has["terraform_version"] {
			return notAPlan("a state, which show -json prints when it is given no plan file")
		}
		return notAPlan("a JSON document with neither planned_values nor resource_changes")
	}
	switch rest = bytes.TrimRight(unwrap(rest), "\x00\x1a"); {
	case len(rest) == 0:
		return nil
	case bytes.Contains(rest, []byte(`"format_version"`)) || rest[0] == '{':
		return diag.Errorf(diag.InvalidPlan, "the input holds several documents, and only one plan can be read at a time").
			WithFix("%s once for each plan, each into a file of its own", showFix)
	}
	return diag.Errorf(diag.InvalidPlan, "other text follows the plan").WithFix("%s, and keep standard error out of the file", showFix)
}
