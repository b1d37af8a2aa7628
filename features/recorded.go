package features

import (
	"context"
	"sync"

	"linkcast/telemetry"
)

// SampleReader is the part of a store that Recorded needs.
type SampleReader interface {
	Read(ctx context.Context, dst []telemetry.Sample, id telemetry.InterfaceID,
		from, to telemetry.Millis, fields telemetry.FieldSet) ([]telemetry.Sample, error)
}

// RateFields are the fields behind Rate, ReverseRate and Capacity. The packet
// counters are among them because they bound how often narrow octets wrapped.
var RateFields = telemetry.AllFields &^ telemetry.Fields(
	telemetry.InDiscards, telemetry.InErrors, telemetry.InUnknownProtos, telemetry.OutDiscards, telemetry.OutErrors,
	telemetry.Status, telemetry.QueueLength, telemetry.CPU, telemetry.Memory)

// Recorded is a Source over stored samples. It remembers its last few reads, so
// make one for each job rather than keeping it while the store changes.
type Recorded struct {
	Samples SampleReader
	Grid    Grid
	Fields  telemetry.FieldSet // which to read; none means all

	mu     sync.Mutex
	recent []*recollection // most recently used first
}

type recollection struct {
	id          telemetry.InterfaceID
	first, last Slot
	series      [2]Series
}

// Series implements Source.
func (r *Recorded) Series(ctx context.Context, link telemetry.LinkID, first, last Slot) (Series, error) {
	both, err := r.recall(ctx, link.InterfaceID(), first, last)
	series := both[link.Direction]
	if err != nil || series.Len == 0 || r.Fields != 0 && !r.Fields.Has(telemetry.CPU) {
		return series, err
	}
	device, err := r.recall(ctx, telemetry.InterfaceID{Device: link.Device}, first, last)
	sensors := device[0].Window(series.First, series.First+Slot(series.Len)-1)
	for _, sensor := range []Sensor{CPU, Memory} {
		if column := sensors.Columns[sensor]; len(column) == series.Len {
			series.Columns[sensor] = column
		} else if len(column) > 0 {
			series.Columns[sensor] = gaps(series.Len)
			copy(series.Columns[sensor][sensors.First-series.First:], column)
		}
	}
	return series, err
}

// recall spares the second direction, and a device's further ports, a read.
func (r *Recorded) recall(ctx context.Context, id telemetry.InterfaceID, first, last Slot) ([2]Series, error) {
	const remembered = 16
	r.mu.Lock()
	for i, known := range r.recent {
		if known.id == id && known.first == first && known.last == last {
			copy(r.recent[1:], r.recent[:i])
			r.recent[0] = known
			r.mu.Unlock()
			return known.series, nil
		}
	}
	r.mu.Unlock()

	series, err := r.read(ctx, id, first, last)
	if err != nil {
		return [2]Series{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent = append([]*recollection{{id, first, last, series}}, r.recent[:min(len(r.recent), remembered-1)]...)
	return series, nil
}

var sampleBuffers = sync.Pool{New: func() any { return new([]telemetry.Sample) }}

func (r *Recorded) read(ctx context.Context, id telemetry.InterfaceID, first, last Slot) ([2]Series, error) {
	fields := r.Fields
	if fields == 0 {
		fields = telemetry.AllFields
	}
	buffer := sampleBuffers.Get().(*[]telemetry.Sample)
	defer sampleBuffers.Put(buffer)
	samples, err := r.Samples.Read(ctx, (*buffer)[:0], id, r.Grid.BaselinesFrom(first), r.Grid.End(last), fields)
	if err != nil {
		return [2]Series{}, err
	}
	*buffer = samples
	both := FromSamples(r.Grid, samples)
	return [2]Series{both[0].Window(first, last), both[1].Window(first, last)}, nil
}

// BaselinesFrom returns the moment after which samples can bear on a slot's readings.
func (g Grid) BaselinesFrom(s Slot) telemetry.Millis { return g.End(s - 3) }
