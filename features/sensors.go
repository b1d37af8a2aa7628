package features

import "math"

// Sensors follows the sensors other than the rate.
type Sensors struct {
	latest, mean [NumSensors]float32
	seen         float32
	capacity     float64

	discardShare, congestion float32
	dropping                 [3]float32 // share of slots with discards, over an hour, hours and days
	dropRate, cleanRate      float32    // typical rate with discards, and high rate without

	// habit is, for each block of the day, the share of recent days with discards in it, out of 255.
	habit   [48]uint8
	block   int64
	dropped bool // in block
}

// NewSensors returns the state of a link that has reported nothing.
func NewSensors() (s Sensors) {
	for i := range s.latest {
		s.latest[i], s.mean[i] = gap32, gap32
	}
	s.dropRate, s.cleanRate = gap32, gap32
	return s
}

// Observe takes in a reading that has a rate.
func (s *Sensors) Observe(m *Moment, r *Reading) {
	slotsPerHour := float32(m.calendar.binsPerHour * m.calendar.binSteps)
	s.seen = min(s.seen+1, 72*slotsPerHour)
	hours := 1 / min(s.seen, 3*slotsPerHour)
	for i, value := range r {
		if !(value >= 0 && value < largestValue) {
			s.latest[i] = gap32
			continue
		}
		v := float32(value)
		s.latest[i], s.mean[i] = v, or(s.mean[i], v)
		follow(&s.mean[i], v, hours)
	}
	if s.capacity = r[Capacity]; !(s.capacity > 0 && s.capacity < largestValue) {
		s.capacity = math.NaN()
	}
	if !s.CountsDiscards() {
		return
	}
	s.discardShare, s.congestion = 0, float32(min(r.Utilisation(), 1))
	if r.mayBeRaised() {
		s.discardShare, s.congestion = float32(r.DiscardShare()), float32(r.Congestion())
	}
	rate, dropping := s.latest[Rate], float32(0)
	if s.discardShare > 0 {
		dropping = 1
		s.dropRate = or(s.dropRate, rate)
		followQuantile(&s.dropRate, rate, 0.25)
	} else {
		s.cleanRate = or(s.cleanRate, rate)
		followQuantile(&s.cleanRate, rate, 0.97)
	}
	if m.block != s.block {
		habit := s.habitAt(m, s.block)
		if *habit -= uint8((int(*habit) + 3) / 4); s.dropped {
			*habit += 64
		}
		s.block, s.dropped = m.block, false
	}
	s.dropped = s.dropped || dropping > 0
	for i, span := range [...]float32{1, 8, 72} {
		follow(&s.dropping[i], dropping, 1/min(s.seen, span*slotsPerHour))
	}
}

func (s *Sensors) habitAt(m *Moment, block int64) *uint8 {
	n := m.calendar.blocksPerDay
	return &s.habit[(block%n+n)%n]
}

// followQuantile moves an estimate so that it settles with about the given share of values below it.
func followQuantile(estimate *float32, value, share float32) {
	if value < *estimate {
		share = 1 - share
	}
	follow(estimate, value, 0.2*share)
}

// Capacity returns the latest capacity, or NaN if it is unknown.
func (s *Sensors) Capacity() float64 { return s.capacity }

// CountsDiscards reports whether the latest reading had a discard counter.
func (s *Sensors) CountsDiscards() bool { return !isGap(s.latest[Discards]) }

// Dropping returns the share of the last hour or so that had discards.
func (s *Sensors) Dropping() float32 { return s.dropping[0] }

// AppendInputs appends the sensors as inputs of order one. An absent sensor gives zeros.
func (s *Sensors) AppendInputs(dst []float32, m *Moment) []float32 {
	first := len(dst)
	unusual := func(i Sensor) float32 {
		floor := floorShare*s.mean[i] + fewestStrays
		return log((s.latest[i] + floor) / (s.mean[i] + floor))
	}
	for i := ReverseRate; i < NumSensors; i++ {
		dst = append(dst, unusual(i))
	}
	dst = append(dst, 4*(unusual(Unicast)-unusual(Rate)), // packets getting smaller
		log(1+s.latest[Errors])/2, log(1+s.latest[Queue])/2, s.latest[CPU]/50, s.latest[Memory]/50)

	rate, aboutDiscards := s.latest[Rate]+1, len(dst)
	dst = append(dst, 1, log(1+s.discardShare/1e-5)/3, 2*s.congestion, 2*s.latest[Rate]/s.latest[Capacity],
		2*float32(math.Sqrt(float64(s.dropping[0]))), 2*float32(math.Sqrt(float64(s.dropping[1]))),
		2*float32(math.Sqrt(float64(s.dropping[2]))),
		2*rate/(s.dropRate+rate), 2*log(rate/(s.dropRate+1)), 2*log(rate/(s.cleanRate+1)))
	for ahead := range int64(4) {
		dst = append(dst, float32(*s.habitAt(m, m.block+ahead))/64)
	}
	if !s.CountsDiscards() {
		clear(dst[aboutDiscards:])
	}
	for i := first; i < len(dst); i++ {
		dst[i] = min(max(or(dst[i], 0), -4), 4)
	}
	return dst
}
