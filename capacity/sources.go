package capacity

import (
	"context"
	"errors"
	"math"
	"sort"
	"sync"
	"time"

	"linkcast/features"
	"linkcast/store"
	"linkcast/telemetry"
)

func (f *Fleet) add(link Link, first, last telemetry.Millis) {
	if len(f.Links) == 0 {
		f.First, f.Last = first, last
	}
	f.Links, f.First, f.Last = append(f.Links, link), min(f.First, first), max(f.Last, last)
}

// AddRates adds links that came as rates. A link's series, one for each
// resolution, must stand together.
func (f *Fleet) AddRates(rates []telemetry.RateSeries) {
	for len(rates) > 0 {
		count, first, last := 0, telemetry.Millis(math.MaxInt64), telemetry.Millis(math.MinInt64)
		for ; count < len(rates) && rates[count].Link == rates[0].Link; count++ {
			if times := rates[count].Times; len(times) > 0 {
				first, last = min(first, times[0]), max(last, times[len(times)-1])
			}
		}
		parts := rates[:count]
		rates = rates[count:]
		if first > last {
			continue
		}
		f.add(Link{Name: parts[0].Label, Fill: func(_ context.Context, _ telemetry.Millis, into *Timeline) (float64, error) {
			for _, part := range parts {
				for i, rate := range part.Rates {
					into.Add(part.Times[i], part.Span, rate)
				}
			}
			return parts[0].Capacity, nil
		}}, first, last)
	}
}

// AddSamples adds both links of each interface.
func (f *Fleet) AddSamples(all []telemetry.Series) {
	for _, series := range all {
		if n := len(series.Samples); n > 0 {
			entry := store.Entry{Interface: series.Interface, First: series.Samples[0].Time, Last: series.Samples[n-1].Time}
			f.AddStored(inMemory(series.Samples), entry, step, [2]float64{})
		}
	}
}

type inMemory []telemetry.Sample

func (m inMemory) Read(_ context.Context, dst []telemetry.Sample, _ telemetry.InterfaceID,
	from, to telemetry.Millis, _ telemetry.FieldSet,
) ([]telemetry.Sample, error) {
	after := func(t telemetry.Millis) int { return sort.Search(len(m), func(i int) bool { return m[i].Time > t }) }
	return append(dst, m[after(from):after(to)]...), nil
}

// pageSamples is about how many samples are read at once: some 4 MB.
const pageSamples = 16384

var pages = sync.Pool{New: func() any { return new([]telemetry.Sample) }}

// AddStored adds both links of a stored interface that is polled at the given
// interval. A capacity above zero overrides the one in that direction's samples.
func (f *Fleet) AddStored(samples features.SampleReader, entry store.Entry, interval time.Duration, capacities [2]float64) {
	if entry.ID.IsDevice() {
		return
	}
	id, first, last, pageSpan := entry.ID, entry.First, entry.Last, pageSamples*min(interval, step)
	for _, d := range telemetry.Directions {
		fill := func(ctx context.Context, from telemetry.Millis, into *Timeline) (capacity float64, err error) {
			page := pages.Get().(*[]telemetry.Sample)
			defer pages.Put(page)
			for from = max(from, first-1); from < last; from = from.Add(pageSpan) {
				*page, err = samples.Read(ctx, (*page)[:0], id, from, from.Add(pageSpan), features.RateFields&^trafficFields[d.Reverse()])
				if err != nil && !errors.Is(err, store.ErrCorrupt) { // the store reports that itself, and it leaves a gap
					return 0, err
				}
				capacity = latestCapacity(*page, d, capacity)
				into.addSamples(*page, d)
			}
			if capacities[d] > 0 {
				return capacities[d], nil
			}
			return capacity, nil
		}
		f.add(Link{Name: id.Link(d).String(), Description: entry.Description, Fill: fill}, first, last)
	}
}

var trafficFields = [2]telemetry.FieldSet{
	telemetry.In:  telemetry.Fields(telemetry.InOctets, telemetry.InUnicast, telemetry.InBroadcast, telemetry.InMulticast, telemetry.InRate),
	telemetry.Out: telemetry.Fields(telemetry.OutOctets, telemetry.OutUnicast, telemetry.OutBroadcast, telemetry.OutMulticast, telemetry.OutRate),
}

func latestCapacity(samples []telemetry.Sample, d telemetry.Direction, before float64) float64 {
	for i := len(samples) - 1; i >= 0; i-- {
		if capacity := samples[i].Float(d.Capacity()); capacity > 0 {
			return capacity
		}
		if speed := samples[i].Values[telemetry.Speed]; speed > 0 {
			return float64(speed)
		}
	}
	return before
}

// addSamples adds one direction's imported rates and counters. It overwrites samples.
func (t *Timeline) addSamples(samples []telemetry.Sample, d telemetry.Direction) {
	counted, distances := samples[:0], t.scratch[:0]
	for i := range samples {
		s := &samples[i]
		if s.Present.Has(d.Rate()) {
			t.Add(s.Time, time.Duration(s.Values[telemetry.RateSpan])*time.Millisecond, s.Float(d.Rate()))
		} else if s.Present.Has(d.Octets()) {
			if n := len(counted); n > 0 {
				distances = append(distances, float64(s.Time.Sub(counted[n-1].Time)))
			}
			counted = append(counted, *s)
		}
	}
	if t.scratch = distances; len(distances) == 0 {
		return
	}
	// Old counters may have been polled less often than today's. With the polls
	// in the middle of the slots, jitter moves none into its neighbour's.
	span := max(time.Duration(median(distances)).Round(step), step)
	grid := features.GridThrough(counted[0].Time.Add(span/2), span)
	series := features.FromSamples(grid, counted)[d]
	for i, rate := range series.Columns[features.Rate] {
		t.Add(grid.End(series.First+features.Slot(i)).Add(-span/2), span, rate)
	}
}
