package encryption

import (
	"bufio"
	"fmt"
	"os/exec"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// pipeScript reads a passphrase, and gives it to each reader of the named pipe $1 until its own input ends, which
// happens however this process dies. Each reader has a pipe to itself, and the last is not left waiting.
const pipeScript = `trap '' HUP INT TERM PIPE
read -r passphrase && mkfifo -m 600 "$1" || exit
while { mkfifo -m 600 "$1.next" && mv "$1.next" "$1" && printf %s "$passphrase"; } >"$1"; do :; done >/dev/null &
echo ready
read -r nothing
kill -s KILL $!
rm -f "$1" 3<>"$1"`

// Serve offers the key at a new named pipe, until stop is called. It returns an override file
// for the root module, under which the engine uses it there for states and plans.
//
// That keeps the key out of the environment, which the engine's own providers inherit, and off the disk.
// The override holds only under [WithoutMethods].
func (k *Key) Serve(pipe string) (override []byte, stop func(), err error) {
	server := exec.Command("/bin/sh", "-c", pipeScript, "tfclosure-key", pipe)
	orders, err := server.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	answers, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot pass the plan's key to the engine: %w", err)
	}
	stop = func() { _, _ = orders.Close(), server.Wait() }
	fmt.Fprintln(orders, k.passphrase)
	if _, err := bufio.NewReader(answers).ReadString('\n'); err != nil {
		stop()
		return nil, nil, fmt.Errorf("cannot make the named pipe %s", pipe)
	}
	passphrase := hclwrite.TokensForFunctionCall("file", hclwrite.TokensForValue(cty.StringVal(pipe)))
	return fmt.Appendf(nil, "terraform {\nencryption {%s}\n}\n", blocks(string(passphrase.Bytes()))), stop, nil
}
