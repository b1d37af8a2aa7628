package approx

import (
	"math"
	"slices"

	"linkcast/internal/kernel"
	"linkcast/sim/packet"
)

// A prediction is a row of log-odds: for each bin of the extra wait, for a drop,
// and for an ECN mark. Latency is drawn from the bins, since its mean would have no tail.
const (
	numBins    = 30
	dropHead   = numBins
	markHead   = numBins + 1
	numOutputs = numBins + 2

	binValues = 16 // the quantiles that stand for a bin
)

// bin spaces the extra waits logarithmically, from none up to three full buffers.
func (p *passage) bin(extra float32) int {
	if extra*p.unit < 2 { // rounding
		return 0
	}
	return 1 + min(int((numBins-1)*log2(1+4*extra)/log2(1+12*p.buffer)), numBins-2)
}

// The macro model is a table with a prediction for each context. A context
// nests, from the outside in, the packet's size, its gap, the stream's last
// wait, the state and what the last packets met.
var contextSizes = [...]int{2, 8, 16, numStates, 6}

const numContexts = 2 * 8 * 16 * numStates * 6

var (
	gapEdges  = []float32{0.9, 1.1, 2.2, 6, 20, 80, 1000}
	waitEdges = []float32{0.002, 0.015, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.975, 0.99, 1.01, 1.1, 1.4, 1.9} // in buffers
	loadEdges = []float32{0.001, 0.05, 0.3, 0.7}
)

// rank counts the edges below x, without a branch to mispredict.
func rank(edges []float32, x float32) (n int) {
	for _, edge := range edges {
		n += int(math.Float32bits(edge-x) >> 31)
	}
	return n
}

// context returns the row of the macro table for the packet at hand.
func (h *history) context() int {
	size, gap, met := 0, rank(gapEdges, h.gap), rank(loadEdges, h.load(0))
	if h.isLong() {
		size = 1
	}
	if h.verdict != packet.Pass {
		met = len(loadEdges) + 1
	}
	// After a short gap the floor is the better guide; after a long one it is 0.
	wait := h.floor
	if h.gap > gapEdges[3] {
		wait = h.wait
	}
	return (((size*8+gap)*16+rank(waitEdges, wait/h.buffer))*numStates+int(h.state()))*6 + met
}

// tally counts the outcomes in a context.
type tally struct {
	bins         [numBins]float64
	drops, marks float64
}

func (t *tally) add(other *tally, weight float64) {
	for i, count := range other.bins {
		t.bins[i] += weight * count
	}
	t.drops += weight * other.drops
	t.marks += weight * other.marks
}

func (t *tally) passed() (sum float64) {
	for _, count := range t.bins {
		sum += count
	}
	return sum
}

// fitMacro fills a table and the bins' values from recorded streams.
func fitMacro(p *passage, streams []*recording, table, values kernel.Matrix) {
	tallies := make([]tally, numContexts)
	var extras [numBins][]float32
	for _, stream := range streams {
		h := history{passage: p}
		for _, c := range stream.crossings {
			extra := h.replay(c)
			t := &tallies[h.context()]
			h.leave(extra, c.verdict)
			if c.verdict == packet.Drop {
				t.drops++
				continue
			}
			bin := p.bin(extra)
			t.bins[bin]++
			t.marks += float64(c.verdict)
			if bin > 0 {
				extras[bin] = append(extras[bin], extra)
			}
		}
	}
	for bin, seen := range extras {
		slices.Sort(seen)
		for i := range binValues {
			// The mean of each part keeps the bin's mean, on which a queue's growth depends.
			part := seen[i*len(seen)/binValues : min((i+1)*len(seen)/binValues+1, len(seen))]
			var sum float64
			for _, extra := range part {
				sum += float64(extra)
			}
			values.Row(bin)[i] = float32(sum / float64(max(len(part), 1)))
		}
	}
	smooth(table, tallies, tally{bins: [numBins]float64{1}}, 0)
}

// smooth writes the log-odds of nested contexts. Each leans on the one around
// it by a few packets' weight, so that rare ones stay sensible.
func smooth(table kernel.Matrix, tallies []tally, around tally, depth int) {
	const lean = 4
	var sum tally
	sum.add(&around, lean/(around.passed()+around.drops))
	for i := range tallies {
		sum.add(&tallies[i], 1)
	}
	if depth < len(contextSizes) {
		size := len(tallies) / contextSizes[depth]
		for first := 0; first < len(tallies); first += size {
			smooth(table.Slice(first, first+size), tallies[first:first+size], sum, depth+1)
		}
		return
	}
	logOdds := func(a, b float64) float32 { return float32(min(max(math.Log(a/max(b, 1e-30)), -maxLogOdds), maxLogOdds)) }
	row, passed := table.Row(0), sum.passed()
	for i, count := range sum.bins {
		row[i] = logOdds(count, passed)
	}
	row[dropHead], row[markHead] = logOdds(sum.drops, passed), logOdds(sum.marks, passed-sum.marks)
}

const maxLogOdds = 20
