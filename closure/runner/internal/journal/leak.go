package journal

import (
	"github.com/tfclosure/tfclosure/closure/runner/internal/relay"
	"github.com/tfclosure/tfclosure/closure/runner/internal/workspace"
)

// WouldLeakKey reports whether [Journal.Apply] would hand the key of an opened plan to other programs.
//
// In the real root module the engine can get that key only from its environment. Provisioners inherit it, and so do
// providers unless the relay starts them. An engine that one of them runs would encrypt another state with it.
func (s *Saved) WouldLeakKey(setup *workspace.Setup) bool {
	if s.Seal == nil {
		return false
	}
	if files, err := s.configuration(); err != nil || relay.HasProvisioners(files) {
		return true
	}
	if len(s.providers(setup)) == 0 {
		return false
	}
	options, err := s.relayOptions(setup)
	return err != nil || relay.CheckApply(options) != nil
}
