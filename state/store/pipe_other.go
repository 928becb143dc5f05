//go:build !unix

package store

import (
	"github.com/tfclosure/tfclosure/diag"
	"github.com/tfclosure/tfclosure/state"
)

func offerThroughPipe(string, *state.State) (withdraw func(), err error) {
	return nil, diag.Errorf(diag.EncryptedState, "an encrypted state is written through a named pipe, which this system does not have")
}
