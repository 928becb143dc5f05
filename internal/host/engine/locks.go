package engine

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/remedy"
)

// This file reads the engines' wording about backends, as errors.go reads the rest.

var (
	// adviceOnLocks is the engines' closing paragraph, which suggests -lock=false.
	adviceOnLocks = regexp.MustCompile(`(?s)\w+ acquires a state lock.*`)
	lockID        = regexp.MustCompile(`(?m)^\s*ID: +(\S+)`)
	lockField     = regexp.MustCompile(`(?m)^\s*(Who|Operation|Created): +(\S.*?)\s*$`)
	httpLockID    = regexp.MustCompile(`already\s+locked:\s+ID=([\w.-]+)`)
	// Some backends know nothing of the holder, and describe the failed attempt in its place.
	ownAttempt = regexp.MustCompile(`Operation: +untaint|Workspace is already locked|locked for workspace creation|workspace already locked`)
)

// lockIn returns what an error with the code diag.StateLocked says about the lock, which need not include its ID.
func lockIn(d diag.Diagnostic) (id, description string) {
	description = strings.TrimSpace(adviceOnLocks.ReplaceAllString(d.Detail, ""))
	if match := lockID.FindStringSubmatch(description); match != nil {
		id = match[1]
	}
	return id, description
}

// AboutState rewords the failure of a command that only reaches the backend.
func AboutState(err error) error {
	switch d, _ := errors.AsType[diag.Diagnostic](err); d.Code {
	case diag.EngineError:
		d.Code = diag.StateUnavailable
		return d
	case diag.StateLocked:
		id, description := lockIn(d)
		d.Summary, d.Detail = "the state is locked in its backend"+holderIn(id, description), description
		return d.WithFix("wait for that run to end").WithFix("raise %s", remedy.LockTimeout).
			WithFix("if it has died: %s", remedy.Unlock(cmp.Or(id, "ID")))
	}
	return err
}

func holderIn(id, description string) string {
	fields := map[string]string{}
	for _, match := range lockField.FindAllStringSubmatch(description, -1) {
		fields[match[1]] = match[2]
	}
	if fields["Who"] == "" || ownAttempt.MatchString(description) {
		return ", which does not say by whom"
	}
	return " by " + fields["Who"] + " (" + fields["Operation"] + ", since " + fields["Created"] + ", ID " + id + ")"
}

// HeldLockID returns the ID of the lock that an attempt has met, or nothing if the backend has not given it.
func HeldLockID(err error) string {
	d, _ := errors.AsType[diag.Diagnostic](err)
	id, description := lockIn(d)
	if match := httpLockID.FindStringSubmatch(description); match != nil {
		return match[1]
	}
	if ownAttempt.MatchString(description) {
		return ""
	}
	return id
}

// FailedToUnlock reports whether a command's output says that it has left its lock behind.
func FailedToUnlock(output string) bool {
	return strings.Contains(output, "Error releasing the state lock")
}

// HasTriedRemotely reports whether a plan with its own -parallelism was refused because it would have run on a server.
func HasTriedRemotely(err error) bool {
	text := err.Error()
	return strings.Contains(text, "Custom parallelism values") || strings.Contains(text, "Insufficient rights to generate a plan")
}

// IsStalePlan reports whether an apply has refused its plan, because the state has been written since.
func IsStalePlan(err error) bool { return hasSummary(err, "Saved plan is stale") }

// FailedToSave reports whether an apply's result has not reached the backend.
func FailedToSave(err error) bool { return hasSummary(err, "Failed to save state") }

// hasSummary passes over details, where a provisioner's output may quote another engine.
func hasSummary(err error, summary string) bool {
	return slices.ContainsFunc(diag.From(err), func(d diag.Diagnostic) bool { return d.Summary == summary })
}

var completion = regexp.MustCompile(`: (Refresh|Read|Creation|Modifications|Destruction|Import) complete`)

// IsCompletion reports whether a line of the log says that work on an object has ended.
func IsCompletion(line string) bool { return completion.MatchString(line) }
