package fleet

import "sync"

// buffer is the output queue of a hot or bursty link. Other links have none, and
// drop nothing for load.
type buffer struct {
	link       *link
	capacity   float64 // octets a second
	surge      *surge  // the only time of day in which the link can drop packets
	burstiness float64 // how far the surge at full height lifts short peaks over the mean

	mu sync.Mutex
	// Loss is not linear in load, so it has no closed form and is added up a day
	// at a time. before[n] is the discards ahead of the surge's day n.
	before []uint64
}

const (
	// Shares of capacity that short peaks must reach for packets to wait, and to be lost.
	queueFrom, lossFrom = 0.6, 0.85
	// The time over which load is averaged to decide on loss and queue length.
	loadStep = 5 * minute
)

// load returns, for the step that starts at t, the short peaks as a share of
// capacity and the packets sent.
func (b *buffer) load(t float64, first, last traffic) (peak, packets float64) {
	utilisation := float64(last.octets-first.octets) / loadStep / b.capacity
	storm := b.surge.level(t + loadStep/2)
	return utilisation * (1 + b.burstiness*storm*storm), float64(last.unicast - first.unicast)
}

func cubeOver(x, floor float64) float64 {
	x = max(x-floor, 0)
	return x * x * x
}

func (b *buffer) queueLength(t float64) uint64 {
	from := max(t-loadStep, 0)
	peak, _ := b.load(from, b.link.carried(from, 0), b.link.carried(t, 0))
	return uint64(150 * cubeOver(peak, queueFrom))
}

func (b *buffer) discards(t float64) uint64 {
	n := b.surge.dayOf(t)
	if t >= b.surge.start(n)+b.surge.length()+loadStep {
		return b.discardsBefore(n + 1)
	}
	return b.discardsBefore(n) + b.discardsOn(n, t)
}

func (b *buffer) discardsBefore(n int) uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.before == nil {
		b.before = []uint64{0}
	}
	for last := len(b.before) - 1; last < n; last++ {
		b.before = append(b.before, b.before[last]+b.discardsOn(last, b.surge.start(last)+day))
	}
	return b.before[n]
}

// discardsOn returns the discards of the surge's day n, up to a moment.
func (b *buffer) discardsOn(n int, until float64) uint64 {
	start := b.surge.start(n)
	if n == 0 || until <= start || b.surge.height(n) == 0 {
		return 0
	}
	var discards uint64
	first := b.link.carried(start, 0)
	for t := start; t < min(until, start+b.surge.length()); t += loadStep {
		last := b.link.carried(t+loadStep, 0)
		peak, packets := b.load(t, first, last)
		discards += uint64(packets * min(0.03*cubeOver(peak, lossFrom), 0.05) * min((until-t)/loadStep, 1))
		first = last
	}
	return discards
}
