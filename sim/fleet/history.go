package fleet

import (
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"linkcast/features"
	"linkcast/telemetry"
)

// NarrowFields are the counters that SNMP offers in 32 bits only.
const NarrowFields telemetry.FieldSet = 1<<telemetry.InDiscards | 1<<telemetry.InErrors |
	1<<telemetry.InUnknownProtos | 1<<telemetry.OutDiscards | 1<<telemetry.OutErrors

// History yields what polling by SNMP at from, from+step and so on up to to
// would have stored: each device's own sensors, then its ports. A long history
// comes in several series per interface, oldest first, and each series reuses
// the memory of the one before.
func (f *Fleet) History(from, to telemetry.Millis, step time.Duration) iter.Seq2[telemetry.Series, error] {
	const mostSamples = 4096
	return func(yield func(telemetry.Series, error) bool) {
		if err := CheckSpan(from, to, step); err != nil {
			yield(telemetry.Series{}, err)
			return
		}
		samples := make([]telemetry.Sample, mostSamples)
		emit := func(about telemetry.Interface, read func(*telemetry.Sample, telemetry.Millis)) bool {
			for at := from; at <= to; {
				n := 0
				for ; n < len(samples) && at <= to; n, at = n+1, at.Add(step) {
					read(&samples[n], at)
				}
				if !yield(telemetry.Series{Interface: about, Samples: samples[:n]}, nil) {
					return false
				}
			}
			return true
		}
		for _, device := range f.Devices {
			own := telemetry.Interface{ID: telemetry.InterfaceID{Device: device.Name}}
			if !emit(own, func(s *telemetry.Sample, at telemetry.Millis) { *s = device.Sample(at) }) {
				return
			}
			for _, port := range device.Ports {
				if !emit(port.Interface, port.readAsPolled) {
					return
				}
			}
		}
	}
}

// CheckSpan says whether a fleet can give history from one moment to another.
func CheckSpan(from, to telemetry.Millis, step time.Duration) error {
	switch {
	case step < time.Second:
		return fmt.Errorf("a step of %s is below the shortest, 1s", step)
	case from < Epoch:
		return fmt.Errorf("history cannot start before %s", Epoch.Time().Format(time.DateOnly))
	case to < from:
		return fmt.Errorf("history cannot end (%s) before it starts (%s)",
			to.Time().Format(time.RFC3339), from.Time().Format(time.RFC3339))
	}
	return nil
}

func (p *Port) readAsPolled(sample *telemetry.Sample, at telemetry.Millis) {
	p.read(sample, at)
	for field := range NarrowFields.All() {
		sample.Values[field] &= math.MaxUint32
	}
	sample.Set(telemetry.Narrow, uint64(NarrowFields))
}

// Source returns the fleet's true readings on a grid, worked out when asked
// for. Only slots that end after from and no later than to have any.
func (f *Fleet) Source(grid features.Grid, from, to telemetry.Millis) features.Source {
	return source{f, grid, grid.Slot(from + 1), grid.Slot(to+1) - 1}
}

type source struct {
	fleet       *Fleet
	grid        features.Grid
	first, last features.Slot
}

// sensorCounters gives, by direction, the counter behind each sensor that is a rate of packets.
var sensorCounters = [2][]struct {
	sensor features.Sensor
	field  telemetry.Field
}{
	telemetry.In: {
		{features.Unicast, telemetry.InUnicast}, {features.Broadcast, telemetry.InBroadcast},
		{features.Multicast, telemetry.InMulticast}, {features.Discards, telemetry.InDiscards},
		{features.Errors, telemetry.InErrors}, {features.UnknownProtos, telemetry.InUnknownProtos},
	},
	telemetry.Out: {
		{features.Unicast, telemetry.OutUnicast}, {features.Broadcast, telemetry.OutBroadcast},
		{features.Multicast, telemetry.OutMulticast}, {features.Discards, telemetry.OutDiscards},
		{features.Errors, telemetry.OutErrors},
	},
}

func (s source) Series(ctx context.Context, link telemetry.LinkID, first, last features.Slot) (features.Series, error) {
	first, last = max(first, s.first), min(last, s.last)
	port, device := s.fleet.Port(link.InterfaceID()), s.fleet.Device(link.Device)
	if port == nil || last < first {
		return features.Series{First: first}, nil
	}
	series := features.Series{First: first, Len: int(last-first) + 1}
	before := port.Sample(s.grid.End(first - 1))
	for slot := first; slot <= last; slot++ {
		now := port.Sample(s.grid.End(slot))
		perSecond := func(f telemetry.Field) float64 {
			return float64(now.Values[f]-before.Values[f]) / s.grid.Step.Seconds()
		}
		own := device.Sample(now.Time)
		r := features.Gap
		r[features.Rate] = 8 * perSecond(link.Direction.Octets())
		r[features.ReverseRate] = 8 * perSecond(link.Direction.Reverse().Octets())
		r[features.Capacity] = float64(port.Speed)
		r[features.CPU], r[features.Memory] = float64(own.Values[telemetry.CPU]), float64(own.Values[telemetry.Memory])
		for _, c := range sensorCounters[link.Direction] {
			r[c.sensor] = perSecond(c.field)
		}
		if link.Direction == telemetry.Out {
			r[features.Queue] = float64(now.Values[telemetry.QueueLength])
		}
		series.Set(slot, &r)
		before = now
	}
	return series, ctx.Err()
}
