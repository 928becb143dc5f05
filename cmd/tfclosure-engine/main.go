// Command tfclosure-engine stands in for terraform or tofu. It takes their command line, and gives their output and
// exit statuses. A plan or an apply with targets is scoped, and other commands go to the real engine.
// See docs/integrations.md.
package main

import (
	"os"

	"github.com/tfclosure/tfclosure/internal/cli"
)

func main() { os.Exit(cli.StandIn()) }
