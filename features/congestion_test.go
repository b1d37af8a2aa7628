package features

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

// congestedPort is a link with full-sized packets, of which it discards a share.
func congestedPort(capacity, utilisation, discardShare float64) Reading {
	r := Gap
	r[Capacity], r[Rate] = capacity, utilisation*capacity
	r[Unicast] = r[Rate] / 12000
	r[Discards] = r[Unicast] * discardShare / (1 - discardShare)
	return r
}

func TestCongestionIsUtilisationWhereNothingElseIsKnown(t *testing.T) {
	for _, utilisation := range []float64{0, 0.1, 0.37, 0.8, 1} {
		r := Gap
		r[Rate], r[Capacity] = utilisation, 1
		if got := r.Congestion(); got != utilisation {
			t.Errorf("at %v utilisation it is %v", utilisation, got)
		}
	}
	r := congestedPort(1e9, 0.5, 0.01)
	if r[Capacity] = math.NaN(); !math.IsNaN(r.Congestion()) {
		t.Errorf("without a capacity it is %v", r.Congestion())
	}
}

func TestOneStrayDiscardDoesNotMoveCongestion(t *testing.T) {
	for _, c := range []struct{ capacity, pollSeconds float64 }{{64e3, 300}, {2e6, 60}, {10e6, 15}, {1e9, 1}, {100e9, 1}} {
		r := congestedPort(c.capacity, 0.5, 0)
		r[Discards] = 1 / c.pollSeconds
		if got := r.Congestion(); got != 0.5 {
			t.Errorf("%+v: it is %v", c, got)
		}
	}
}

func TestWhichPortsReachAnEpisode(t *testing.T) {
	with := func(r Reading, sensor Sensor, value float64) Reading { r[sensor] = value; return r }
	for _, c := range []struct {
		name    string
		reading Reading
		want    bool
	}{
		{"40%, losing 0.1%", congestedPort(10e9, 0.4, 1e-3), true},
		{"40% of a slow link, losing 0.1%", congestedPort(10e6, 0.4, 1e-3), true},
		{"40%, losing 0.15%, without packet counters", with(congestedPort(1e9, 0.4, 1.5e-3), Unicast, math.NaN()), true},
		{"20%, losing 1%", congestedPort(1e9, 0.2, 0.01), true},
		{"40%, losing 0.01%", congestedPort(10e9, 0.4, 1e-4), false},
		{"40%, losing 0.01%, with a stuck packet counter", with(congestedPort(10e9, 0.4, 1e-4), Unicast, 0), false},
		{"40% of multicast, losing 0.01%", with(with(congestedPort(10e9, 0.4, 1e-4), Unicast, 5), Multicast, 333e3), false},
		{"3%, filtering half of its packets", congestedPort(1e9, 0.03, 0.5), false},
		{"70%, with the queue's size for its length", with(congestedPort(1e9, 0.7, 0), Queue, 1000), false},
		{"77%, with a long queue", with(congestedPort(1e9, 0.77, 0), Queue, 60), true},
	} {
		if got := c.reading.Congestion(); got >= 0.8 != c.want {
			t.Errorf("%s: congestion is %.3f", c.name, got)
		}
	}
}

func TestCongestionRisesFromUtilisationToOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := congestedPort(1e9, rapid.Float64Range(0, 1.2).Draw(t, "utilisation"), rapid.Float64Range(0, 0.9).Draw(t, "share"))
		r[Queue] = rapid.Float64Range(0, 1e4).Draw(t, "queue")
		worse := r
		worse[rapid.SampledFrom([]Sensor{Discards, Queue}).Draw(t, "sensor")] *= 2
		const rounding = 1e-12
		if got := r.Congestion(); !(got >= min(r.Utilisation(), 1)-rounding && got <= worse.Congestion()+rounding && got <= 1) {
			t.Fatalf("congestion is %v, and %v when things get worse", got, worse.Congestion())
		}
	})
}
