// Package terratest is an example of tfclosure beside Terratest: see module_test.go.
// It is a module of its own, so that tfclosure does not depend on Terratest.
package terratest
