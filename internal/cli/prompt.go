package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/tfclosure/tfclosure/closure/runner"
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/internal/text/quote"
	"github.com/tfclosure/tfclosure/plan/lifecycle"
)

var errDeclined = errors.New("the apply is canceled, and nothing was changed")

// canAsk reports whether someone sees the plan, and can answer.
func (a *app) canAsk() bool {
	fromEnvironment, err := strconv.ParseBool(os.Getenv("TF_INPUT"))
	mayAsk := a.input && (err != nil || fromEnvironment)
	isForPeople := !a.json && !a.out.markdown
	return mayAsk && isForPeople && isTerminal(a.stdin) && isTerminal(a.stdout)
}

// askAndApply shows the plan, which is stored, and applies that very plan after a yes.
func (p *application) askAndApply(ctx context.Context, id lifecycle.ID) (*runner.Result, error) {
	p.out.scopeAsked = true
	p.out.say("%s", p.out.reserves())
	if err := p.print(nil); err != nil {
		return &runner.Result{}, err
	}
	p.out.Diagnostics, p.out.lines, p.out.shownRun = nil, nil, id

	fmt.Fprintf(p.stdout, "\nDo you want to perform these actions in %s?\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ", quote.Line(p.out.Run.Workspace))
	answer, _ := bufio.NewReader(p.stdin).ReadString('\n') // the end of input, or an interrupt, is no yes
	fmt.Fprintln(p.stdout)
	if strings.TrimSpace(answer) != "yes" {
		return &runner.Result{}, diag.Errorf(diag.NotConfirmed, "%w", errDeclined)
	}
	p.options.Confirm = true
	return p.runner.ApplyRun(ctx, id, p.options)
}
