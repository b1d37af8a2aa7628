package features

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"linkcast/telemetry"
)

// Sensor names one quantity measured for a link.
type Sensor uint8

// Counters become values per second, in the link's direction.
const (
	Rate        Sensor = iota // bit/s
	Capacity                  // bit/s
	ReverseRate               // bit/s in the other direction
	Unicast
	Broadcast
	Multicast
	Discards
	Errors
	UnknownProtos // inbound links only
	Queue         // packets waiting; outbound links only
	CPU           // the device's, in percent
	Memory        // the device's, in percent

	NumSensors = iota
)

var sensorNames = []string{
	"rate", "capacity", "reverse-rate", "unicast-pkts", "broadcast-pkts", "multicast-pkts",
	"discards", "errors", "unknown-protos", "queue-length", "cpu", "memory",
}

func (s Sensor) String() string { return sensorNames[s] }

// MarshalText writes the sensor's name.
func (s Sensor) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a sensor's name.
func (s *Sensor) UnmarshalText(text []byte) error {
	i := slices.Index(sensorNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown sensor %q: choose from %s", text, strings.Join(sensorNames, ", "))
	}
	*s = Sensor(i)
	return nil
}

// Reading is one link in one slot. NaN is a gap.
type Reading [NumSensors]float64

// Gap is the reading of a link of which nothing is known.
var Gap = func() (r Reading) {
	for i := range r {
		r[i] = math.NaN()
	}
	return r
}()

// Utilisation is rate over capacity, or NaN if either is unknown.
func (r *Reading) Utilisation() float64 { return r[Rate] / r[Capacity] }

// Reaches reports whether the congestion statistic is at or over threshold.
func (r *Reading) Reaches(threshold float64) bool {
	// Multiplying keeps a rate of exactly the threshold from being rounded under it.
	if r[Rate] >= threshold*r[Capacity] {
		return true
	}
	congestion := r.Congestion()
	return congestion >= threshold && congestion > r.Utilisation()
}

// Series is one link's readings in Len consecutive slots from First on.
type Series struct {
	First   Slot
	Len     int
	Columns [NumSensors][]float64 // nil for a sensor that is a gap throughout
}

func gaps(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

// At returns the reading in a slot. Slots outside the series are gaps.
func (s *Series) At(slot Slot) Reading {
	r := Gap
	if i := int(slot - s.First); i >= 0 && i < s.Len {
		for sensor, column := range &s.Columns {
			if column != nil {
				r[sensor] = column[i]
			}
		}
	}
	return r
}

// Set stores the reading of a slot that lies within the series.
func (s *Series) Set(slot Slot, r *Reading) {
	for sensor, value := range r {
		if s.Columns[sensor] == nil {
			if math.IsNaN(value) {
				continue
			}
			s.Columns[sensor] = gaps(s.Len)
		}
		s.Columns[sensor][slot-s.First] = value
	}
}

// Window returns the part of the series from first to last, sharing its memory.
func (s *Series) Window(first, last Slot) Series {
	from := min(max(int(first-s.First), 0), s.Len)
	to := max(min(int(last-s.First)+1, s.Len), from)
	window := Series{First: s.First + Slot(from), Len: to - from}
	for sensor, column := range &s.Columns {
		if column != nil {
			window.Columns[sensor] = column[from:to]
		}
	}
	return window
}

// Source is a fleet's past on a grid. It is safe for concurrent use.
type Source interface {
	// Series returns a link's readings within first to last. It may leave out
	// gaps at either end. Callers must not change the result.
	Series(ctx context.Context, link telemetry.LinkID, first, last Slot) (Series, error)
}

// Table is a Source held in memory.
type Table map[telemetry.LinkID]*Series

// Series implements Source.
func (t Table) Series(_ context.Context, link telemetry.LinkID, first, last Slot) (Series, error) {
	if whole := t[link]; whole != nil {
		return whole.Window(first, last), nil
	}
	return Series{First: first}, nil
}
