// Package store reads and updates a state where it lives: in a [Local] file, or
// in any [Backend] of the engine. Plain terraform and tofu can work beside it.
package store
