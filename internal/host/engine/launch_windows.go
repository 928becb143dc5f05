package engine

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) {} // every command has one already

func killGroup(leader *os.Process) { _ = leader.Kill() } // it may have ended
