package features

import (
	"math"
	"time"
)

// Blocks are kept this much longer than a week, so that the hours just past
// can be compared with the same hours a week ago.
const weekMargin = 8

// seasons is what a link did on earlier days and weeks.
type seasons struct {
	week    ring    // a trimmed mean of each block
	earlier []nudge // from each cell of week to a running mean of that block over the weeks
	shape   []nudge // by bin of the day: the usual move into it, which catches timed jobs

	block         int64 // the one being filled
	sum, n        float32
	lowest, upper float32

	closed int32
	swing  float32 // mean size of the move from block to block
	fits   [2]fit  // of the daily and the weekly profile
}

// fit is how well a profile has matched the link lately.
type fit struct {
	offset     float32 // the last block's level over the profile's
	hours, day float32 // running means of offset
	miss       float32 // mean size of the change in offset
}

// profile is one view of the past.
type profile uint8

const (
	daily  profile = iota // the middle of the last seven days
	weekly                // the same weekday in earlier weeks
	yesterday
	alike // days that are, like this one, working days or not
	numProfiles
)

func newSeasons(c *Calendar) seasons {
	blocks := int(7*c.blocksPerDay) + weekMargin
	nudges := make([]nudge, blocks+c.binsPerDay)
	return seasons{week: newRing(blocks), earlier: nudges[:blocks], shape: nudges[blocks:]}
}

func (h *History) observeBlock(m *Moment, v float32) {
	s := &h.seasons
	if m.block != s.block || s.n == 0 {
		if s.n > 0 {
			h.closeBlock(m)
		}
		s.block, s.sum, s.n, s.lowest, s.upper = m.block, 0, 0, v, v
	}
	s.sum += v
	s.n++
	s.lowest, s.upper = min(s.lowest, v), max(s.upper, v)
}

// observeShape takes in the move in level from the last bin to the one that has just ended.
func (h *History) observeShape(m *Moment, move float32) {
	s, c := &h.seasons, m.calendar
	if isGap(move) {
		return
	}
	usual := s.shape[m.binOfDay].value()
	limit := 5*h.Unit() + abs(usual)
	days := float32(h.seen) / float32(c.binsPerDay*c.binSteps)
	surprise := move - usual
	if abs(surprise) > limit { // rare, so a branch costs less than min and max
		surprise = min(max(surprise, -limit), limit)
	}
	usual += surprise * (1 / min(days+2, 12))
	s.shape[m.binOfDay] = toNudge(usual, m.dither)
}

// closeBlock ends the block that was being filled before m.
func (h *History) closeBlock(m *Moment) {
	s := &h.seasons
	value := s.sum / s.n
	if s.n > 4 {
		value = max(s.sum-s.lowest-s.upper, 0) / (s.n - 2)
	}
	overEarlier := gap32
	if i, kept := s.week.place(s.block - 7*m.calendar.blocksPerDay); kept {
		overEarlier = (value + h.floor) / (s.week.cells[i].value() + h.floor) * (-s.earlier[i]).factor()
	}
	s.week.put(s.block, pack(value))
	if i, kept := s.week.place(s.block); kept {
		// A harmonic mean, in which a spike in any one week counts for little.
		const latestShare = 0.4
		s.earlier[i] = toNudge(-log(latestShare+(1-latestShare)*or(overEarlier, 1)), 0.5)
	}
	if !m.Distant {
		h.observeFit(m.calendar, h.level(value))
	}
}

// overWeeks returns the mean level of a block and the same block of earlier weeks.
func (h *History) overWeeks(block int64) float32 {
	s := &h.seasons
	if i, kept := s.week.place(block); kept {
		return h.level(s.week.cells[i].value()) + s.earlier[i].value()
	}
	return gap32
}

// observeFit compares the profiles with the level of the block just closed.
func (h *History) observeFit(c *Calendar, level float32) {
	s := &h.seasons
	move := level - h.level(s.week.at(s.block-1).value())
	usual := h.usual(c, s.block)
	if isGap(usual[daily]) {
		return
	}
	s.closed = min(s.closed+1, int32(3*c.blocksPerDay))
	rate := 1 / float32(s.closed)
	for p := range s.fits {
		f, offset := &s.fits[p], level-usual[p]
		if !isGap(move) {
			follow(&f.miss, abs(offset-f.offset), rate)
		}
		f.offset = offset
		follow(&f.hours, offset, max(rate, 0.25))
		follow(&f.day, offset, max(rate, 0.03))
	}
	if !isGap(move) {
		follow(&s.swing, abs(move), rate)
	}
}

// usual returns each profile's level in a block. All are gaps, or none is.
func (h *History) usual(c *Calendar, block int64) (levels [numProfiles]float32) {
	s := &h.seasons
	var all, similar sample
	weekday := (block/c.blocksPerDay%7 + 10) % 7 // 0 is Monday
	for back := int64(1); back <= 7; back++ {
		value := s.week.at(block - back*c.blocksPerDay)
		all.add(value)
		if (weekday+7-back)%7 < 5 == (weekday < 5) {
			similar.add(value)
		}
	}
	middle := all.middle()
	if isGap(middle) {
		return [numProfiles]float32{gap32, gap32, gap32, gap32}
	}
	levels[daily] = h.level(middle)
	levels[alike] = h.level(or(similar.middle(), middle))
	levels[weekly] = or(h.overWeeks(block-7*c.blocksPerDay), levels[alike])
	levels[yesterday] = h.level(or(s.week.at(block-c.blocksPerDay).value(), middle))
	return levels
}

// outlook reads the profiles around one moment, working out each block once.
type outlook struct {
	history *History
	moment  *Moment
	known   uint16
	near    [12][numProfiles]float32 // from nearBefore blocks back
}

const nearBefore = 4

func (o *outlook) block(offset int64) [numProfiles]float32 {
	i := offset + nearBefore
	if uint64(i) >= uint64(len(o.near)) {
		return o.history.usual(o.moment.calendar, o.moment.block+offset)
	}
	if o.known&(1<<i) == 0 {
		o.known |= 1 << i
		o.near[i] = o.history.usual(o.moment.calendar, o.moment.block+offset)
	}
	return o.near[i]
}

// at returns each profile's level some time ahead.
func (o *outlook) at(ahead time.Duration) (levels [numProfiles]float32) {
	position := o.moment.position + float32(ahead)/float32(o.moment.calendar.block)
	whole := float32(math.Floor(float64(position)))
	before, after := o.block(int64(whole)), o.block(int64(whole)+1)
	for p := range levels {
		levels[p] = or(before[p]+(after[p]-before[p])*(position-whole), or(before[p], after[p]))
	}
	return levels
}

// shapeAhead returns the usual move in level over the coming bins, and over the last few.
func (s *seasons) shapeAhead(m *Moment, bins int) float32 {
	i, direction := m.binOfDay+1, 1
	if bins < 0 {
		i, direction, bins = m.binOfDay, -1, -bins
	}
	var sum float32
	for range bins % len(s.shape) {
		if i >= len(s.shape) {
			i = 0
		} else if i < 0 {
			i = len(s.shape) - 1
		}
		sum += s.shape[i].value()
		i += direction
	}
	return float32(direction) * sum
}
