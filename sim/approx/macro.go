package approx

import (
	"math"
	"slices"

	"linkcast/internal/kernel"
	"linkcast/sim/packet"
)

// The macro model is a table with a prediction for each context. A context
// nests, from the outside in, the packet's size, its gap, the stream's last
// wait, the state and what the last packets met.
var contextSizes = [...]int{2, gapClasses, 16, numStates, 6}

const gapClasses = 11

const numContexts = 2 * gapClasses * 16 * numStates * 6

var (
	gapEdges   = []float32{0.9, 1.1, 2.2, 6, 20, 80, 1000}
	waitEdges  = []float32{0.002, 0.015, 0.05, 0.15, 0.3, 0.5, 0.75, 0.9, 0.96, 0.985, 0.9995, 1.0105, 1.1, 1.4, 1.9} // in buffers
	pauseEdges = []float32{25, 150}
	loadEdges  = []float32{0.001, 0.05, 0.3, 0.7}
)

// context returns the row of the macro table for the packet at hand.
func (h *history) context() int {
	size, gap, met := 0, rank(gapEdges, h.gap), rank(loadEdges, h.load(0))
	if h.isLong() {
		size = 1
	}
	if h.verdict != packet.Pass {
		met = len(loadEdges) + 1
	}
	if h.paused() {
		gap = len(gapEdges) + 1 + rank(pauseEdges, h.gap)
	}
	// After a short gap the floor is the better guide; after a long one it is 0.
	wait := h.floor
	if h.gap > gapEdges[3] {
		wait = h.wait
	}
	return (((size*gapClasses+gap)*16+rank(waitEdges, wait/h.buffer))*numStates+int(h.state()))*6 + met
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
	var extras [valueRows][]float32
	for _, stream := range streams {
		h := history{passage: p, rivals: stream.rivals}
		for _, c := range stream.crossings {
			extra := h.replay(c)
			t := &tallies[h.context()]
			if c.verdict == packet.Drop {
				t.drops++
			} else {
				bin := h.bin(extra)
				t.bins[bin]++
				t.marks += float64(c.verdict)
				if row, base := h.meaning(bin); bin > 0 {
					extras[row] = append(extras[row], extra-base)
				}
			}
			h.leave(extra, c.verdict)
		}
	}
	for bin, seen := range extras {
		slices.Sort(seen)
		for i := 0; i < binValues && len(seen) > 0; i++ {
			values.Row(bin)[i] = seen[(2*i+1)*len(seen)/(2*binValues)]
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
	logOdds := func(a, b float64) float32 {
		return float32(min(max(math.Log(a/max(b, 1e-30)), -maxLogOdds), maxLogOdds))
	}
	row, passed := table.Row(0), sum.passed()
	for i, count := range sum.bins {
		row[i] = logOdds(count, passed)
	}
	row[dropHead], row[markHead] = logOdds(sum.drops, passed), logOdds(sum.marks, passed-sum.marks)
}

const maxLogOdds = 20
