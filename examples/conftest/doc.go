// Package conftest is an example of a Rego policy on the analysis of a plan:
//
//	tfclosure analyze plan.json --json | conftest test --policy examples/conftest/policy -
package conftest
