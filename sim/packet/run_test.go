package packet_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"linkcast/sim/packet"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomScenario reaches the corners: tiny buffers, slow, fast and mixed links, no delay.
func randomScenario(seed uint64) (packet.Network, []packet.Flow) {
	random := rand.New(rand.NewPCG(seed, 0))
	n := packet.Network{
		Clusters: 1 + random.IntN(4), ToRs: 1 + random.IntN(3), Aggs: 1 + random.IntN(3), Servers: 2 + random.IntN(3),
		Speed: pick[packet.Speed](random, 1e6, 1e9, 10e9, 400e9), FabricSpeed: pick[packet.Speed](random, 100e6, 10e9, 40e9),
		Delay: pick(random, 0, time.Microsecond, 10*time.Microsecond, 20*time.Millisecond), Buffer: pick(random, 1, 2, 16, 100, 2000),
		Transport: pick(random, packet.NewReno, packet.DCTCP), ReceiveWindow: pick(random, 0, 0, 1, 40),
		MinRTO: pick(random, 100*time.Microsecond, 10*time.Millisecond),
	}
	n.Cores, n.MarkAt = n.Aggs*(1+random.IntN(3)), 1+random.IntN(n.Buffer)
	flows := make([]packet.Flow, 1+random.IntN(30))
	for i := range flows {
		hosts := random.Perm(n.Hosts())
		flows[i] = packet.Flow{Start: time.Duration(random.IntN(3) * random.IntN(1e6)), Src: hosts[0], Dst: hosts[1], Bytes: 1 + random.Int64N(pick[int64](random, 3000, 400_000))}
	}
	return n, flows
}

func allPorts(t testing.TB, n packet.Network) []packet.Port {
	ports, err := n.FindPorts([]string{"*"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return ports
}

// audit rebuilds every queue and every receiver from what a tap sees.
type audit struct {
	t        *testing.T
	network  packet.Network
	last     []time.Duration   // by port: the latest visit
	turns    [][]time.Duration // by port: when each packet's first bit was sent
	freeAt   []time.Duration
	arrivals map[packet.Node]map[time.Duration]int // packets due at a switch
	segments []map[uint32]bool                     // by flow
	bytes    []int64
	complete []time.Duration
}

func (a *audit) visit(v packet.Visit) {
	from, to := a.network.Ends(v.Port)
	if v.Time < a.last[v.Port] || v.Wait != max(a.freeAt[v.Port]-v.Time, 0) {
		a.t.Fatalf("%+v breaks the order of a port that is free at %v", v, a.freeAt[v.Port])
	}
	a.last[v.Port] = v.Time
	gone, _ := slices.BinarySearch(a.turns[v.Port], v.Time+1)
	if waiting := len(a.turns[v.Port]) - gone; v.Queued < waiting || v.Queued > waiting+1 || (v.Verdict == packet.Drop) != (v.Queued >= a.network.Buffer) {
		a.t.Fatalf("%+v met %d waiting packets", v, waiting)
	}
	if from.Layer != packet.Host {
		if a.arrivals[from][v.Time]--; a.arrivals[from][v.Time] < 0 {
			a.t.Fatalf("%+v came from nowhere", v)
		}
	}
	if v.Verdict == packet.Drop {
		return
	}
	a.turns[v.Port] = append(a.turns[v.Port], v.Time+v.Wait)
	a.freeAt[v.Port] = v.Time + v.Wait + a.network.StageSpeed(a.network.Stage(v.Port)).Serialise(v.Bytes)
	due, flow := a.freeAt[v.Port]+a.network.Delay, v.Stream.Flow()
	if to.Layer != packet.Host {
		a.arrivals[to][due]++
	} else if v.Kind == packet.Data && !a.segments[flow][v.Seq] {
		a.segments[flow][v.Seq] = true
		a.bytes[flow] += int64(v.Bytes - (packet.FullPacket - packet.MSS))
		a.complete[flow] = due
	}
}

func TestPacketsAreConservedAndEveryByteArrivesOnce(t *testing.T) {
	for seed := range uint64(150) {
		n, flows := randomScenario(seed)
		a := &audit{
			t: t, network: n, last: make([]time.Duration, n.Ports()), turns: make([][]time.Duration, n.Ports()), freeAt: make([]time.Duration, n.Ports()),
			arrivals: map[packet.Node]map[time.Duration]int{}, bytes: make([]int64, len(flows)), complete: make([]time.Duration, len(flows)),
		}
		for _, port := range allPorts(t, n) {
			node, _ := n.Ends(port)
			a.arrivals[node] = map[time.Duration]int{}
		}
		for range flows {
			a.segments = append(a.segments, map[uint32]bool{})
		}
		result := run(t, n, flows, packet.Options{Seed: seed, Taps: []packet.Tap{{Ports: allPorts(t, n), Visit: a.visit}}})
		if result.Sent != result.Delivered+result.Total().Drops || result.Finished != int64(len(flows)) {
			t.Fatalf("seed %d: %+v with %d drops and %d flows", seed, result.Counts, result.Total().Drops, len(flows))
		}
		for node, due := range a.arrivals {
			for at, count := range due {
				if count != 0 {
					t.Fatalf("seed %d: a packet vanished in %v at %v", seed, node, at)
				}
			}
		}
		for i, f := range flows {
			if a.bytes[i] != f.Bytes || result.Completions[i] != a.complete[i]-f.Start {
				t.Fatalf("seed %d: %+v got %d bytes by %v, and reports %v", seed, f, a.bytes[i], a.complete[i], result.Completions[i])
			}
		}
	}
}

func TestWorkersAndTapsDoNotChangeTheResult(t *testing.T) {
	n := packet.DefaultNetwork()
	n.Clusters = 48
	flows := webSearch(t, n, 0.6, 1500*time.Microsecond, 1)
	want := run(t, n, flows, packet.Options{Seed: 1})
	for _, options := range []packet.Options{{Seed: 1, Workers: 3}, {Seed: 1, Taps: []packet.Tap{{Ports: []packet.Port{0, 17}, Visit: func(packet.Visit) {}}}}} {
		if got := run(t, n, flows, options); !reflect.DeepEqual(got, want) {
			t.Errorf("with %+v the counts are %+v, want %+v", options, got.Counts, want.Counts)
		}
	}
}

func TestDCTCPKeepsQueuesShortAtFullSpeed(t *testing.T) {
	n := packet.DefaultNetwork()
	flows, err := packet.Incast(n, 3, 30e6)
	if err != nil {
		t.Fatal(err)
	}
	reno := run(t, n, flows, packet.Options{})
	n.Transport = packet.DCTCP
	dctcp := run(t, n, flows, packet.Options{})
	ideal := 3 * n.IdealTime(flows[0])
	if took := slices.Max(dctcp.Completions); took > ideal*105/100 {
		t.Errorf("DCTCP took %v, and line rate takes %v", took, ideal)
	}
	// The empty network's RTT is 127 µs, and 20 packets take 24 µs.
	if rtt := dctcp.RTT.Quantile(0.99); rtt > 170*time.Microsecond || reno.RTT.Quantile(0.99) < 220*time.Microsecond {
		t.Errorf("RTT p99 is %v with DCTCP and %v with New Reno", rtt, reno.RTT.Quantile(0.99))
	}
	if d, r := dctcp.Total(), reno.Total(); d.Marks == 0 || r.Marks != 0 || d.Drops*4 > r.Drops {
		t.Errorf("DCTCP's ports counted %+v, and New Reno's %+v", d, r)
	}
}

func TestFlowsStayDistinctPastTheSourcePorts(t *testing.T) {
	n, flows := packet.DefaultNetwork(), make([]packet.Flow, 70_000)
	for i := range flows {
		flows[i] = packet.Flow{Start: time.Duration(i) * 2 * time.Microsecond, Dst: 8, Bytes: 1}
	}
	if result := run(t, n, flows, packet.Options{}); result.Finished != 70_000 || slices.Max(result.Completions) > 200*time.Microsecond {
		t.Errorf("%d flows finished, the slowest in %v", result.Finished, slices.Max(result.Completions))
	}
	same := 0
	for i := range packet.Stream(1000) {
		if n.Path(flows[0], 2*i, 1) == n.Path(flows[0], 2*(i+65536), 1) {
			same++
		}
	}
	if same > 300 {
		t.Errorf("%d of 1000 flows share one of 4 paths with the flow 65,536 later", same)
	}
}

func TestAllocationsDoNotGrowWithPackets(t *testing.T) {
	allocations := func(bytes int64) float64 {
		return testing.AllocsPerRun(1, func() { run(t, packet.DefaultNetwork(), []packet.Flow{{Dst: 8, Bytes: bytes}}, packet.Options{}) })
	}
	if few, many := allocations(20e6), allocations(200e6); many > few+100 {
		t.Errorf("%v allocations became %v for ten times the packets", few, many)
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	reports := 0
	_, err := packet.Run(ctx, packet.DefaultNetwork(), []packet.Flow{{Dst: 8, Bytes: 1e12}}, packet.Options{Progress: func(float64) {
		if reports++; reports == 2 {
			cancel()
		}
	}})
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWebSearchHasItsLoadAndCrossShare(t *testing.T) {
	n := packet.DefaultNetwork()
	flows, err := packet.WebSearch{Load: 0.4, Duration: 20 * time.Second, CrossShare: 0.9}.Flows(n, 1)
	if err != nil {
		t.Fatal(err)
	}
	crossing := 0.0
	for _, f := range flows {
		if f.Src == f.Dst {
			t.Fatalf("%+v sends to itself", f)
		} else if n.Cluster(f.Src) != n.Cluster(f.Dst) {
			crossing++
		}
	}
	if load, share := n.Load(flows), crossing/float64(len(flows)); math.Abs(load-0.4) > 0.01 || math.Abs(share-0.9) > 0.01 {
		t.Errorf("the load is %v, and %v of flows cross", load, share)
	}
}

func TestHistogramQuantilesAreWithinATenthOfAPercent(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]time.Duration, 1000)
	var h packet.Histogram
	for i := range values {
		values[i] = time.Duration(math.Exp(40 * random.Float64()))
		h.Add(values[i], 1)
	}
	slices.Sort(values)
	for i, want := range values {
		if got := h.Quantile((float64(i) + 0.5) / 1000); max(got-want, want-got) > want/1000 {
			t.Fatalf("value %d is %d, want %d", i, got, want)
		}
	}
}
