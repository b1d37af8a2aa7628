package packet_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"linkcast/features"
	"linkcast/sim/packet"
	"linkcast/telemetry"
)

// polledPort is what one poll shows of a port, beside the truth.
type polledPort struct {
	reading features.Reading
	delay   float64 // the mean wait of its packets, as a share of a full buffer's
}

// shape is a kind of network and traffic.
type shape struct {
	name    string
	tune    func(*packet.Network)
	traffic func(t *testing.T, n packet.Network, load float64, seed uint64) []packet.Flow
}

// Slow links make a poll of seconds affordable; delay grows to match, so that
// windows and buffers compare as they do at 10 Gbit/s.
const (
	slowdown = 100
	warmUp   = time.Second
	poll     = 4 * time.Second
)

var shapes = []shape{
	{"web search", func(*packet.Network) {}, searchTraffic},
	{"web search, DCTCP", func(n *packet.Network) { n.Transport = packet.DCTCP }, searchTraffic},
	{"web search, small windows", func(n *packet.Network) { n.ReceiveWindow = 32 }, searchTraffic},
	{"web search, fast fabric", func(n *packet.Network) { n.FabricSpeed *= 4 }, searchTraffic},
	{"short flows", func(*packet.Network) {}, requests(1, 15_000)},
	{"incast of 4", func(*packet.Network) {}, requests(4, 100_000)},
	{"incast of 12", func(*packet.Network) {}, requests(12, 30_000)},
}

func searchTraffic(t *testing.T, n packet.Network, load float64, seed uint64) []packet.Flow {
	return webSearch(t, n, load, warmUp+poll, seed)
}

// requests has fanIn servers at a time answer one, at random moments.
func requests(fanIn int, bytes int64) func(*testing.T, packet.Network, float64, uint64) []packet.Flow {
	return func(_ *testing.T, n packet.Network, load float64, seed uint64) (flows []packet.Flow) {
		random := rand.New(rand.NewPCG(seed, 0))
		gap := 8e9 * float64(fanIn) * float64(bytes) / (load * float64(n.Speed) * float64(n.Hosts()))
		for at := time.Duration(0); at < warmUp+poll; at += time.Duration(gap * random.ExpFloat64()) {
			hosts := random.Perm(n.Hosts())
			for _, src := range hosts[1 : 1+fanIn] {
				flows = append(flows, packet.Flow{Start: at, Src: src, Dst: hosts[0], Bytes: bytes})
			}
		}
		return flows
	}
}

// pollSwitches runs a shape, and reads each switch port's counters before and after one poll.
func pollSwitches(t *testing.T, s shape, load float64, seed uint64) (polled []polledPort) {
	n := packet.DefaultNetwork()
	n.Speed, n.FabricSpeed, n.Delay, n.MinRTO = n.Speed/slowdown, n.FabricSpeed/slowdown, n.Delay*slowdown, 200*time.Millisecond
	s.tune(&n)
	var ports []packet.Port
	for port := range packet.Port(n.Ports()) {
		if n.Stage(port) != packet.HostUp {
			ports = append(ports, port)
		}
	}
	poller, err := packet.NewPoller(n, ports, time.Second, warmUp+poll)
	if err != nil {
		t.Fatal(err)
	}
	waited, passed := make([]time.Duration, n.Ports()), make([]int, n.Ports())
	truth := packet.Tap{Ports: ports, Visit: func(v packet.Visit) {
		if v.Verdict != packet.Drop && v.Time >= warmUp && v.Time < warmUp+poll {
			waited[v.Port] += v.Wait
			passed[v.Port]++
		}
	}}
	run(t, n, s.traffic(t, n, load, seed), packet.Options{Seed: seed, Taps: []packet.Tap{poller.Tap(), truth}})

	for _, port := range ports {
		samples := slices.Collect(poller.Samples(port, time.Unix(0, 0)))
		before, after := samples[warmUp/time.Second].Values, samples[(warmUp+poll)/time.Second].Values
		perSecond := func(f telemetry.Field) float64 { return float64(after[f]-before[f]) / poll.Seconds() }
		r := features.Gap
		r[features.Rate], r[features.Capacity] = 8*perSecond(telemetry.OutOctets), float64(after[telemetry.Speed])
		r[features.Unicast], r[features.Discards] = perSecond(telemetry.OutUnicast), perSecond(telemetry.OutDiscards)
		r[features.Queue] = float64(after[telemetry.QueueLength])
		if passed[port] > 0 {
			full := packet.Speed(r[features.Capacity]).Serialise(n.Buffer * packet.FullPacket)
			polled = append(polled, polledPort{r, float64(waited[port]) / float64(passed[port]) / float64(full)})
		}
	}
	return polled
}

// rankCorrelation is Spearman's, between a statistic and the true delay.
func rankCorrelation(ports []polledPort, statistic func(*features.Reading) float64) float64 {
	ranks := func(value func(polledPort) float64) []float64 {
		values := make([]float64, len(ports))
		for i, p := range ports {
			values[i] = value(p)
		}
		sorted := slices.Sorted(slices.Values(values))
		for i, v := range values {
			rank, _ := slices.BinarySearch(sorted, v)
			values[i] = float64(rank)
		}
		return values
	}
	return stat.Correlation(ranks(func(p polledPort) float64 { return statistic(&p.reading) }), ranks(func(p polledPort) float64 { return p.delay }), nil)
}

// The statistic's constants were chosen on seeds 1 to 3.
func TestCongestionRanksPortsBetterThanUtilisation(t *testing.T) {
	gain := func(name string, ports []polledPort) float64 {
		plain, raised := rankCorrelation(ports, (*features.Reading).Utilisation), rankCorrelation(ports, (*features.Reading).Congestion)
		t.Logf("%-26s %4d ports: utilisation %.2f, congestion %.2f", name, len(ports), plain, raised)
		return raised - plain
	}
	var all []polledPort
	for _, s := range shapes {
		var ports []polledPort
		for _, load := range []float64{0.1, 0.3, 0.5} {
			ports = append(ports, pollSwitches(t, s, load, 4)...)
		}
		if gain(s.name, ports) < -0.01 {
			t.Errorf("%s: congestion ranks worse than utilisation", s.name)
		}
		all = append(all, ports...)
	}
	if !(gain("all", all) > 0.1) {
		t.Error("congestion does not rank clearly better than utilisation")
	}
}
