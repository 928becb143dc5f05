//go:build !linux

package foreground

// Supported says whether [Share] works on this system.
const Supported = false

// ActForParent does nothing.
func ActForParent() {}

// Share does nothing.
func Share(int) {}

// Settle does nothing.
func Settle() {}
