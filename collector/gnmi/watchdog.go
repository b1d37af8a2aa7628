package gnmi

import (
	"context"
	"sync"
	"time"

	"linkcast/telemetry"
)

// watchdog ends a stream that has been silent for long enough both in real
// time, which the network runs on, and by the clock, which samples follow.
type watchdog struct {
	clock  telemetry.Clock
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	wait  time.Duration
	due   time.Time
	cause error // nil once stopped
}

func newWatchdog(clock telemetry.Clock, cancel context.CancelCauseFunc) *watchdog {
	w := &watchdog{clock: clock, cancel: cancel}
	w.timer = time.AfterFunc(time.Hour, w.check)
	return w
}

// expect starts the waits anew.
func (w *watchdog) expect(inRealTime, byClock time.Duration, cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wait, w.due, w.cause = inRealTime, w.clock.Now().Add(byClock), cause
	w.timer.Reset(w.wait)
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.cause == nil:
	case w.clock.Now().Before(w.due):
		w.timer.Reset(w.wait / 4)
	default:
		w.cancel(w.cause)
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cause = nil
	w.timer.Stop()
}
