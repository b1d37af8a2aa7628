package clock

import (
	"syscall"
	"time"
)

// CPUTime returns the processor time that the process has used. Unlike wall
// time, it compares runs fairly on a busy machine.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
