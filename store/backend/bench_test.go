package backend

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"linkcast/internal/clock"
	"linkcast/sim/fleet"
	"linkcast/store"
	"linkcast/store/codec"
	. "linkcast/store/storetest" //nolint:staticcheck // the suite's words read best bare
	"linkcast/telemetry"
)

var (
	benchInterfaces = flag.Int("interfaces", 1000, "interfaces in BenchmarkScale")
	benchDays       = flag.Int("days", 365, "days of history in BenchmarkScale")
	benchPorts      = flag.Int("ports", 50, "interfaces per device in BenchmarkScale")
)

const (
	step           = 5 * time.Minute
	pollsPerDay    = 288
	simulatedStart = fleet.Epoch + 3000*24*3600*1000
)

// trafficFields are what rates and utilisation are worked out from.
var trafficFields = telemetry.Fields(telemetry.InOctets, telemetry.OutOctets, telemetry.Speed,
	telemetry.Discontinuity, telemetry.Status, telemetry.Boot, telemetry.Narrow)

// busyPorts returns n polls of each simulated port that averages over 100 Mbit/s,
// each up to 200 ms late, as real polls are.
func busyPorts(t testing.TB, atMost, n int) (histories [][]telemetry.Sample) {
	const first = simulatedStart
	network, err := fleet.New(fleet.Default())
	Must(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for port := range network.Ports() {
		if len(histories) == atMost || !(network.Rate(port.ID.Link(telemetry.Out), first, first.Add(24*time.Hour)) > 100e6) {
			continue
		}
		samples := make([]telemetry.Sample, n)
		for i := range samples {
			samples[i] = port.Sample(first.Add(time.Duration(i)*step) + telemetry.Millis(random.IntN(200)))
			samples[i].Set(telemetry.Boot, uint64(fleet.Epoch/1000))
			samples[i].Set(telemetry.Narrow, uint64(fleet.NarrowFields))
		}
		histories = append(histories, samples)
	}
	return histories
}

func TestBusyInterfaceTakesAtMost20BytesAPoll(t *testing.T) {
	const overhead = 60 // what a chunk's key, index entry and checksum take, at most
	var sizes []float64
	var sum float64
	for _, samples := range busyPorts(t, math.MaxInt, 2*pollsPerDay) {
		size := len(codec.AppendChunk(codec.AppendChunk(nil, samples[:pollsPerDay]), samples[pollsPerDay:])) + 2*overhead
		sizes = append(sizes, float64(size)/float64(len(samples)))
		sum += sizes[len(sizes)-1]
	}
	slices.Sort(sizes)
	within, _ := slices.BinarySearch(sizes, 20)
	t.Logf("%d ports: mean %.1f, from %.1f to %.1f; %d over 20", len(sizes), sum/float64(len(sizes)), sizes[0], sizes[len(sizes)-1], len(sizes)-within)
	if mean := sum / float64(len(sizes)); mean > 20 {
		t.Errorf("a poll takes %.1f bytes", mean)
	}
}

// network lays a few ports' histories over any number of interfaces.
type network struct {
	histories         [][]telemetry.Sample
	interfaces, ports int
}

func (n network) port(i int) telemetry.Interface {
	return Named(fmt.Sprint("leaf", i/n.ports), fmt.Sprint("Ethernet", i%n.ports))
}

func (n network) samples(i int) []telemetry.Sample { return n.histories[i%len(n.histories)] }

// inParallel works through 0 to count as 8 pollers or readers would.
func inParallel(b *testing.B, count int, newWorker func() func(i int) error) {
	var workers errgroup.Group
	var next atomic.Int64
	for range 8 {
		workers.Go(func() (err error) {
			for work := newWorker(); err == nil; {
				i := int(next.Add(1)) - 1
				if i >= count {
					break
				}
				err = work(i)
			}
			return err
		})
	}
	Must(b, workers.Wait())
}

func (n network) poll(b *testing.B, s store.Store, round int) {
	inParallel(b, n.interfaces/n.ports, func() func(int) error {
		rows := make([]telemetry.Row, n.ports)
		return func(device int) error {
			for p := range rows {
				i := device*n.ports + p
				rows[p] = telemetry.Row{Interface: n.port(i), Sample: n.samples(i)[round]}
			}
			return s.Append(b.Context(), telemetry.Poll{Device: rows[0].Interface.ID.Device, Rows: rows})
		}
	})
}

// read fetches the polls first to end-1 of the leading interfaces.
func (n network) read(b *testing.B, s store.Store, interfaces, first, end int, fields telemetry.FieldSet) {
	inParallel(b, interfaces, func() func(int) error {
		var got []telemetry.Sample
		return func(i int) (err error) {
			want := n.samples(i)[first:end]
			got, err = s.Read(b.Context(), got[:0], n.port(i).ID, want[0].Time-1, want[len(want)-1].Time, fields)
			if err == nil && (len(got) != len(want) || got[0].Values[telemetry.InOctets] != want[0].Values[telemetry.InOctets]) {
				err = errors.New("wrong samples came back")
			}
			return err
		}
	})
}

func peakMB() int64 {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
	return u.Maxrss >> 10
}

// measure prints what a step costs. CPU time is steadier than the wall's.
func measure(name string, server *Server, work func()) {
	serverCPU := func() time.Duration {
		if server == nil {
			return 0
		}
		return server.CPUTime()
	}
	start, serverBefore := time.Now(), serverCPU()
	before := clock.CPUTime()
	work()
	after, peak := clock.CPUTime(), peakMB()
	fmt.Printf("%-38s CPU %7.3f s  server's CPU %6.2f s  wall %7.3f s  peak %4d MB\n", name,
		(after - before).Seconds(), (serverCPU() - serverBefore).Seconds(), time.Since(start).Seconds(), peak)
}

// Two days of 480 interfaces, written device by device. Run with -benchtime 1x.
func BenchmarkAgainstServers(b *testing.B) {
	const rounds = 2 * pollsPerDay
	n := network{busyPorts(b, 48, rounds), 480, 48}
	for _, samples := range n.histories {
		for i := range samples {
			samples[i].Time += Start - simulatedStart
		}
	}
	run := func(name string, s store.Store, server *Server, afterRound func(round int)) {
		measure(name+": write", server, func() {
			for round := range rounds {
				n.poll(b, s, round)
				afterRound(round)
			}
		})
		measure(name+": read all fields", server, func() { n.read(b, s, n.interfaces, 0, rounds, telemetry.AllFields) })
		measure(name+": read traffic", server, func() { n.read(b, s, n.interfaces, 0, rounds, trafficFields) })
	}
	embedded := open(b, b.TempDir(), Config{})
	run("embedded", embedded, nil, func(round int) { Must(b, embedded.Maintain(b.Context(), n.samples(0)[round].Time.Time())) })

	influxd := StartInfluxDB(b)
	direct, err := connect(onInflux(influxd), b.TempDir())
	Must(b, err)
	run("InfluxDB", direct, influxd, func(int) {})

	vm := StartVictoriaMetrics(b)
	direct, err = connect(onVictoria(vm), b.TempDir())
	Must(b, err)
	run("VictoriaMetrics", direct, vm, func(round int) {
		if round == rounds-1 {
			vm.Settle()
		}
	})
	fmt.Println("a poll takes", len(codec.AppendPoll(nil, Poll(n.port(0), n.samples(0)[0]))), "bytes in the spool")
}

// The life of a store of the size that the flags give. Run with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	const recent = 48
	// The recent polls fall in a day that is three quarters full.
	old, dir := *benchDays*pollsPerDay-pollsPerDay/4, b.TempDir()
	n := network{busyPorts(b, max(1, 400/(*benchDays+3)), old+recent), *benchInterfaces, *benchPorts}
	s, now := open(b, dir, Config{}), n.samples(0)[old+recent-1].Time.Time()
	measure("import", nil, func() {
		Must(b, s.Import(b.Context(), func(yield func(telemetry.Series, error) bool) {
			for i := 0; i < n.interfaces && yield(telemetry.Series{Interface: n.port(i), Samples: n.samples(i)[:old]}, nil); i++ {
			}
		}))
	})
	size := float64(s.Status().EmbeddedBytes)
	fmt.Printf("%.0f MB on disk, %.1f bytes a poll\n", size/1e6, size/float64(n.interfaces*old))
	measure("48 rounds of polls", nil, func() {
		for round := range recent {
			n.poll(b, s, old+round)
		}
	})
	Must(b, s.Close())
	measure("open and list", nil, func() {
		s = open(b, dir, Config{})
		_, err := s.Interfaces(b.Context())
		Must(b, err)
	})
	end := old + recent
	measure("read 6 hours of 50 interfaces", nil, func() { n.read(b, s, 50, end-72, end, telemetry.AllFields) })
	measure("read traffic of up to 3 weeks of all", nil, func() { n.read(b, s, n.interfaces, max(end-21*pollsPerDay, 0), end, trafficFields) })
	measure("compact", nil, func() { Must(b, s.Maintain(b.Context(), now)) })
	measure("upkeep with nothing to do", nil, func() { Must(b, s.Maintain(b.Context(), now)) })
}
