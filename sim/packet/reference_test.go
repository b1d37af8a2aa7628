package packet_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"linkcast/internal/clock"
	"linkcast/internal/testenv"
	"linkcast/sim/packet"
)

// reference is one of ns-3's runs.
type reference struct {
	network     packet.Network
	flows       []packet.Flow
	completions []time.Duration
	RTT         map[string]float64 `json:"rtt_ns"`
	Drops       int64
	Retransmits int64
	Timeouts    int64
	Hops        int64 `json:"packet_hops"`
}

func readNumbers(t testing.TB, name string) (rows [][]int64) {
	t.Helper()
	file, err := os.Open(testenv.Shared(t, "peers/ns3/cases/"+name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		row := make([]int64, len(record))
		for i, cell := range record {
			if row[i], err = strconv.ParseInt(cell, 10, 64); err != nil {
				t.Fatal(err)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func loadReference(t testing.TB, name string, seed uint64) *reference {
	t.Helper()
	ref := &reference{network: packet.DefaultNetwork()}
	switch name {
	case "single-rwnd":
		ref.network.ReceiveWindow = 128
	}
	for _, row := range readNumbers(t, name+".flows.csv") {
		ref.flows = append(ref.flows, packet.Flow{Start: time.Duration(row[0]), Src: int(row[1]), Dst: int(row[2]), Bytes: row[3]})
	}
	for _, row := range readNumbers(t, fmt.Sprintf("%s.s%d.fct.csv", name, seed)) {
		ref.completions = append(ref.completions, time.Duration(row[1]))
	}
	text, err := os.ReadFile(testenv.Shared(t, fmt.Sprintf("peers/ns3/cases/%s.s%d.json", name, seed)))
	if err == nil {
		err = json.Unmarshal(text, ref)
	}
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func run(t testing.TB, network packet.Network, flows []packet.Flow, options packet.Options) *packet.Result {
	t.Helper()
	result, err := packet.Run(t.Context(), network, flows, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestLoneFlowsMatchNS3ToTheNanosecond(t *testing.T) {
	for _, name := range []string{"idle", "single-rwnd", "single"} {
		t.Run(name, func(t *testing.T) {
			ref := loadReference(t, name, 1)
			got := run(t, ref.network, ref.flows, packet.Options{Seed: 1})
			if !slices.Equal(got.Completions, ref.completions) {
				t.Errorf("completion times are %v, want %v", got.Completions, ref.completions)
			}
			counts := []int64{got.Total().Packets, got.Total().Drops, got.Retransmits, got.Timeouts}
			if want := []int64{ref.Hops, ref.Drops, ref.Retransmits, ref.Timeouts}; !slices.Equal(counts, want) {
				t.Errorf("hops, drops, retransmits and timeouts are %v, want %v", counts, want)
			}
		})
	}
}

func (ref *reference) slowdowns(completions []time.Duration) []float64 {
	slowdowns := make([]float64, len(completions))
	for i, completion := range completions {
		slowdowns[i] = float64(completion) / float64(ref.network.IdealTime(ref.flows[i]))
	}
	slices.Sort(slowdowns)
	return slowdowns
}

func TestLoadedNetworksMatchNS3(t *testing.T) {
	for _, c := range []struct {
		name string
		seed uint64
	}{{"c2-load30", 1}, {"c2-load30", 2}, {"c2-load30", 3}, {"c2-load60", 1}} {
		t.Run(fmt.Sprint(c.name, "/", c.seed), func(t *testing.T) {
			ref := loadReference(t, c.name, c.seed)
			got := run(t, ref.network, ref.flows, packet.Options{Seed: c.seed})
			check := func(what string, off, limit float64) {
				t.Logf("%s: %+.3f", what, off)
				if !(math.Abs(off) <= limit) {
					t.Errorf("%s is off by more than %v", what, limit)
				}
			}
			check("KS distance of slowdowns", stat.KolmogorovSmirnov(ref.slowdowns(got.Completions), nil, ref.slowdowns(ref.completions), nil), 0.10)
			check("RTT p50", float64(got.RTT.Quantile(0.5))/ref.RTT["p50"]-1, 0.10)
			check("RTT p99", float64(got.RTT.Quantile(0.99))/ref.RTT["p99"]-1, 0.10)
			check("drops", float64(got.Total().Drops)/float64(ref.Drops)-1, 0.20)
			check("timeouts", float64(got.Timeouts)/float64(ref.Timeouts)-1, 0.20)
			check("hops", float64(got.Total().Packets)/float64(ref.Hops)-1, 0.05)
		})
	}
}

func BenchmarkReference(b *testing.B) {
	for _, name := range []string{"single-rwnd", "c2-load30"} {
		b.Run(name, func(b *testing.B) {
			ref := loadReference(b, name, 1)
			benchmark(b, ref.network, ref.flows)
		})
	}
}

func BenchmarkClusters(b *testing.B) {
	for _, clusters := range []int{8, 128} {
		b.Run(strconv.Itoa(clusters), func(b *testing.B) {
			network := packet.DefaultNetwork()
			network.Clusters = clusters
			benchmark(b, network, webSearch(b, network, 0.3, 2*time.Second/time.Duration(clusters), 1))
		})
	}
}

func benchmark(b *testing.B, network packet.Network, flows []packet.Flow) {
	b.ReportAllocs()
	var hops int64
	began := clock.CPUTime()
	for b.Loop() {
		hops += run(b, network, flows, packet.Options{Seed: 1}).Total().Packets
	}
	used := clock.CPUTime() - began
	b.ReportMetric(used.Seconds()*1e3/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(used)/float64(hops), "cpu-ns/hop")
}

func webSearch(t testing.TB, network packet.Network, load float64, duration time.Duration, seed uint64) []packet.Flow {
	t.Helper()
	flows, err := packet.WebSearch{Load: load, Duration: duration, CrossShare: network.CrossShare()}.Flows(network, seed)
	if err != nil {
		t.Fatal(err)
	}
	return flows
}
