package packet

import (
	"syscall"
	"time"
)

// CPUTime returns the processor time that the process has used. Unlike the
// clock, it compares runs fairly on a busy machine.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
