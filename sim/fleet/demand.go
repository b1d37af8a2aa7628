package fleet

// demand is the shape of a flow over time, on a scale where 1 is its peak.
type demand interface {
	// volume integrates the demand from Epoch to t. It never falls.
	volume(t float64) float64
}

// steady is everyday traffic: rhythm × noise × growth.
type steady struct {
	rhythm, noise, growth   *track
	shift                   float64 // seconds by which the rhythm runs early
	noiseStart, growthStart float64 // positions on the shared tracks
	roughness               float64 // how much of the noise comes through, from 0 to 1
	scale, atEpoch          float64
}

// settled returns s with its peak at 1 and its volume at Epoch 0.
func (s steady) settled() *steady {
	s.scale = growthStep / (s.rhythm.peak * (1 + s.roughness*(s.noise.peak-1)) * s.growth.peak)
	s.atEpoch = s.volume(0)
	return &s
}

func (s *steady) volume(t float64) float64 {
	x := s.rhythm.integral((t+s.shift)*(1/rhythmStep)) * (rhythmStep / noiseStep)
	x += s.roughness * (s.noise.integral(x+s.noiseStart) - x)
	return s.growth.integral(x*(noiseStep/growthStep)+s.growthStart)*s.scale - s.atEpoch
}

// surge rises, holds and falls once a day: a backup, a hot spot or a storm of
// small packets. Its start and height differ from day to day.
type surge struct {
	earliest, jitter float64 // it starts between earliest and earliest+jitter after midnight
	rise, hold, fall float64 // with jitter, they add up to less than a day
	heights          *track
	firstHeight      int
	key              uint64
}

// dayOf numbers the 24 hours, counted from the earliest start, that hold t.
func (s *surge) dayOf(t float64) int { return int((t - s.earliest + day) * (1 / day)) }

func (s *surge) start(n int) float64 {
	return float64(n-1)*day + s.earliest + s.jitter*chance(s.key, n)
}

func (s *surge) length() float64 { return s.rise + s.hold + s.fall }

func (s *surge) height(n int) float64 { return s.heights.level(float64(s.firstHeight + n)) }

func (s *surge) level(t float64) float64 {
	n := s.dayOf(t)
	since := t - s.start(n)
	return s.height(n) * max(min(since/s.rise, 1, (s.length()-since)/s.fall), 0)
}

func (s *surge) volume(t float64) float64 {
	n := s.dayOf(t)
	if n == 0 {
		return 0 // the first surge is the one that starts after Epoch
	}
	area := s.rise/2 + s.hold + s.fall/2
	var done float64
	switch since := t - s.start(n); {
	case since <= 0:
	case since < s.rise:
		done = since * since / (2 * s.rise) / area
	case since < s.rise+s.hold:
		done = (since - s.rise/2) / area
	default:
		left := max(s.length()-since, 0)
		done = 1 - left*left/(2*s.fall)/area
	}
	return area * (s.heights.integral(float64(s.firstHeight+n)+done) - s.heights.integral(float64(s.firstHeight+1)))
}
