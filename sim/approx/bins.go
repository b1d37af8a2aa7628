package approx

import "math"

// A prediction is a row of log-odds: for each bin of the extra wait, for a drop,
// and for an ECN mark. Latency is drawn from the bins, since its mean would have no tail.
const (
	numBins    = 30
	dropHead   = numBins
	markHead   = numBins + 1
	numOutputs = numBins + 2

	// After a pause, the bins from smallBins on hold the change from the last
	// wait instead: a queue under pressure is then about as long as it was.
	smallBins = 7
	// Each bin, in each of its meanings, has a row of quantiles that stand for it.
	valueRows, binValues = 2 * numBins, 64
)

// The bins are finest around the sizes of single packets, around a full buffer, and around no change.
var (
	packetEdges = [...]float32{0.002, 0.06, 0.3, 0.9, 1.01, 1.5, 2.5, 4, 6}
	bufferEdges = [numBins - 1 - len(packetEdges)]float32{
		0.1, 0.15, 0.21, 0.28, 0.36, 0.45, 0.54, 0.63, 0.71, 0.78, 0.84, 0.89, 0.93, 0.96, 0.98, 1.01, 1.1, 1.3, 1.6, 2,
	}
	changeEdges = [numBins - 1 - smallBins]float32{ // in buffers
		-1.2, -0.9, -0.65, -0.45, -0.3, -0.2, -0.12, -0.07, -0.035, -0.015, -0.005,
		0.005, 0.015, 0.035, 0.07, 0.12, 0.2, 0.3, 0.45, 0.65, 0.9, 1.2,
	}
)

// rank counts the edges below x, without a branch to mispredict.
func rank(edges []float32, x float32) (n int) {
	for _, edge := range edges {
		n += int(math.Float32bits(edge-x) >> 31)
	}
	return n
}

// drained is how far the queues have emptied since the last packet, if no other traffic came.
func (h *history) drained() float32 { return h.wait - h.floor }

func (h *history) paused() bool { return h.drained() > 6 }

// bin returns the bin of an extra wait of the packet at hand.
func (h *history) bin(extra float32) int {
	bin := rank(packetEdges[:], extra)
	switch {
	case bin < smallBins:
		return bin
	case h.paused():
		return smallBins + rank(changeEdges[:], (extra-h.drained())/h.buffer)
	}
	return bin + rank(bufferEdges[:], extra/h.buffer)
}

// meaning returns a bin's row of values, and what they are relative to, for the packet at hand.
func (h *history) meaning(bin int) (row int, base float32) {
	if bin >= smallBins && h.paused() {
		return numBins + bin, h.drained()
	}
	return bin, 0
}
