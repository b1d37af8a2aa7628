package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"linkcast/features"
	"linkcast/telemetry"
)

// maxSlots is three years at one second.
const maxSlots = 100_000_000

// PlanHistory returns a plan with the grid, source, links and span of history
// that was read from files. A step of 0 is found from the data. A link with
// several series of rates is replayed from its first, which is its finest.
func PlanHistory(rates []telemetry.RateSeries, counters []telemetry.Series, step time.Duration) (Plan, error) {
	source := &inMemory{rates: map[telemetry.LinkID]*telemetry.RateSeries{}}
	samples := sampleTable{}
	var plan Plan
	var clocks [][]telemetry.Millis
	var coarsest time.Duration
	for i := range rates {
		if series := &rates[i]; source.rates[series.Link] == nil && len(series.Times) > 0 {
			source.rates[series.Link] = series
			plan.Links = append(plan.Links, Link{ID: series.Link, Label: series.Label})
			clocks, coarsest = append(clocks, series.Times), max(coarsest, series.Span)
		}
	}
	var spacings []time.Duration
	for _, series := range counters {
		id := series.Interface.ID
		if samples[id] = series.Samples; id.IsDevice() || len(series.Samples) < 2 {
			continue
		}
		for _, direction := range telemetry.Directions {
			if link := id.Link(direction); source.rates[link] == nil {
				plan.Links = append(plan.Links, Link{ID: link, Label: link.String()})
			}
		}
		spacings = append(spacings, usualSpacing(series.Samples))
		clocks = append(clocks, []telemetry.Millis{series.Samples[0].Time, series.Samples[len(series.Samples)-1].Time})
	}
	if len(clocks) == 0 {
		return Plan{}, errors.New("the history holds no link with two readings or more")
	}
	if slices.Sort(spacings); len(spacings) > 0 {
		coarsest = max(coarsest, spacings[len(spacings)/2])
	}
	grid := gridFor(clocks[0], max(step, coarsest, time.Second))
	source.grid, source.recorded = grid, &features.Recorded{Samples: samples, Grid: grid}
	plan.Config.Grid, plan.Source, plan.First, plan.Last = grid, source, math.MaxInt64, math.MinInt64
	for _, times := range clocks {
		plan.First, plan.Last = min(plan.First, grid.Slot(times[0])), max(plan.Last, grid.Slot(times[len(times)-1]))
	}
	if plan.Last-plan.First >= maxSlots {
		return Plan{}, fmt.Errorf("the history from %s to %s has over %d steps of %s: check its first and last times",
			formatTime(grid.End(plan.First)), formatTime(grid.End(plan.Last)), maxSlots, telemetry.FormatDuration(grid.Step))
	}
	return plan, nil
}

// usualSpacing is the median time between samples, without the jitter of polling.
func usualSpacing(samples []telemetry.Sample) time.Duration {
	spacings := make([]time.Duration, len(samples)-1)
	for i := range spacings {
		spacings[i] = samples[i+1].Time.Sub(samples[i].Time)
	}
	slices.Sort(spacings)
	usual := spacings[len(spacings)/2]
	if rounded := usual.Round(time.Minute); (usual - rounded).Abs() < usual/20 {
		return rounded
	}
	return usual.Round(time.Second)
}

// gridFor ends slots on the given times. If those jitter, it puts them in the
// middle of their slots instead, so that each still gets one of its own.
func gridFor(times []telemetry.Millis, step time.Duration) features.Grid {
	grid := features.GridThrough(times[0], step)
	jittered := 0
	for _, t := range times {
		if early := grid.End(grid.Slot(t)).Sub(t); early != 0 && min(early, step-early) < step/20 {
			jittered++
		}
	}
	if 4*jittered > len(times) {
		return features.GridThrough(times[0].Add((step / 2).Truncate(time.Second)), step)
	}
	return grid
}

// inMemory is a Source that puts on the grid only the stretch asked for.
type inMemory struct {
	grid     features.Grid
	rates    map[telemetry.LinkID]*telemetry.RateSeries
	recorded *features.Recorded
}

func (s *inMemory) Series(ctx context.Context, link telemetry.LinkID, first, last features.Slot) (features.Series, error) {
	whole := s.rates[link]
	if whole == nil {
		return s.recorded.Series(ctx, link, first, last)
	}
	from, _ := slices.BinarySearch(whole.Times, s.grid.End(first-1)+1)
	to, _ := slices.BinarySearch(whole.Times, s.grid.End(max(last, first-1))+1)
	part := *whole
	part.Times, part.Rates = whole.Times[from:to], whole.Rates[from:to]
	return features.FromRates(s.grid, &part), nil
}

// sampleTable is a features.SampleReader held in memory.
type sampleTable map[telemetry.InterfaceID][]telemetry.Sample

func (t sampleTable) Read(_ context.Context, dst []telemetry.Sample, id telemetry.InterfaceID, from, to telemetry.Millis, _ telemetry.FieldSet) ([]telemetry.Sample, error) {
	samples := t[id]
	after := func(moment telemetry.Millis) int {
		return sort.Search(len(samples), func(i int) bool { return samples[i].Time > moment })
	}
	return append(dst, samples[after(from):after(max(from, to))]...), nil
}
