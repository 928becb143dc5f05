// Package engineui prints what terraform or tofu would, for people or as -json events.
//
// A scoped run is several calls of the engine. Plans, progress and outputs are printed in the engine's own words, taken
// from the calls that count. The rest is worded here: diagnostics, the prompt, and the lines that end a command.
package engineui

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tfclosure/tfclosure/internal/cli/engineargs"
	"github.com/tfclosure/tfclosure/internal/host/engine"
	"github.com/tfclosure/tfclosure/internal/text/quote"
)

// UI is the output of one command.
type UI struct {
	Line           engineargs.Line
	Stdout, Stderr io.Writer
	// Program is the name by which the command was started.
	Program  string
	OpenTofu bool
	// Version is asked only if the engine has not announced itself.
	Version func() string

	announced, showedPlan bool
	said                  map[string]bool // diagnostics
	repeated              []event         // the plan, as an apply starts with it
	summary               *event          // of the apply
}

const (
	bold   = "\x1b[1m"
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	reset  = "\x1b[0m"
)

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// print ignores a closed pipe, which must not stop an apply.
func (u *UI) print(w io.Writer, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if u.Line.NoColor {
		text = colour.ReplaceAllString(text, "")
	}
	_, _ = io.WriteString(w, text)
}

func (u *UI) product() string {
	if u.OpenTofu {
		return "OpenTofu"
	}
	return "Terraform"
}

// Plan prints a plan.
func (u *UI) Plan(t engine.Transcript) {
	u.showedPlan = true
	for _, line := range t.Events {
		if e := decode(line); !u.Line.Concise || u.Line.JSON {
			u.pass(e)
		}
	}
	if !u.Line.JSON {
		u.print(u.Stdout, "%s", t.Text)
	}
}

// NextStep ends a plan that has changes.
func (u *UI) NextStep() {
	if u.Line.JSON {
		return
	}
	u.print(u.Stdout, "\n%s\n\n", strings.Repeat("─", 77))
	if u.Line.Out == "" {
		u.print(u.Stdout, "Note: This plan was not saved with -out, so an apply will plan again.\n")
		return
	}
	u.print(u.Stdout, "Saved the plan to: %s\n\nTo perform exactly these actions, run the following command to apply:\n    %s apply %q\n", u.Line.Out, u.Program, u.Line.Out)
}

// Approves asks whether to apply the plan. As with the engines, the answer may come from a pipe.
func (u *UI) Approves(stdin io.Reader, workspace string) (bool, error) {
	question, outcome := "Do you want to perform these actions", "Apply"
	if u.Line.Destroy {
		question, outcome = "Do you really want to destroy all resources", "Destroy"
	}
	if workspace != "default" {
		question += fmt.Sprintf(" in workspace %q", workspace)
	}
	u.print(u.Stdout, "\n"+bold+"%s?"+reset+"\n  %s will perform the actions described above.\n", question, u.product())
	u.print(u.Stdout, "  Only 'yes' will be accepted to approve.\n\n  "+bold+"Enter a value:"+reset+" ")
	answer, err := bufio.NewReader(stdin).ReadString('\n')
	if err != nil {
		return false, fmt.Errorf("error asking for approval: %w", err)
	}
	u.print(u.Stdout, "\n")
	if strings.TrimSpace(answer) != "yes" {
		u.print(u.Stdout, "%s cancelled.\n", outcome)
		return false, nil
	}
	return true, nil
}

// Applying prints an event of the engine's apply.
func (u *UI) Applying(line []byte) {
	switch e := decode(line); e.Type {
	case "version": // the engine may be started again, if it has done nothing
		u.repeated = nil
		u.pass(e)
	case "planned_change", "resource_drift", "planned_action_invocation":
		if !u.showedPlan {
			u.repeated = append(u.repeated, e)
		}
	case "change_summary": // it is not true until the result is committed
		u.summary = &e
	case "outputs": // they are only the slice's
	default:
		u.passRepeated()
		u.pass(e)
	}
}

func (u *UI) passRepeated() {
	for _, e := range u.repeated {
		u.pass(e)
	}
	u.repeated = nil
}

// OutputFormat is the option with which the engine must print the outputs for [UI.Applied].
func (u *UI) OutputFormat() string {
	if u.Line.JSON {
		return "-json"
	}
	return "-no-color"
}

// firstOutput tells outputs from the warning that there are none.
var firstOutput = regexp.MustCompile(`^\S+ = `)

// Applied ends an apply that has succeeded, or that had nothing for the engine to do.
func (u *UI) Applied(outputs []byte) {
	u.passRepeated()
	message, changes := "Apply complete! Resources: 0 added, 0 changed, 0 destroyed.", object{"add": 0, "change": 0, "import": 0, "remove": 0, "operation": "apply"}
	if u.summary != nil {
		message, changes = u.summary.Message, u.summary.Changes
	}
	if u.Line.Command == "destroy" {
		message, changes["operation"] = fmt.Sprintf("Destroy complete! Resources: %v destroyed.", changes["remove"]), "destroy"
	}
	if u.Line.JSON {
		u.emit("info", "change_summary", message, object{"changes": changes})
		u.emitOutputs(outputs)
		return
	}
	u.print(u.Stdout, bold+green+"\n%s"+reset+"\n", message)
	if firstOutput.Match(outputs) {
		u.print(u.Stdout, bold+green+"\nOutputs:"+reset+"\n\n%s", outputs)
	}
}

// progress prints an event for people, if the engines do.
func (u *UI) progress(e event) {
	switch e.Type {
	case "refresh_complete", "apply_errored", "provision_complete", "provision_errored", "ephemeral_op_errored", "action_errored":
	case "provision_progress":
		u.print(u.Stdout, bold+"%s (%s):"+reset+" %s\n", e.Hook.Resource.Addr, e.Hook.Provisioner, quote.Terminal(e.Hook.Output))
	default:
		u.print(u.Stdout, bold+"%s"+reset+"\n", quote.Terminal(e.Message))
	}
}
