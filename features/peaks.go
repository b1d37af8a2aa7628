package features

import (
	"math"
	"time"
)

// Load is the congestion statistic in bit/s: the rate, raised where discards and
// queues betray bursts. Unlike the statistic, its past keeps its meaning after
// a change of capacity, and it is known where the capacity is not.
func (r *Reading) Load() float64 {
	if r.mayBeRaised() {
		if raised := r.Congestion() * r[Capacity]; raised > r[Rate] {
			return raised
		}
	}
	return r[Rate]
}

// mayBeRaised is false for most readings, whose congestion is then their utilisation.
func (r *Reading) mayBeRaised() bool { return r[Discards] > fewestStrays || r[Queue] > 0 }

// Peaks remembers the highest loads that a link held, for a week. It knows no
// threshold, so that it can be asked about any.
type Peaks struct {
	slot   Slot
	loads  [4]float32  // newest first
	lowest [16]float32 // of each chunk of the hold time, newest first
	filled int32       // slots in the newest chunk
	held   float32
	blocks ring // the highest load held in each block
}

// NewPeaks returns an empty memory.
func NewPeaks(c *Calendar) Peaks {
	return Peaks{slot: math.MinInt64, blocks: newRing(int(7*c.blocksPerDay) + weekMargin)}
}

// Observe takes in a slot's load. A load counts as held once the link has been
// at or over it for holdSlots in a row.
func (p *Peaks) Observe(m *Moment, load float64, holdSlots int) {
	if !(load >= 0 && load < largestValue) {
		return
	}
	v := float32(load)
	if m.Slot != p.slot+1 {
		p.loads, p.lowest, p.filled = [4]float32{v, v, v, v}, [16]float32{}, 0
	}
	p.slot, p.loads = m.Slot, [4]float32{v, p.loads[0], p.loads[1], p.loads[2]}

	chunk, chunks := 1, holdSlots
	if holdSlots > len(p.lowest) {
		chunk = (holdSlots + len(p.lowest) - 1) / len(p.lowest)
		chunks = (holdSlots + chunk - 1) / chunk
	}
	if p.filled == 0 {
		copy(p.lowest[1:chunks], p.lowest[:])
		p.lowest[0] = v
	}
	p.lowest[0] = min(p.lowest[0], v)
	if p.filled++; int(p.filled) >= chunk {
		p.filled = 0
	}
	p.held = v
	for _, low := range p.lowest[:chunks] {
		p.held = min(p.held, low)
	}
	p.blocks.put(m.block, max(p.blocks.at(m.block), pack(p.held)))
}

// ObserveCoarse takes in, for a slot without a load, the mean rate of a longer
// span that the slot lies in. It stands in for what the link held there.
func (p *Peaks) ObserveCoarse(m *Moment, rate float64) {
	if rate >= 0 && rate < largestValue {
		p.blocks.put(m.block, max(p.blocks.at(m.block), pack(float32(rate))))
	}
}

// Held returns the load that the link has held up to the latest slot.
func (p *Peaks) Held() float32 { return p.held }

// Pick returns the peak of one of the last week's blocks, or NaN for a gap.
// Share, from 0 up to 1, says which.
func (p *Peaks) Pick(share float64) float32 {
	return p.blocks.cells[int(share*float64(len(p.blocks.cells)))].value()
}

// AppendLandmarks appends the loads that say most about the coming peak: the
// latest, the highest of the last hours and days, and what the coming two hours
// brought on earlier days. Gaps are filled with the latest load.
func (p *Peaks) AppendLandmarks(dst []float32, m *Moment, floor float32) []float32 {
	c, first := m.calendar, len(dst)
	dst = append(dst, p.loads[0], min(p.loads[0], p.loads[1]), p.held, max(p.loads[1], p.loads[2], p.loads[3]))
	high, from := packed(0), m.block
	for _, back := range [...]time.Duration{time.Hour, 2 * time.Hour, 4 * time.Hour, 12 * time.Hour} {
		to := m.block - c.blocks(back)
		high, from = max(high, p.blocks.highest(to, from)), to
		dst = append(dst, high.value())
	}

	// Earlier days, as they were and as if they had started from today's level.
	var plain, scaled sample
	var coming [8]packed
	lately := p.blocks.highest(m.block-2, m.block-1).value() + floor
	for back := 1; back <= 7; back++ {
		then := m.block - int64(back)*c.blocksPerDay
		coming[back] = p.blocks.highest(then+1, then+c.blocks(2*time.Hour))
		plain.add(coming[back])
		growth := lately / (p.blocks.highest(then-2, then-1).value() + floor)
		scaled.add(pack(max((coming[back].value()+floor)*growth-floor, 0)))
	}
	middle := plain.quantile(0.5)
	dst = append(dst, or(coming[1].value(), middle), or(coming[7].value(), middle),
		middle, plain.quantile(0.8), plain.quantile(1), scaled.quantile(0.5), scaled.quantile(0.8))
	for i := first; i < len(dst); i++ {
		dst[i] = or(dst[i], p.loads[0])
	}
	return dst
}

// AppendRecord appends, as inputs of order one, how often and how lately the
// link held a load of limit or more.
func (p *Peaks) AppendRecord(dst []float32, m *Moment, limit float32) []float32 {
	r, code := &p.blocks, pack(limit)
	var over, onsets, overToday, onsetsToday int
	since, age, previous := len(r.cells), 0, false
	for _, part := range [2][]packed{r.cells[:r.head+1], r.cells[r.head+1:]} {
		for i := len(part) - 1; i >= 0; i-- {
			hot := part[i] >= code
			if hot {
				since = min(since, age)
				over++
				if !previous {
					onsets++
				}
				if age < int(m.calendar.blocksPerDay) {
					overToday, onsetsToday = over, onsets
				}
			}
			previous = hot
			age++
		}
	}
	for _, count := range [...]int{over, onsets, overToday, onsetsToday, since} {
		dst = append(dst, log(float32(1+count))/2-0.5)
	}
	return dst
}
