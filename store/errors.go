package store

import "errors"

// Failures that callers tell apart with errors.Is.
var (
	ErrLocked      = errors.New("the store is in use by another process")
	ErrNewerFormat = errors.New("written by a newer linkcast")
	ErrDiskFull    = errors.New("the disk is nearly full")
	ErrClosed      = errors.New("the store is closed")

	// ErrCorrupt from Read comes with the samples that could still be read.
	ErrCorrupt = errors.New("stored data is corrupt")
)
