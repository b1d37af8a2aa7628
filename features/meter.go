package features

import (
	"math"

	"linkcast/telemetry"
)

const (
	// A counter's gain over more steps than this spans a missed poll: its mean
	// says too little about the last step.
	longestSteps = 1.75
	// Devices cache their counters for a few seconds, so on the shortest steps
	// no finer gain than this may be on offer.
	cachedSeconds = 8
	// Over fewer steps than this, devices' cached counters distort the rate.
	shortestSteps = 0.5
)

// sensorCounters names the counter behind each sensor, in each direction.
var sensorCounters = [2][]struct {
	sensor  Sensor
	counter telemetry.Field
}{
	telemetry.In: {
		{Rate, telemetry.InOctets}, {Unicast, telemetry.InUnicast}, {Broadcast, telemetry.InBroadcast},
		{Multicast, telemetry.InMulticast}, {Discards, telemetry.InDiscards}, {Errors, telemetry.InErrors},
		{UnknownProtos, telemetry.InUnknownProtos},
	},
	telemetry.Out: {
		{Rate, telemetry.OutOctets}, {Unicast, telemetry.OutUnicast}, {Broadcast, telemetry.OutBroadcast},
		{Multicast, telemetry.OutMulticast}, {Discards, telemetry.OutDiscards}, {Errors, telemetry.OutErrors},
	},
}

// mean is a running mean that keeps a single value exact.
type mean struct{ value, count float64 }

func (m *mean) add(value float64) {
	m.count++
	m.value += (value - m.value) / m.count
}

func (m mean) get() float64 {
	if m.count == 0 {
		return math.NaN()
	}
	return m.value
}

// tally is what the samples of one slot add up to.
type tally struct {
	gain, seconds      gains
	imported           [2]mean
	capacity           [2]float64
	queue, cpu, memory mean
}

// Meter turns one interface's samples into readings, a slot at a time. What a
// counter gained between two samples counts in the slot of the later one, so a
// reading never waits for, or depends on, a sample from after its slot. Wraps,
// resets and missed polls give a gap, never a spike or a zero. The zero Meter
// is ready for use.
type Meter struct {
	baselines baselines
	latest    telemetry.Millis
	slot      Slot
	tally     tally
}

// Observe takes in the interface's next sample.
func (m *Meter) Observe(grid Grid, s *telemetry.Sample) {
	if slot := grid.Slot(s.Time); slot != m.slot {
		m.slot, m.tally = slot, tally{}
	}
	m.latest = s.Time
	t := &m.tally
	var gain, seconds gains
	longest := max(longestSteps*grid.Step.Seconds(), cachedSeconds)
	for f := range m.baselines.advance(s, &gain, &seconds).All() {
		if seconds[f] < longest {
			t.gain[f] += gain[f]
			t.seconds[f] += seconds[f]
		}
	}
	for _, d := range telemetry.Directions {
		if s.Present.Has(d.Rate()) && s.Values[telemetry.RateSpan] <= uint64(grid.Step.Milliseconds()) {
			t.imported[d].add(s.Float(d.Rate()))
		}
		if s.Present.Has(d.Capacity()) {
			t.capacity[d] = s.Float(d.Capacity())
		} else if speed, ok := s.Get(telemetry.Speed); ok {
			t.capacity[d] = float64(speed)
		}
	}
	if queue, ok := s.Get(telemetry.QueueLength); ok {
		t.queue.add(float64(queue))
	}
	if cpu, ok := s.Get(telemetry.CPU); ok {
		t.cpu.add(float64(cpu))
	}
	if memory, ok := s.Get(telemetry.Memory); ok {
		t.memory.add(float64(memory))
	}
}

// Latest returns the time of the last sample taken in.
func (m *Meter) Latest() telemetry.Millis { return m.latest }

// Readings returns both directions' readings in a slot. Only the slot of the
// latest sample has any; every other is a gap.
func (m *Meter) Readings(grid Grid, slot Slot) [2]Reading {
	readings := [2]Reading{Gap, Gap}
	if slot != m.slot {
		return readings
	}
	t := &m.tally
	shortest := shortestSteps * grid.Step.Seconds()
	for _, d := range telemetry.Directions {
		r := &readings[d]
		for _, pair := range sensorCounters[d] {
			if seconds := t.seconds[pair.counter]; seconds >= shortest {
				r[pair.sensor] = t.gain[pair.counter] / seconds
			}
		}
		if r[Rate] *= 8; math.IsNaN(r[Rate]) {
			r[Rate] = t.imported[d].get()
		}
		if t.capacity[d] > 0 {
			r[Capacity] = t.capacity[d]
		}
		r[CPU], r[Memory] = t.cpu.get(), t.memory.get()
		readings[d.Reverse()][ReverseRate] = r[Rate]
	}
	readings[telemetry.Out][Queue] = t.queue.get()
	return readings
}

// AddDevice gives a link's reading the sensors of its device's reading.
func (r *Reading) AddDevice(device *Reading) { r[CPU], r[Memory] = device[CPU], device[Memory] }

// FromSamples returns both directions' series of an interface.
func FromSamples(grid Grid, samples []telemetry.Sample) [2]Series {
	if len(samples) == 0 {
		return [2]Series{}
	}
	first, last := grid.Slot(samples[0].Time), grid.Slot(samples[len(samples)-1].Time)
	empty := Series{First: first, Len: int(last-first) + 1}
	series := [2]Series{empty, empty}
	var meter Meter
	for i := range samples {
		meter.Observe(grid, &samples[i])
		if i+1 == len(samples) || samples[i+1].Time > grid.End(meter.slot) {
			readings := meter.Readings(grid, meter.slot)
			series[telemetry.In].Set(meter.slot, &readings[telemetry.In])
			series[telemetry.Out].Set(meter.slot, &readings[telemetry.Out])
		}
	}
	return series
}

// FromRates returns the series that FromSamples gives for the same rates as
// samples, but for ReverseRate. Rates coarser than the grid are gaps.
func FromRates(grid Grid, rates *telemetry.RateSeries) Series {
	if len(rates.Times) == 0 || rates.Span > grid.Step {
		return Series{}
	}
	first, last := grid.Slot(rates.Times[0]), grid.Slot(rates.Times[len(rates.Times)-1])
	series := Series{First: first, Len: int(last-first) + 1}
	series.Columns[Rate] = gaps(series.Len)
	if rates.Capacity > 0 {
		series.Columns[Capacity] = gaps(series.Len)
	}
	var inSlot mean
	slot, end := first, grid.End(first)
	for i, rate := range rates.Rates {
		if rates.Times[i] > end {
			slot = grid.Slot(rates.Times[i])
			inSlot, end = mean{}, grid.End(slot)
		}
		if math.IsNaN(rate) {
			continue
		}
		inSlot.add(rate)
		series.Columns[Rate][slot-first] = inSlot.value
		if rates.Capacity > 0 {
			series.Columns[Capacity][slot-first] = rates.Capacity
		}
	}
	return series
}
