package features

import (
	"math"

	"linkcast/telemetry"
)

const (
	wrap32 = 1 << 32

	largestFrame  = 9300 // octets, with jumbo frames
	smallestFrame = 20   // octets; a bare IP header, as tunnels count it
	speedMargin   = 1.05 // clocks and cached counters let a full port seem a little fuller
	// No interface moves this many octets a second, so such a jump is garbage.
	impossibleOctetRate = 1e13
	// A narrow discard or error counter that fell is taken to have wrapped only
	// if it gained less than this; otherwise it was reset.
	mostFaultsPerWrap = 1 << 24
)

// gains is what each counter gained since its baseline. NaN is unknown.
type gains [telemetry.NumCounters]float64

var unknownGains = gains(gaps(telemetry.NumCounters))

// packetCounters lists each direction's packet counters, unicast first.
var packetCounters = [2][3]telemetry.Field{
	telemetry.In:  {telemetry.InUnicast, telemetry.InBroadcast, telemetry.InMulticast},
	telemetry.Out: {telemetry.OutUnicast, telemetry.OutBroadcast, telemetry.OutMulticast},
}

// baselines remembers where an interface's counters last stood.
type baselines struct {
	known  telemetry.FieldSet
	narrow telemetry.FieldSet
	value  [telemetry.NumCounters]uint64
	time   [telemetry.NumCounters]telemetry.Millis

	latest        telemetry.Millis
	discontinuity uint64
	boot          uint64
}

// advance moves the baselines to s. It returns the counters whose gain since
// their baseline is certain, with that gain and the seconds it took.
func (b *baselines) advance(s *telemetry.Sample, gain, seconds *gains) telemetry.FieldSet {
	present := s.Present & telemetry.Counters
	if present == 0 || s.Time == b.latest {
		return 0
	}
	narrow := telemetry.FieldSet(s.Values[telemetry.Narrow])
	if b.restarted(s) {
		b.known = 0
	}
	certain := b.known & present &^ (narrow ^ b.narrow)
	var fell, zeroed telemetry.FieldSet
	*gain = unknownGains
	for f := range certain.All() {
		change := s.Values[f] - b.value[f]
		if narrow.Has(f) {
			change %= wrap32
		}
		if s.Values[f] < b.value[f] {
			fell |= 1 << f
			if s.Values[f] == 0 {
				zeroed |= 1 << f
			}
		}
		gain[f], seconds[f] = float64(change), float64(s.Time-b.time[f])/1000
	}
	for f := range present.All() {
		b.value[f], b.time[f] = s.Values[f], s.Time
	}
	// A lone zero is often an agent's stand-in for "no answer": never start from it.
	b.known = (b.known | present) &^ zeroed
	b.narrow = b.narrow&^present | narrow&present
	b.latest = s.Time

	if fell&^narrow != 0 {
		return 0 // a 64-bit counter only falls at a reset
	}
	for _, d := range telemetry.Directions {
		if gain[d.Octets()] > impossibleOctetRate*seconds[d.Octets()] {
			return 0
		}
	}
	for f := range (certain & narrow).All() {
		most := mostGained(f, s, gain, seconds[f])
		if fell.Has(f) && gain[f] > most {
			return 0 // too much for a wrap, so the interface was reset
		}
		if gain[f]+wrap32 <= most {
			certain &^= 1 << f // it may have wrapped once more than it shows
		}
	}
	return certain
}

// restarted reports whether s says that the counters began anew.
func (b *baselines) restarted(s *telemetry.Sample) bool {
	restarted := s.Time < b.latest // the clock stepped back
	restarted = restarted || s.Values[telemetry.Discontinuity] != b.discontinuity
	b.discontinuity = s.Values[telemetry.Discontinuity]
	if boot, ok := s.Get(telemetry.Boot); ok {
		// Estimates of one boot differ between daemons; a new one lies after the last sample.
		const slackSeconds = 60
		restarted = restarted || boot != b.boot && int64(boot)+slackSeconds >= int64(b.latest)/1000
		b.boot = boot
	}
	return restarted
}

// mostGained bounds what a narrow counter can have gained, from the port's
// speed and from the counters that move with it.
func mostGained(f telemetry.Field, s *telemetry.Sample, gain *gains, seconds float64) float64 {
	lineOctets := math.Inf(1)
	if speed := s.Values[telemetry.Speed]; speed > 0 {
		lineOctets = speedMargin * float64(speed) / 8 * seconds
	}
	narrow := telemetry.FieldSet(s.Values[telemetry.Narrow])
	for _, d := range telemetry.Directions {
		packets := packetCounters[d]
		switch f {
		case d.Octets():
			if gain[f] > lineOctets && gain[f] < wrap32/2 {
				lineOctets = math.Inf(1) // the stated speed is no limit for this port
			}
			// Without all three packet counters, some traffic goes uncounted.
			if framed := (gain[packets[0]] + gain[packets[1]] + gain[packets[2]]) * largestFrame; framed >= gain[f] {
				return min(lineOctets, framed)
			}
			return lineOctets
		case packets[0], packets[1], packets[2]:
			if octets := gain[d.Octets()]; octets >= 0 && !narrow.Has(d.Octets()) {
				return octets / smallestFrame
			}
			if math.IsInf(lineOctets, 1) {
				return wrap32 / 2
			}
			const smallestEthernetFrame = 64
			return lineOctets / smallestEthernetFrame
		}
	}
	return mostFaultsPerWrap
}
