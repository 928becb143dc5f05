// Package tfclosure is a library for Terraform and OpenTofu plan analysis and
// targeted closure. This package holds only the overview.
//
// In a large state every plan is slow, and -target is sometimes silently wrong.
// tfclosure works out what a target really needs, has terraform or tofu (the
// engine) plan that part alone, and merges the result back. Such a plan says what
// the full plan would say about the same objects. Where that takes more than was
// asked for, it adds it and says why. Where it cannot be sure, it refuses.
//
// # Concepts
//
// An address selects objects, as -target does. A block is a declaration, and
// has no instance keys. The closure of some addresses is a scope of three sets:
//
//   - write: what the run may change, future instance keys included;
//   - read: the resources that those depend on, which are planned too;
//   - validation: the variables, locals, module calls and providers that they need.
//
// The slice is the configuration and the state cut down to a scope. The real
// engine plans and applies it, and the result is merged back object by object.
// A reservation on the read and write sets lets disjoint applies run at once.
//
//	HCL ─► graph ─┐
//	state ────────┼─► closure ─► slice ─► engine ─► plan ─► guard, policy ─► apply ─► merge
//	selectors ────┘
//
// # Where to start
//
// To explain a closure, load a configuration with graph/tfconfig and a state
// with package state, parse selectors with package target, and call closure.Compute.
//
// To judge a plan, call plan.Read, then plan/policy. To compare two plans, or
// check that one does nothing, use plan/parity. To prove in one call that a root
// module settles, use closure/converge. For a provider's acceptance tests there
// is adapters/plancheck, a module of its own.
//
// To show a plan as text, Markdown, JSON or SARIF, use report.
//
// To learn which root modules of a repository a diff affects, use closure/stack.
//
// To run an engine on a slice, use closure/runner. A service that manages runs
// adds plan/lifecycle and closure/ledger, which closure/ledger/ledgerdb opens.
//
// Only runner, converge, ledger, ledgerdb, store and gitfs touch the outside world.
// The other packages are pure, and their results immutable. Errors carry a
// stable code, a place and a remedy; see package diag.
package tfclosure
