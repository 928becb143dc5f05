package runner

import "time"

// WritingOnlyAtTheEnd returns options with which all of a result is left to the commit, however slow the machine is.
func WritingOnlyAtTheEnd(options Options) Options {
	options.progressPause = time.Hour
	return options
}

// SweepingInPiecesOf makes every sweep pay.
func SweepingInPiecesOf(size int, options Options) Options {
	options.pieceSize = size
	return options
}
