package forecast

import (
	"math"
	"time"

	"linkcast/features"
	"linkcast/internal/kernel"
)

// inputsVersion changes whenever an input changes its place or meaning. A model
// of another version still loads, but does not fit and is trained anew.
const inputsVersion = 1

// The spans for which the highest held load is forecast, and those for which the
// chance of an episode is.
var (
	peakSpans = [...]time.Duration{time.Hour, 2 * time.Hour}
	riskSpans = [...]time.Duration{15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour}
)

const (
	hourSpan     = 2 // where the hour lies in riskSpans
	numQuantiles = 3
	peakOutputs  = numQuantiles * len(peakSpans)
	riskOutputs  = len(riskSpans) + 1 // the last is the chance of discards
	// Moves up to about this many units reach the network unsquashed.
	linearRange = 2
)

// reader turns a link into the networks' inputs. It is one goroutine's scratch memory.
type reader struct {
	*setting
	rate, other features.Windows
	landmarks   []float32
	inputs      []float32
	context     []float32 // the end of inputs, which the risk network shares
}

// target returns the windows of the sensor that is forecast.
func (r *reader) target() *features.Windows {
	if r.Target == features.Rate {
		return &r.rate
	}
	return &r.other
}

// read sets the inputs for a link whose rate is fresh.
func (r *reader) read(l *link, g *group, m *features.Moment) {
	r.rate.Read(&l.rate, m, r.Horizons)
	x := append(r.inputs[:0], r.rate.Moves...)
	if l.target != &l.rate {
		r.other.Read(l.target, m, r.Horizons)
		x = append(x, r.other.Moves...)
	}
	r.landmarks = l.peaks.AppendLandmarks(r.landmarks[:0], m, l.rate.Floor())
	perUnit := 1 / l.rate.Unit()
	for i, load := range r.landmarks {
		r.landmarks[i] = l.rate.Change(load) * perUnit
	}
	x = append(x, r.landmarks...)
	squash(x)
	x = append(x, r.other.Traits...)

	moves := len(x)
	x = appendPeers(x, l, g)
	x = append(x, r.rate.Traits...)
	x = append(x, m.Clock()...)
	x = l.sensors.AppendInputs(x, m)
	for i, input := range x {
		if !(input*input < 400) { // a sensor that the link lacks, or a reading beyond reason
			x[i] = 0
		}
	}
	r.inputs, r.context = x, x[moves:]
}

// squash brings moves of any size to order one.
func squash(moves []float32) {
	kernel.Combine(moves, 1.0/linearRange, moves, 0)
	kernel.Asinh(moves)
}

func appendPeers(x []float32, l *link, g *group) []float32 {
	var closest, all pulse
	var weight float32
	for rank, p := range l.peers {
		weight += p.likeness
		for i, move := range g.links[p.index].pulse {
			all[i] += p.likeness * move
		}
		if rank == 0 && p.likeness > 0 {
			closest = g.links[p.index].pulse
		}
	}
	for i := range all {
		x = append(x, closest[i], all[i]/(weight+0.1), 2*g.pulse[i])
	}
	return append(x, 2*l.peers[0].likeness, weight/2)
}

// appendRisk appends the risk network's inputs for a limit in bit/s, after read.
// The first peakOutputs of them wait for placePeaks.
func (r *reader) appendRisk(x []float32, l *link, m *features.Moment, limit float32) []float32 {
	const outOfReach = 300 // Units; an idle link would otherwise lie far outside all that was learnt
	limit = float32(l.rate.Edge(float64(limit)))
	distance := min(max(l.rate.Change(limit)/l.rate.Unit(), -outOfReach), outOfReach)
	for range peakOutputs {
		x = append(x, -distance)
	}
	first := len(x)
	for _, landmark := range r.landmarks {
		x = append(x, landmark-distance)
	}
	squash(x[first:])
	x = l.peaks.AppendRecord(x, m, limit)
	return append(x, r.context...)
}

// placePeaks completes a row of risk inputs with the level network's outputs.
func (s *setting) placePeaks(risk, levels []float32) {
	for i, peak := range levels[len(levels)-peakOutputs:] {
		risk[i] += peak * s.peakStretch()
	}
	squash(risk[:peakOutputs])
}

// stretch is how many Units make one unit of a target that lies so many steps
// ahead. It keeps far horizons and short steps within the network's range.
func stretch(steps int) float32 { return float32(math.Sqrt(max(float64(steps)/24, 1))) }

func (s *setting) peakStretch() float32 { return stretch(s.Grid.Steps(time.Hour)) }

// widths returns the number of inputs of the level and the risk network.
func (s *setting) widths() (level, risk int) {
	r, m := reader{setting: s}, s.calendar.At(0)
	g := group{links: []*link{s.newLink(Link{})}}
	g.links[0].observe(s, &m, &features.Reading{})
	r.read(g.links[0], &g, &m)
	return len(r.inputs), len(r.appendRisk(nil, g.links[0], &m, 1))
}

// levelOutputs is the width of the level network's output: a band for each horizon, then the peaks.
func (s *setting) levelOutputs() int { return numQuantiles*len(s.steps) + peakOutputs }
