package cli

import (
	"cmp"
	"os"
	"os/exec"
)

// ownProgram is the path of this command. It is empty in a test's process.
var ownProgram string

// rescue returns the command that commits an apply's result if this process is killed.
func (a *app) rescue() *exec.Cmd {
	if ownProgram == "" {
		return nil
	}
	// The wait is for an engine that is finishing what it has begun.
	cmd := exec.Command(ownProgram, "state", "recover", "--unattended", "--wait=24h", "--chdir="+cmp.Or(a.chdir, "."))
	cmd.Env = os.Environ()
	for name, value := range map[string]string{"TFCLOSURE_LEDGER": a.ledger, "TFCLOSURE_ENGINE": a.engine, "TFCLOSURE_WORKSPACE_NAME": a.workspaceName} {
		if value != "" { // a ledger's address may have a password, which a command line would show
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}
