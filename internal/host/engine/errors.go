package engine

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
)

// The engines have no error codes. This file is the one place that reads their wording.

// ErrCycle is the cause of an engine error about a cycle in its graph.
var ErrCycle = errors.New("the engine has found a cycle")

// ErrMissingType is the cause of an engine error about a type that it finds in
// no schema, or about a reattached provider that it cannot reach.
var ErrMissingType = errors.New("the engine has missed a type or a provider")

var missingType = regexp.MustCompile(`(?i)(does not support|unknown|unsupported) (managed )?(resource type|data source|ephemeral|action|list )` +
	`|no schema (found|available) for|Reattachment process not found`)

// errWentOn stands for the exit status of an engine that has reported an error and then succeeded,
// as Terraform does with a variable file that it cannot parse.
var errWentOn = errors.New("it has reported an error")

// printedError is the heading of an error, which the engines set between empty lines.
var printedError = regexp.MustCompile(`(\A|\n\n)Error: .+(\n\n|\z)`)

func reportsError(output string) bool {
	return strings.Contains(output, "Error: ") && printedError.MatchString(plainText(output))
}

// failure describes a command that has failed without diagnostics of its own.
func (e Engine) failure(ctx context.Context, args []string, err error, output string) error {
	if ctx.Err() != nil {
		return diag.Errorf(diag.Canceled, "%s %s was interrupted: %w", e.Name(), subcommand(args), context.Cause(ctx))
	}
	const maxDetail = 4 << 10
	output = withoutSource(plainText(output))
	detail := strings.ToValidUTF8(output[:min(len(output), maxDetail)], "")
	d := diag.Errorf(diag.EngineError, "%s %s failed: %w", e.Name(), subcommand(args), err).WithDetail(detail)
	return classify(d, output)
}

// classify gives an engine's error the code that ours would have.
func classify(d diag.Diagnostic, text string) diag.Diagnostic {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	}
	switch {
	case has("Inconsistent dependency lock file", "Required plugins are not installed", "Backend initialization required", "Backend configuration changed",
		"Module not installed", "Module source has changed", "Module version requirements have changed"):
		d.Code = diag.NotInitialized
		d = d.WithFix("run init in the root module")
	case has("Error acquiring the state lock", "Error locking state", "failed to lock"):
		d.Code = diag.StateLocked
	case has("Invalid for_each argument", "Invalid count argument") && has("until apply"):
		d.Code = diag.UnknownInstances
	case strings.HasPrefix(d.Summary, "Cycle:"):
		d.Cause = ErrCycle
	case missingType.MatchString(text):
		d.Cause = ErrMissingType
	}
	return d
}

// HasSaid reports whether a diagnostic may hold the engine's own words, and so values.
func HasSaid(d diag.Diagnostic) bool {
	return slices.Contains([]diag.Code{
		diag.EngineError, diag.EngineWarning, diag.Canceled, diag.NotInitialized, diag.UnknownInstances, diag.StateUnavailable, diag.StateLocked,
	}, d.Code)
}

// LacksVariable reports whether an engine has failed where it could have asked for a variable.
func LacksVariable(err error) bool {
	return slices.ContainsFunc(diag.From(err), func(d diag.Diagnostic) bool { return d.Summary == "No value for required variable" })
}

// isAboutHowWeRunIt reports whether a warning is about our own -target or -state options.
func isAboutHowWeRunIt(summary string) bool {
	return summary == "Resource targeting is in effect" ||
		summary == "Applied changes may be incomplete" ||
		strings.Contains(summary, "-state")
}

var suggestedTarget = regexp.MustCompile(`(?m)^\s*-target=(".*")$`)

// TargetsForMoves returns the addresses that an engine asks for when it refuses -target options that leave out a pending move.
func TargetsForMoves(err error) (addresses []string) {
	for _, d := range diag.From(err) {
		if !strings.HasPrefix(d.Summary, "Moved resource instances excluded") {
			continue
		}
		for _, match := range suggestedTarget.FindAllStringSubmatch(d.Detail, -1) {
			if address, err := strconv.Unquote(match[1]); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}

// WithoutTargetAdvice drops the advice to use -target from an error with the code diag.UnknownInstances.
func WithoutTargetAdvice(d diag.Diagnostic) diag.Diagnostic {
	d.Detail, _, _ = strings.Cut(d.Detail, "\n\n")
	return d
}

var decorations = regexp.MustCompile(`\x1b\[[0-9;]*m|[╷╵]|│ ?`)

func plainText(output string) string {
	return strings.TrimSpace(decorations.ReplaceAllString(output, ""))
}
