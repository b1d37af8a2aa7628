// Package report turns packet simulations into distributions, tables and plots.
package report

import (
	"math"
	"time"

	"linkcast/internal/output"
	"linkcast/sim/packet"
)

// Sample pools the measurements of one or more runs.
type Sample struct {
	RTT, Completion packet.Histogram
	// These hold plain numbers, in millionths for the slowdown and in bit/s.
	slowdown, throughput packet.Histogram
}

const slowdownScale = 1e6

// AddFlow adds a flow's completion time.
func (s *Sample) AddFlow(n *packet.Network, f packet.Flow, completion time.Duration) {
	s.Completion.Add(completion, 1)
	s.slowdown.Add(time.Duration(slowdownScale*float64(completion)/float64(n.IdealTime(f))), 1)
	s.throughput.Add(time.Duration(8*float64(f.Bytes)/completion.Seconds()), 1)
}

// Measure is one distribution in a Sample.
type Measure struct {
	Name, Unit string
	histogram  *packet.Histogram
	scale      float64
}

// Measures lists the sample's distributions.
func (s *Sample) Measures() []Measure {
	return []Measure{
		{"rtt", "us", &s.RTT, 1e3},
		{"completion", "ms", &s.Completion, 1e6},
		{"slowdown", "times", &s.slowdown, slowdownScale},
		{"throughput", "Mbit/s", &s.throughput, 1e6},
	}
}

// Quantile returns a quantile in the measure's unit, or NaN if there is no value.
func (m Measure) Quantile(q float64) float64 {
	if m.histogram.Count() == 0 {
		return math.NaN()
	}
	return float64(m.histogram.Quantile(q)) / m.scale
}

// Distribution is the outline of a Measure.
type Distribution struct {
	Measure string  `json:"measure"`
	Unit    string  `json:"unit"`
	Count   int64   `json:"count"`
	P10     float64 `json:"p10"`
	P50     float64 `json:"p50"`
	P90     float64 `json:"p90"`
	P99     float64 `json:"p99"`
	Max     float64 `json:"max"`
}

// Summary describes one run.
type Summary struct {
	packet.Counts
	LeftOut       int              `json:"flows_left_out"`
	End           time.Duration    `json:"end_ns"`      // when the last flow was complete
	Goodput       float64          `json:"goodput_bps"` // payload over the time from the first start to End
	Hops          int64            `json:"packet_hops"`
	Drops         int64            `json:"drops"`
	DropsByLayer  map[string]int64 `json:"drops_by_layer"`
	Marks         int64            `json:"marks"`
	Distributions []Distribution   `json:"distributions"`
	Sample        Sample           `json:"-"`
}

// modelled is the "layer" of the drops that a stand-in decided on.
const modelled = "modelled"

// Summarise describes the result of running flows on a network.
func Summarise(n *packet.Network, flows []packet.Flow, result *packet.Result) *Summary {
	total := result.Total()
	s := &Summary{Counts: result.Counts, Hops: total.Packets, Drops: total.Drops, Marks: total.Marks, DropsByLayer: map[string]int64{}}
	s.Sample.RTT.Merge(&result.RTT)
	first, bits := time.Duration(math.MaxInt64), 0.0
	for i, f := range flows {
		if result.Completions[i] == packet.LeftOut {
			s.LeftOut++
			continue
		}
		s.Sample.AddFlow(n, f, result.Completions[i])
		first, s.End, bits = min(first, f.Start), max(s.End, f.Start+result.Completions[i]), bits+8*float64(f.Bytes)
	}
	s.Goodput = bits / (s.End - first).Seconds()
	for port, counts := range result.Ports {
		layer := n.Stage(packet.Port(port)).Layer().String()
		if counts.Modelled {
			layer = modelled
		}
		s.DropsByLayer[layer] += counts.Drops
	}
	for _, m := range s.Sample.Measures() {
		if count := m.histogram.Count(); count > 0 {
			s.Distributions = append(s.Distributions,
				Distribution{m.Name, m.Unit, count, m.Quantile(0.1), m.Quantile(0.5), m.Quantile(0.9), m.Quantile(0.99), m.Quantile(1)})
		}
	}
	return s
}

// Tables lays the summary out: distributions, totals, then drops.
func (s *Summary) Tables() []output.Table {
	distributions := output.Table{Header: []string{"measure", "unit", "count", "p10", "p50", "p90", "p99", "max"}}
	for _, d := range s.Distributions {
		row := []output.Cell{output.Text(d.Measure), output.Text(d.Unit), output.Count(d.Count)}
		for _, value := range []float64{d.P10, d.P50, d.P90, d.P99, d.Max} {
			row = append(row, Figure(value))
		}
		distributions.Add(row...)
	}
	totals := output.Table{Header: []string{"flows", "left_out", "end_ms", "goodput", "hops", "retransmits", "fast_recoveries", "timeouts", "marks"}}
	totals.Add(output.Count(s.Finished), output.Count(s.LeftOut), Figure(s.End.Seconds()*1e3), output.BitRate(s.Goodput), output.Count(s.Hops),
		output.Count(s.Retransmits), output.Count(s.FastRecoveries), output.Count(s.Timeouts), output.Count(s.Marks))
	drops := output.Table{Header: []string{"drops"}, Rows: [][]output.Cell{{output.Count(s.Drops)}}}
	for _, layer := range []string{packet.Host.String(), packet.ToR.String(), packet.Agg.String(), packet.Core.String(), modelled} {
		if count, present := s.DropsByLayer[layer]; present {
			drops.Header, drops.Rows[0] = append(drops.Header, layer), append(drops.Rows[0], output.Count(count))
		}
	}
	return []output.Table{distributions, totals, drops}
}

// Figure shows a positive number to at least three figures.
func Figure(value float64) output.Cell {
	decimals := 0
	for shown := value; shown < 100 && decimals < 6; shown *= 10 {
		decimals++
	}
	return output.Number(value, decimals)
}
