package collector

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"linkcast/features"
	"linkcast/sim/agent"
	"linkcast/sim/fleet"
	"linkcast/telemetry"
)

// leapingClock jumps to whenever its one sleeper wants to wake, up to an end.
type leapingClock struct {
	onLeap func(time.Time)
	end    time.Time
	ended  chan struct{}

	mu     sync.Mutex
	now    time.Time
	random *rand.Rand
	slow   bool // seconds pass between any two readings, as on a slow path
}

func (c *leapingClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slow {
		c.now = c.now.Add(time.Duration(c.random.Int64N(int64(8 * time.Second))))
	}
	return c.now
}

func (c *leapingClock) SleepUntil(ctx context.Context, t time.Time) error {
	if t.After(c.end) {
		close(c.ended)
		<-ctx.Done()
		return ctx.Err()
	}
	c.onLeap(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.After(c.now) {
		c.now = t
	}
	return nil
}

func (c *leapingClock) setSlow(slow bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slow = slow
}

// accuracy compares the rates that polls give with the simulator's.
type accuracy struct {
	fleet *fleet.Fleet
	grid  features.Grid

	mu     sync.Mutex
	meters map[telemetry.InterfaceID]*features.Meter
	times  map[telemetry.InterfaceID][]telemetry.Millis
	rates  map[uint64]int // by the port's speed
	worst  float64
	where  string
}

func newAccuracy(f *fleet.Fleet, interval time.Duration) *accuracy {
	return &accuracy{
		fleet: f, grid: features.Grid{Step: interval}, rates: map[uint64]int{},
		meters: map[telemetry.InterfaceID]*features.Meter{}, times: map[telemetry.InterfaceID][]telemetry.Millis{},
	}
}

func (a *accuracy) sink(_ context.Context, poll telemetry.Poll) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, row := range poll.Rows {
		id, now := row.Interface.ID, row.Sample.Time
		if id.IsDevice() {
			continue
		}
		if a.meters[id] == nil {
			a.meters[id] = &features.Meter{}
		}
		a.meters[id].Observe(a.grid, &row.Sample)
		before := a.times[id]
		a.times[id] = append(before, now)
		if len(before) == 0 || a.grid.Slot(before[len(before)-1]) == a.grid.Slot(now) {
			continue
		}
		for d, reading := range a.meters[id].Readings(a.grid, a.grid.Slot(now)) {
			link := id.Link(telemetry.Direction(d))
			got, want := reading[features.Rate], a.fleet.Rate(link, before[len(before)-1], now)
			if math.IsNaN(got) {
				continue
			}
			a.rates[a.fleet.Port(id).Speed]++
			if off := math.Abs(got-want) / max(want, 1000); off > a.worst {
				a.worst, a.where = off, fmt.Sprintf("%v at %v: %g, not %g", link, now.Time(), got, want)
			}
		}
	}
	return nil
}

// share returns how many of the possible rates there were, on ports up to a speed.
func (a *accuracy) share(fastest uint64, span time.Duration) float64 {
	possible, got := 0, 0
	for port := range a.fleet.Ports() {
		if port.Speed <= fastest {
			possible += 2 * int(span/a.grid.Step)
		}
	}
	for speed, rates := range a.rates {
		if speed <= fastest {
			got += rates
		}
	}
	return float64(got) / float64(possible)
}

// trouble is how a device and the path to it misbehave for a while.
type trouble struct {
	agent.Faults
	slow bool
}

// pollThrough polls a simulated device every 5 minutes of a span, through the troubles of each moment.
func pollThrough(t testing.TB, span time.Duration, troubleAt func(since time.Duration) trouble) *accuracy {
	const interval = 5 * time.Minute
	clock := &leapingClock{now: noon, end: noon.Add(span), ended: make(chan struct{}), random: rand.New(rand.NewPCG(1, 2))}
	f, server := serve(t, fleet.Config{Seed: 3, Leaves: 1, Ports: 16, HotLinks: 1}, clock, nil)
	device := server.Devices[0]
	clock.onLeap = func(now time.Time) {
		trouble := troubleAt(now.Sub(noon))
		device.SetFaults(trouble.Faults)
		clock.setSlow(trouble.slow)
	}
	clock.onLeap(noon)
	result := newAccuracy(f, interval)
	// Only a device that leaves requests unanswered needs a timeout that a busy machine can trip.
	timeout := time.Minute
	for since := time.Duration(0); since < span; since += interval {
		if faults := troubleAt(since).Faults; faults.Loss > 0 || faults.Silent || faults.RebootEvery > 0 {
			timeout = 100 * time.Millisecond
		}
	}
	config := fmt.Sprintf("%sdevices: [{name: %s, address: '%s', snmp: {timeout: %s}}]", lab, device.Name, device.SNMP, timeout)
	start(t, config, Options{Clock: clock, Interval: interval, Sink: result.sink})
	<-clock.ended
	if result.worst > 0.01 {
		t.Errorf("a rate is off by %.1f%%: %s", 100*result.worst, result.where)
	}
	return result
}

func TestRatesAreTrueOrGaps(t *testing.T) {
	const span, anySpeed = 3 * time.Hour, math.MaxUint64
	always := func(faults agent.Faults) func(time.Duration) trouble {
		return func(time.Duration) trouble { return trouble{Faults: faults} }
	}
	for name, c := range map[string]struct {
		troubleAt func(time.Duration) trouble
		fastest   uint64
	}{
		"reboots that renumber": {always(agent.Faults{RebootEvery: time.Hour, Renumber: true}), anySpeed},
		"64-bit wraps":          {always(agent.Faults{Near64BitWrap: true}), anySpeed},
		"32-bit counters":       {always(agent.Faults{Only32Bit: true}), 1e9},
		"32 bits and reboots":   {always(agent.Faults{Only32Bit: true, RebootEvery: time.Hour, Renumber: true}), 1e9},
		"loss":                  {always(agent.Faults{Loss: 0.05}), anySpeed},
		"slow answers":          {func(since time.Duration) trouble { return trouble{slow: since > 0} }, anySpeed},
		"slow at first":         {func(since time.Duration) trouble { return trouble{slow: since < time.Hour} }, anySpeed},
		"64 bits come and go": {func(since time.Duration) trouble {
			return trouble{Faults: agent.Faults{Only32Bit: since/time.Hour == 1}}
		}, 1e9},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			share := pollThrough(t, span, c.troubleAt).share(c.fastest, span)
			if t.Logf("%.0f%% of the intervals have a rate", 100*share); !(share >= 0.5) {
				t.Error("that is too few")
			}
		})
	}
}

func BenchmarkWeekOfFaults(b *testing.B) {
	const week, spell = 7 * 24 * time.Hour, 97 * time.Minute
	for b.Loop() {
		result := pollThrough(b, week, func(since time.Duration) trouble {
			random := rand.New(rand.NewPCG(7, uint64(since/spell)))
			oneIn := func(n int) bool { return random.IntN(n) == 0 }
			t := trouble{agent.Faults{RebootEvery: 9 * time.Hour, Renumber: true, Near64BitWrap: true, Only32Bit: oneIn(5), Loop: oneIn(30), Silent: oneIn(30)}, false}
			t.slow = oneIn(5)
			if oneIn(5) {
				t.Loss = 0.05
			}
			if oneIn(10) {
				t.MaxValues = 20
			}
			return t
		})
		b.ReportMetric(100*result.worst, "worst-error-%")
		b.ReportMetric(100*result.share(math.MaxUint64, week), "intervals-with-a-rate-%")
	}
}
