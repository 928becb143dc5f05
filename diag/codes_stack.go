package diag

// Codes for repositories of root modules.
const (
	UnreadableRoot Code = "unreadable-root"
	UnresolvedLink Code = "unresolved-link"
	RootCycle      Code = "root-cycle"
	RootDeleted    Code = "root-deleted"
	NotARoot       Code = "not-a-root"
)
