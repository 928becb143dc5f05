package diag

// Codes for reservations, runs and the ledger that stores them.
const (
	ReservationConflict Code = "reservation-conflict" // another run holds, or waits for, an overlapping reservation
	LeaseLost           Code = "lease-lost"           // the lease was released, or went to a later holder
	LeaseNotFound       Code = "lease-not-found"      // the workspace has no lease with that ID
	RunNotFound         Code = "run-not-found"        // the ledger has no run with that ID
	IllegalTransition   Code = "illegal-transition"   // the run's status does not allow the step
	PlanNotStored       Code = "plan-not-stored"      // the run has no plan to apply
	LedgerUnavailable   Code = "ledger-unavailable"   // the database cannot be reached, read or written
	UnsupportedLedger   Code = "unsupported-ledger"   // a newer schema, or an unknown kind of database
	CorruptLedger       Code = "corrupt-ledger"       // something stored does not read back
)
