package lock

import "github.com/tfclosure/tfclosure/closure/runner/internal/workspace"

// lifetime says how long a backend's lock lasts.
type lifetime int

const (
	// withItsHolder locks are released by the engine that took them, and by nobody else.
	withItsHolder lifetime = iota + 1
	// untilUnlocked locks stay when that engine is killed, and anyone who has their ID can release them.
	untilUnlocked
)

// remoteLocks lists the backends in which the state can be read and written beside the engine that holds the lock.
// Azure wants the lease's ID with each write, and Consul locks even to read. Of any other, nothing is known.
var remoteLocks = map[string]lifetime{
	"s3": untilUnlocked, "gcs": untilUnlocked, "kubernetes": untilUnlocked, "cos": untilUnlocked, "oss": untilUnlocked, "oci": untilUnlocked,
	"pg":     withItsHolder, // it ends with the connection
	"http":   withItsHolder, // Terraform's force-unlock sends no ID, which a server may refuse
	"remote": withItsHolder, // force-unlock takes an administrator's rights
}

// canBeHeld reports whether the lock of a state can be held while we write to it.
func canBeHeld(state workspace.Location) bool {
	return state.LocalPath != "" || hasNamedPipes && remoteLocks[state.Identity.Type] != 0
}
