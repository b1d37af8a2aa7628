package snmp

import (
	"time"

	"linkcast/telemetry"
)

// longestCache is how long an agent may go on repeating its counters; Linux does for 3 seconds.
const longestCache = 5 * time.Second

// cacheWatch spots a poll that only repeats the one before. At a short interval
// such polls would make rates alternate between zero and too much.
type cacheWatch struct {
	octets   uint64 // of all ports together
	seen     bool
	changed  time.Time
	repeated time.Time
}

// repeats reports whether a device that has just been counting seems to stand still.
func (w *cacheWatch) repeats(rows []telemetry.Row, now time.Time) bool {
	var octets uint64
	for i := range rows {
		octets += rows[i].Sample.Values[telemetry.InOctets] + rows[i].Sample.Values[telemetry.OutOctets]
	}
	if w.seen && octets != w.octets {
		w.changed = now
	} else if now.Sub(w.changed) < longestCache {
		w.repeated = now
		return true
	}
	w.octets, w.seen = octets, true
	return false
}

func (w *cacheWatch) notes(now time.Time) []string {
	if now.Sub(w.repeated) > time.Minute {
		return nil
	}
	return []string{"the device updates its counters less often than it is polled, so some polls give no rate"}
}
