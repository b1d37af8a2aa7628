package fleet

import (
	"math"
	"sync/atomic"
)

// flow is traffic from one access port to another.
type flow struct {
	demand          demand
	peak            float64 // octets a second
	packetsPerOctet float64

	// A flow between leaves goes through its usual spine, or through a spare one
	// while either of its two usual cables is out.
	cables [2]*cable
	detour atomic.Pointer[detour]
}

func (f *flow) octets(t float64) uint64 { return uint64(int64(f.peak * f.demand.volume(t))) }

// outageCycle is the time in which each cable of the fabric fails once.
const outageCycle = 8 * week

// cable joins a leaf to a spine. It fails within a window of each cycle that
// no other cable of its pod shares, so a spare path always exists.
type cable struct {
	up, down                link // seen from the leaf
	windowStart, windowSize float64
	repair                  float64 // how long an outage lasts
	key                     uint64
}

func cycleOf(t float64) int { return int(t * (1 / outageCycle)) }

func (c *cable) outage(cycle int) (start, end float64) {
	start = float64(cycle)*outageCycle + c.windowStart + math.Floor((c.windowSize-c.repair)*chance(c.key, cycle))
	return start, start + c.repair
}

// uptime returns the seconds that the cable has worked since Epoch, and whether it works now.
func (c *cable) uptime(t float64) (seconds float64, up bool) {
	cycle := cycleOf(t)
	start, end := c.outage(cycle)
	if t >= end {
		return t - float64(cycle+1)*c.repair, true
	}
	return min(t, start) - float64(cycle)*c.repair, t < start
}

// detour remembers, for one cycle, what a flow sends by its spare path.
type detour struct {
	cycle   int
	before  uint64 // octets in earlier cycles
	outages [2]struct {
		start, end     float64
		atStart, moved uint64
	}
}

// detoured returns the octets that took the spare path up to t.
func (f *flow) detoured(t float64) uint64 {
	d := f.detour.Load()
	if cycle := cycleOf(t); d == nil || d.cycle != cycle {
		d = f.detourIn(cycle, d)
		f.detour.Store(d)
	}
	octets := d.before
	for i := range d.outages {
		if o := &d.outages[i]; t >= o.end {
			octets += o.moved
		} else if t > o.start {
			octets += f.octets(t) - o.atStart
		}
	}
	return octets
}

// detourIn walks from a known cycle, if there is one, to the wanted one.
func (f *flow) detourIn(cycle int, known *detour) *detour {
	d := &detour{cycle: -1}
	if known != nil {
		*d = *known
	}
	moved := func() uint64 { return d.outages[0].moved + d.outages[1].moved }
	enter := func(cycle int) {
		d.cycle = cycle
		for i, c := range f.cables {
			o := &d.outages[i]
			o.start, o.end = c.outage(cycle)
			o.atStart = f.octets(o.start)
			o.moved = f.octets(o.end) - o.atStart
		}
	}
	for d.cycle < cycle {
		d.before += moved()
		enter(d.cycle + 1)
	}
	for d.cycle > cycle {
		enter(d.cycle - 1)
		d.before -= moved()
	}
	return d
}

// link is one direction of a physical port.
type link struct {
	always, usual, spare []*flow // by whether they stay, leave or arrive in an outage
	booked               float64 // the sum of those flows' peaks, in octets a second

	broadcasts, multicasts float64 // packets a second
}

// chatterOctets is the size of a broadcast or multicast packet.
const chatterOctets = 96

// traffic is what has crossed a link since Epoch.
type traffic struct{ octets, unicast, broadcast, multicast uint64 }

func (c *traffic) add(f *flow, octets uint64) {
	c.octets += octets
	c.unicast += uint64(int64(float64(int64(octets)) * f.packetsPerOctet))
}

// carried returns the link's traffic up to t, when its port has been up for uptime seconds.
func (l *link) carried(t, uptime float64) traffic {
	c := traffic{broadcast: uint64(int64(l.broadcasts * uptime)), multicast: uint64(int64(l.multicasts * uptime))}
	c.octets = chatterOctets * (c.broadcast + c.multicast)
	for _, f := range l.always {
		c.add(f, f.octets(t))
	}
	for _, f := range l.usual {
		c.add(f, f.octets(t)-f.detoured(t))
	}
	for _, f := range l.spare {
		c.add(f, f.detoured(t))
	}
	return c
}
