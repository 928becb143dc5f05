// Package foreground lets a child in a process group of its own ask on the terminal.
//
// The engines and providers run in their own groups, so that Ctrl-C reaches
// only us. The system stops such a group when it touches the terminal, as a
// credential helper does to ask for a code.
package foreground
