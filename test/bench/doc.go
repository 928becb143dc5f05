// Package bench holds the benchmarks that run the built command on large
// workspaces. docs/performance.md says how to run them.
package bench
