package features

import (
	"math"
	"time"
)

const (
	numLags     = 12
	recentHours = 6 // kept in bins
	// MaxStale is how many slots a value stands in for missed readings.
	MaxStale = 3
	// Levels are logarithms of the value plus this share of its mean, so that a
	// fall to zero is a finite move.
	floorShare = 0.1
	leastMove  = 0.003
	// Beyond any real rate, and within what packed holds.
	largestValue = 1 << 47
)

// History is the rolling windows of one quantity of one link: a few slots, some
// hours in bins and some weeks in blocks. Its size and the cost of a reading are the
// same at any step.
//
// It speaks in levels, the logarithm of the value over a floor, so that nothing
// depends on the link's size.
type History struct {
	last float64
	slot Slot // of last
	seen int32
	// averaged counts the values in mean, coarse ones among them.
	averaged float32

	lags  [numLags]float32 // newest first
	mean  float32
	floor float32
	moves moves

	bins     ring
	binSum   float32
	binCount float32
	seasons  seasons
}

// moves describes how a level changes from one slot to the next.
type moves struct {
	count      int32
	previous   float32
	day, hour  float32 // mean size
	root       float32 // mean root of the size, which tells spiky from steady
	turning    float32 // from -1, where every move is taken back, to 1
	resolution float32 // the smallest change in value yet seen
}

// NewHistory returns an empty history.
func NewHistory(c *Calendar) History {
	return History{last: math.NaN(), bins: newRing(recentHours*c.binsPerHour + 1), seasons: newSeasons(c)}
}

// Observe takes in a slot's value. Slots must rise, and may be skipped; NaN and
// negative values are gaps.
func (h *History) Observe(m *Moment, value float64) {
	if !(value >= 0 && value < largestValue) {
		return
	}
	c, v := m.calendar, float32(value)
	slotsPerDay := float32(c.binsPerDay * c.binSteps)
	elapsed := numLags
	if h.seen > 0 {
		elapsed = int(min(m.Slot-h.slot, numLags))
	}
	h.seen = min(h.seen+1, math.MaxInt32-1)
	h.observeMean(c, v)

	previous, move := gap32, gap32
	if elapsed <= MaxStale+1 {
		previous = h.lags[0]
		move = log((v + h.floor) / (previous + h.floor))
		h.moves.observe(m, move, abs(v-previous), slotsPerDay)
	}
	if !m.Distant {
		copy(h.lags[elapsed:], h.lags[:])
		for i := 1; i < elapsed; i++ {
			h.lags[i] = previous
		}
	}
	h.lags[0], h.last, h.slot = v, value, m.Slot

	h.observeBlock(m, v)
	if m.Distant && c.binSteps == 1 && elapsed == 1 { // the move is the bin's, and bins will have faded
		h.observeShape(m, move)
		return
	}
	if m.bin != h.bins.newest {
		h.binSum, h.binCount = 0, 0
	}
	h.binSum += v
	h.binCount++
	h.bins.put(m.bin, pack(h.binSum/h.binCount))
	if !m.binEnds {
		return
	}
	if c.binSteps > 1 || elapsed > 1 {
		move = log((h.binSum/h.binCount + h.floor) / (h.bins.at(m.bin-1).value() + h.floor))
	}
	h.observeShape(m, move)
}

// ObserveCoarse takes in, for a slot without a value, the mean of a longer span
// that the slot lies in. It teaches the daily and weekly profiles and nothing
// else: the history is no fresher for it, and has seen no more.
func (h *History) ObserveCoarse(m *Moment, value float64) {
	if value >= 0 && value < largestValue {
		h.observeMean(m.calendar, float32(value))
		h.observeBlock(m, float32(value))
	}
}

func (h *History) observeMean(c *Calendar, v float32) {
	h.averaged = min(h.averaged+1, float32(4*c.binsPerDay*c.binSteps))
	follow(&h.mean, v, 1/h.averaged)
	h.floor = floorShare*h.mean + 1e-4
}

func (s *moves) observe(m *Moment, move, change, slotsPerDay float32) {
	s.count = min(s.count+1, math.MaxInt32-1)
	count, size := float32(s.count), abs(move)
	daily := 1 / min(count, max(slotsPerDay/2, 24))
	if follow(&s.day, size, daily); m.Distant {
		return
	}
	follow(&s.hour, size, 1/min(count, max(slotsPerDay/36, 4)))
	follow(&s.root, float32(math.Sqrt(float64(size))), daily)
	follow(&s.turning, 2*move*s.previous/(move*move+s.previous*s.previous+1e-12), daily/4)
	s.previous = move
	if change > 0 && (change < s.resolution || s.resolution == 0) {
		s.resolution = change
	}
}

// Fresh reports whether there is a value recent enough to forecast from.
func (h *History) Fresh(now Slot) bool { return h.seen > 0 && now-h.slot <= MaxStale }

// Measured reports whether the latest value is that of a slot.
func (h *History) Measured(slot Slot) bool { return h.seen > 0 && h.slot == slot }

// Seen returns how many values the history has taken in.
func (h *History) Seen() int { return int(h.seen) }

// Last returns the latest value.
func (h *History) Last() float64 { return h.last }

// Unit is the usual size of a move in level, which makes links comparable.
func (h *History) Unit() float32 { return h.moves.day + leastMove }

// Floor is what is added to a value before its logarithm is taken.
func (h *History) Floor() float32 { return h.floor }

// Change returns the move in level from the latest value to another.
func (h *History) Change(to float32) float32 { return log((to + h.floor) / (h.lags[0] + h.floor)) }

// After returns the value that a move in level leads to.
func (h *History) After(change float32) float64 { return h.From(h.last, change) }

// From returns the value that a move in level leads to from another value.
func (h *History) From(value float64, change float32) float64 {
	const largestChange = 12
	return max(value+(value+float64(h.floor))*(math.Exp(float64(min(change, largestChange)))-1), 0)
}

// Snap moves a forecast to the nearest value that the link can report. That
// matters for sources that give whole percentages, and does nothing to others.
func (h *History) Snap(value float64) float64 { return h.onScale(value, math.RoundToEven) }

// Edge moves a limit to halfway between the values that the link can report on
// either side of it. Limits that the same readings reach then look the same.
func (h *History) Edge(limit float64) float64 {
	const rounding = 1e-4
	return h.onScale(limit, func(steps float64) float64 { return math.Ceil(steps-rounding) - 0.5 })
}

// onScale rounds a value's distance from the latest, counted in the smallest change yet seen.
func (h *History) onScale(value float64, round func(steps float64) float64) float64 {
	const enoughMoves = 48
	resolution := float64(h.moves.resolution)
	if resolution == 0 || h.moves.count < enoughMoves {
		return value
	}
	return max(h.last+resolution*round((value-h.last)/resolution), 0)
}

func (h *History) level(v float32) float32 { return log(v + h.floor) }

// recent samples the last stretch of time, from bins where they reach and else from blocks.
func (h *History) recent(s *sample, c *Calendar, stretch time.Duration) {
	from, count := &h.bins, max(c.bins(stretch), 2)
	if stretch > recentHours*time.Hour {
		from, count = &h.seasons.week, int(c.blocks(stretch))
	}
	stride := (count + len(s.values) - 1) / len(s.values)
	s.take(from, from.newest, count/stride, int64(stride))
}

// Smoothed returns the move in level that leads to the middle of the last half hour.
func (h *History) Smoothed(m *Moment) float32 {
	var s sample
	if m.calendar.binSteps > 1 && h.Seen() < 2*m.calendar.binSteps {
		for _, lag := range h.lags {
			s.add(pack(lag))
		}
	} else {
		h.recent(&s, m.calendar, 30*time.Minute)
	}
	if s.n == 0 || s.values[0] == s.values[s.n-1] {
		return 0
	}
	return h.Change(s.middle())
}

// Pulse returns the moves in level back to 1, 3 and 9 slots ago, in Units and
// squashed to at most 3. It is zero for a history that missed the moment's slot.
func (h *History) Pulse(m *Moment) (pulse [3]float32) {
	if !h.Measured(m.Slot) {
		return pulse
	}
	l := &h.lags
	for i, then := range [...]float32{l[1], (l[2] + l[3] + l[4]) / 3, (l[7] + l[8] + l[9] + l[10] + l[11]) / 5} {
		move := or(h.Change(then)/h.Unit(), 0)
		pulse[i] = 3 * move / (5 + abs(move))
	}
	return pulse
}
