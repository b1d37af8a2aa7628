package snmp

import "time"

const tick = 10 * time.Millisecond

// bootTracker turns sysUpTime, which drifts and rolls over after 497 days, into
// a start time that moves only when the agent restarts.
type bootTracker struct {
	boot  time.Time // zero until the device has told its uptime
	ticks uint32
	seen  time.Time
}

// observe takes a reading, and reports whether the agent restarted since the last.
func (b *bootTracker) observe(ticks uint32, now time.Time) (restarted bool) {
	uptime := time.Duration(ticks) * tick
	if b.boot.IsZero() {
		b.boot = now.Add(-uptime)
	} else {
		elapsed, advance := now.Sub(b.seen), time.Duration(ticks-b.ticks)*tick
		keptTime := (advance - elapsed).Abs() <= 5*time.Second+elapsed/50
		restarted = !keptTime && (ticks < b.ticks || ticks > b.ticks && uptime <= elapsed)
	}
	if restarted {
		// Whole seconds must still show it as later than the last poll, also
		// where a standby with a long uptime has taken over.
		b.boot = b.seen.Add(max(now.Sub(b.seen)-uptime, time.Second))
	}
	b.ticks, b.seen = ticks, now
	return restarted
}
