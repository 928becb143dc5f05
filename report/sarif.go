package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/graph/tfconfig"
	"github.com/tfclosure/tfclosure/internal/config"
	"github.com/tfclosure/tfclosure/internal/opaque"
	"github.com/tfclosure/tfclosure/plan/policy"
)

// SARIFOptions say where findings are.
type SARIFOptions struct {
	// Config is the configuration that the findings are about. Without it, a
	// policy's finding points at its rule.
	Config *tfconfig.Config
	// Dir is the root module's path from the root of the repository, with forward
	// slashes. The files of diagnostics and of rules are taken to be relative to it.
	Dir string
	// File is where a finding points that has no other place in the repository, if there is no Config
	// either: the plan that was judged, say. It is relative to Dir, and main.tf by default.
	File string
	// Version is that of the program, if known.
	Version string
}

// WriteSARIF writes the policy's findings and the diagnostics as SARIF 2.1.0.
//
// A finding points into the user's own files, by a path from the repository's
// root. For what is in an installed module, that is the module's call. An error
// that has no place is no finding: it marks the run as failed.
func (r Report) WriteSARIF(w io.Writer, options SARIFOptions) error {
	c := censor{Report: r, withheld: r.withhold(r.Plan)}
	places := locator{tree: opaque.Unwrap[config.Tree](options.Config).OrEmpty(), dir: options.Dir}
	run := sarifRun{Results: []sarifResult{}, lastResort: places.lastResort(options.File), occurrences: map[string]int{}}
	run.Tool.Driver = sarifDriver{Name: "tfclosure", Version: options.Version, Rules: []sarifRule{}}
	if verdict := c.policy(); verdict != nil {
		for _, f := range verdict.Findings {
			run.addFinding(f, places)
		}
	}
	invocation := sarifInvocation{Successful: true}
	for _, d := range c.diagnostics() {
		isFinding := d.Code == diag.PolicyDenied || d.Code == diag.NeedsApproval
		switch {
		case isFinding && r.Policy != nil: // it is there already
		case d.Range.Line > 0:
			run.add(string(d.Code), string(d.Severity), d.At(diag.Range{}).Error(), d.Subject, places.ofRange(d.Range, d.Subject))
		default:
			invocation.Successful = invocation.Successful && d.Severity != diag.Error
			invocation.Notifications = append(invocation.Notifications, sarifNotification{string(d.Severity), plainMessage(d.Error())})
		}
	}
	run.Invocations = []sarifInvocation{invocation}

	return writeJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

func (run *sarifRun) addFinding(f policy.Finding, places locator) {
	level, text := diag.Error, join(": ", f.Object.String(), f.Reason, f.Message)
	switch f.Effect {
	case policy.Allow:
		return
	case policy.RequireApproval:
		level = diag.Warning
		text += " (needs " + plural(f.Approvals, "approval") + ")"
	}
	run.add(f.Rule, string(level), text, f.Object.String(), places.ofFinding(f))
}

func (run *sarifRun) add(rule, level, text, subject string, place *sarifPlace) {
	rules := &run.Tool.Driver.Rules
	index := slices.IndexFunc(*rules, func(known sarifRule) bool { return known.ID == rule })
	if index < 0 {
		index = len(*rules)
		*rules = append(*rules, sarifRule{ID: rule, Description: plainMessage(rule)})
	}
	result := sarifResult{RuleID: rule, RuleIndex: index, Level: level, Message: plainMessage(text)}
	place = cmp.Or(place, run.lastResort) // GitHub refuses the whole log for one result without a file
	// Instances of one block share their place, and must not be taken for one finding.
	hash := fmt.Sprintf("%.8x", sha256.Sum256([]byte(rule+"\n"+subject+"\n"+place.Artifact.URI)))
	run.occurrences[hash]++
	result.Fingerprints = map[string]string{
		"tfclosure/v1":            fmt.Sprintf("%x", sha256.Sum256([]byte(rule+"\n"+subject+"\n"+text))),
		"primaryLocationLineHash": fmt.Sprintf("%s:%d", hash, run.occurrences[hash]), // the only one that GitHub reads
	}
	result.Locations = []sarifLocation{{Physical: place}}
	if subject != "" {
		result.Locations[0].Logical = []sarifName{{subject}}
	}
	run.Results = append(run.Results, result)
}

// plainMessage keeps a text from being read as a link, which SARIF writes as in Markdown.
func plainMessage(text string) sarifMessage {
	return sarifMessage{strings.ReplaceAll(text, "](", "] (")}
}

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`

	lastResort  *sarifPlace
	occurrences map[string]int // of each fingerprint
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version,omitempty"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID          string       `json:"id"`
	Description sarifMessage `json:"shortDescription"`
}

type sarifMessage struct {
	Text string `json:"text"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level   string       `json:"level"`
	Message sarifMessage `json:"message"`
}

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	RuleIndex    int               `json:"ruleIndex"`
	Level        string            `json:"level"`
	Message      sarifMessage      `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifLocation struct {
	Physical *sarifPlace `json:"physicalLocation"`
	Logical  []sarifName `json:"logicalLocations,omitempty"`
}

type sarifName struct {
	Name string `json:"fullyQualifiedName"`
}

type sarifPlace struct {
	Artifact struct {
		URI string `json:"uri"`
	} `json:"artifactLocation"`
	Region struct {
		StartLine int `json:"startLine"`
		EndLine   int `json:"endLine,omitempty"`
	} `json:"region"`
}
