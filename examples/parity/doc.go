// Package parity is an example of a test harness: see parity_test.go, and run
//
//	go test ./examples/parity
//
// Its plans are what terraform show -json printed for plan/testdata/shop. A
// real harness would make them afresh.
package parity
