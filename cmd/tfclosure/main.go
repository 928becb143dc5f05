// Command tfclosure plans and applies a part of a Terraform or OpenTofu
// workspace at the cost of that part, and analyses plans. See tfclosure --help.
package main

import (
	"os"

	"github.com/tfclosure/tfclosure/internal/cli"
)

func main() { os.Exit(cli.Main()) }
