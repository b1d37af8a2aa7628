package approx

import (
	"math"

	"linkcast/sim/packet"
)

const numInputs = 39

// setPath sets the micro model's inputs that never change: the stream's servers,
// ToRs, aggregation switch and core. Each is a place within a cluster, so none
// grows with the number of clusters.
func (h *history) setPath(x *[numInputs]float32) {
	n, path := h.network, h.rivals.path
	place := func(i, of int) float32 { return (float32(i%of)+0.5)/float32(of) - 0.5 }
	x[0], x[1] = place(path.Src, n.Servers), place(path.Src/n.Servers, n.ToRs)
	x[2], x[3] = place(path.Dst, n.Servers), place(path.Dst/n.Servers, n.ToRs)
	x[4], x[5] = place(path.Agg, n.Aggs), place(path.Core, n.Cores)
}

// setInputs sets the other inputs, for the packet at hand. Each is scaled to about ±1.
func (h *history) setInputs(x *[numInputs]float32) {
	perBuffer := 1 / h.buffer
	x[6], x[7], x[8], x[9] = 0, 0, 0, 0
	x[6+h.state()] = 1
	x[10] = float32(h.bytes) * (1.0 / packet.FullPacket)
	x[11] = log2(h.gap+1.0/32) / 4
	x[12] = lesser(h.gap, 4) / 2
	x[13] = log2(h.meanGap+1.0/32) / 2
	x[14] = h.floor * perBuffer * 2
	x[15] = log2(h.floor+0.25) / 4
	x[16] = h.wait * perBuffer * 2
	x[17] = log2(h.wait+0.25) / 4
	x[18] = log2(h.extra+1.0/32) / 4
	x[19] = lesser(h.extra, 4) / 2
	x[20] = (h.fastWait - h.slowWait) * perBuffer * 8
	x[21] = h.slowWait * perBuffer * 2
	x[22], x[23] = float32(h.verdict>>1), float32(h.verdict&1)
	x[24], x[25] = h.drops*4, h.marks
	x[26] = log2(h.sinceDrop+1)/8 - 1
	x[27] = log2(h.packets+1)/8 - 1
	x[28], x[29], x[30] = 2*h.load(0), 2*h.load(1), 2*h.load(2)
	x[31] = lesser(h.gap*perBuffer, 2)
	for i, count := range h.rivals.counts {
		x[32+i] = log2(1+count)/2 - 0.5
	}
	x[35] = h.alone * perBuffer * 2
	x[36] = nearness(h.alone - h.buffer)
	x[37] = nearness(h.floor - h.buffer)
	x[38] = 0
	if h.paused() {
		x[38] = 1
	}
}

// nearness is steep around 0 and flat far from it, from -1 to 1.
func nearness(x float32) float32 { return x / (2 + math.Float32frombits(math.Float32bits(x)&^(1<<31))) }

// log2 is within 0.09 of the logarithm of a positive x, at almost no cost.
func log2(x float32) float32 { return float32(int32(math.Float32bits(x)))/(1<<23) - 127 }
