package fleet

import (
	"math"
	"math/rand/v2"
)

// track is a repeating sequence of levels, kept as running totals so that its
// integral costs one look-up. Feeding one track's integral to another as its
// time multiplies their levels, which is how a flow combines rhythm, noise and
// growth and still has a closed form.
type track struct {
	totals []float64 // one more than there are levels, whose number is 1<<bits
	bits   uint
	peak   float64
}

// newTrack samples 1<<bits levels, which must not be negative.
func newTrack(bits uint, level func(i int) float64) *track {
	t := &track{totals: make([]float64, 1<<bits+1), bits: bits}
	for i := range 1 << bits {
		// Short binary fractions add up exactly, so rounding never runs a counter backwards.
		value := math.Round(level(i)*(1<<20)) / (1 << 20)
		t.totals[i+1] = t.totals[i] + value
		t.peak = max(t.peak, value)
	}
	return t
}

func (t *track) len() int { return len(t.totals) - 1 }

// integral adds up the levels from position 0 to x.
func (t *track) integral(x float64) float64 {
	whole, last := int(x), len(t.totals)-1
	i := whole & (last - 1)
	return float64(whole>>(t.bits&63))*t.totals[last] + t.totals[i] + (x-float64(whole))*(t.totals[i+1]-t.totals[i])
}

func (t *track) level(x float64) float64 {
	i := int(x) & (t.len() - 1)
	return t.totals[i+1] - t.totals[i]
}

// The seconds that one level of each kind of track lasts.
const (
	rhythmBits = 11
	rhythmStep = week / (1 << rhythmBits)
	noiseStep  = 150.0
	growthStep = day
)

// rhythmPeak is the hour (UTC) at which an unshifted rhythm is busiest.
const rhythmPeak = 14 * hour

// newRhythm returns a week of levels around 1. Swing is how far a day rises and
// falls, and weekend scales Saturday and Sunday.
func newRhythm(swing, weekend float64) *track {
	return newTrack(rhythmBits, func(i int) float64 {
		t := (float64(i) + 0.5) * rhythmStep
		angle := 2 * math.Pi * (t - rhythmPeak) / day
		daily := 1 + swing*(math.Cos(angle)-0.2*math.Cos(2*angle+0.8))
		// The weekend fades in and out over the small hours.
		sinceFriday := math.Mod(t+2*day, week)
		rest := min(max(min(sinceFriday, 2*day+6*hour-sinceFriday)/(6*hour), 0), 1)
		return daily * (1 + (weekend-1)*rest)
	})
}

// newNoise returns two and a half years of levels around 1: log-normal, with
// memories from minutes to days, and with sudden bursts.
func newNoise(random *rand.Rand) *track {
	type wander struct{ keep, kick, value float64 }
	var wanders []wander
	for _, w := range []struct{ memory, spread float64 }{
		{1 * minute, 0.10}, {20 * minute, 0.12}, {3 * hour, 0.15}, {3 * day, 0.14},
	} {
		keep := math.Exp(-noiseStep / w.memory)
		wanders = append(wanders, wander{keep: keep, kick: w.spread * math.Sqrt(1-keep*keep)})
	}
	const (
		burstEvery, burstLasts = 8 * hour, 10 * minute
		ceiling                = 2.2
	)
	burst := 0.0
	return newTrack(19, func(int) float64 {
		switch chance := random.Float64(); {
		case burst == 0 && chance < noiseStep/burstEvery:
			burst = 0.2 + 0.4*random.ExpFloat64()
		case chance < noiseStep/burstLasts:
			burst = 0
		}
		sum := burst
		for i := range wanders {
			w := &wanders[i]
			w.value = w.keep*w.value + w.kick*random.NormFloat64()
			sum += w.value
		}
		// A soft ceiling lets flows be sized so that no link passes its speed.
		return ceiling * math.Tanh(math.Exp(sum)/ceiling)
	})
}

// newGrowth returns a workload's life: it grows by about 25% a year for nearly
// three years, and is then cut back to where it began.
func newGrowth() *track {
	return newTrack(10, func(i int) float64 { return 0.7 * math.Pow(1.25, float64(i)/365) })
}

// newHeights returns a level for each of many days: between low and 1, except
// on a share of days when it is quiet.
func newHeights(random *rand.Rand, low, quietShare, quiet float64) *track {
	return newTrack(15, func(int) float64 {
		if random.Float64() < quietShare {
			return quiet
		}
		return low + (1-low)*random.Float64()
	})
}

// chance returns a number from 0 to 1 that depends only on key and n (SplitMix64).
func chance(key uint64, n int) float64 {
	x := key + uint64(n)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return float64((x^x>>31)>>11) / (1 << 53)
}
