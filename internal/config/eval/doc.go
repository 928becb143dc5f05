// Package eval works out as much of a configuration's values as its text, its
// variables and its files decide. It is pure, and evaluates only what is asked for.
//
// What only a provider or a plan can tell stays unknown, but keeps its form. A
// [Value] is one of three things:
//
//   - known: a constant.
//   - a collection whose keys are known and whose elements need not be, such as
//     a block with for_each, or a map that a for expression has projected from one.
//   - unknown: an operation on other values. A function that is missing here
//     gives one, and so does a sensitive variable.
//
// Every value has [Reads], the instances that it depends on. An index with a
// known key reads one element. Any other use of a collection reads all of it,
// so an unknown can only make a value read more. Every value also has a
// [Digest], by which the same place in two versions of a tree is compared.
//
// [New] returns the [Scope] of a root module. To resolve one expression, call
// [Scope.Evaluate] and then [Value.Known]. Nothing here is safe for concurrent use.
package eval
