package approx

import (
	"time"

	"linkcast/sim/packet"
)

// passage is the three queues that a model replaces.
type passage struct {
	network *packet.Network
	// By a packet's size, how long the first two ports together, and the third, take to send it.
	ahead, last [packet.FullPacket + 1]time.Duration
	unit        float32 // nanoseconds that a full packet takes at the slowest port
	buffer      float32 // in packets
}

func newPassage(n *packet.Network, d direction) *passage {
	p := &passage{network: n, buffer: float32(n.Buffer)}
	first, second, third := n.StageSpeed(d.firstStage()), n.StageSpeed(d.firstStage()+1), n.StageSpeed(d.firstStage()+2)
	for bytes := range p.ahead {
		p.ahead[bytes], p.last[bytes] = first.Serialise(bytes)+second.Serialise(bytes), third.Serialise(bytes)
	}
	p.unit = float32(min(first, second, third).Serialise(packet.FullPacket))
	return p
}

// State is the macro model's view of the congestion on a stream's way.
type State uint8

// The states.
const (
	Minimal State = iota
	Increasing
	High
	Decreasing
	numStates = iota
)

// history is what a stream's earlier packets tell of its next one. Training and
// simulation both feed it, so a model meets the inputs that it was trained on.
// Its float32 times are in the passage's units.
//
// A packet cannot leave before the one ahead of it, which puts a floor under
// its wait. Models predict only the extra wait, which other traffic causes, so
// a flow's own queue builds up by itself and a flow is never reordered.
type history struct {
	*passage
	rivals          rivals
	packets         float32
	lastCame        time.Duration
	lastLeft        time.Duration // when the last packet that passed had been sent
	wait, extra     float32       // of the last packet that passed
	verdict         packet.Verdict
	sinceDrop       float32 // packets
	meanGap         float32
	fastWait        float32
	slowWait        float32
	drops, marks    float32       // recent shares
	work, span      [3]float32    // recent sums of extra waits and of gaps, fading at three rates
	gap, floor      float32       // of the packet at hand
	unhinderedReach time.Duration // when the packet at hand would reach the third port
	alone           float32       // its wait if the stream had the passage to itself
	bytes           int
}

// Longer gaps than this many full buffers tell nothing more.
const longestGap = 256

// come takes note of a packet, ahead of the prediction.
func (h *history) come(now time.Duration, bytes int) {
	if now >= h.rivals.until {
		h.rivals.advance(now)
	}
	h.gap = longestGap * h.buffer
	if h.packets > 0 {
		h.gap = lesser(float32(now-h.lastCame)/h.unit, h.gap)
	} else {
		h.sinceDrop = 1 << 16
	}
	h.lastCame, h.bytes = now, bytes
	h.unhinderedReach = now + h.ahead[bytes]
	h.alone -= lesser(h.alone, h.gap)
	h.floor = float32(max(h.lastLeft-h.unhinderedReach, 0)) / h.unit
}

// leave takes note of the packet's fate.
func (h *history) leave(extra float32, verdict packet.Verdict) {
	h.packets++
	h.sinceDrop++
	h.verdict = verdict
	gap := lesser(h.gap, h.buffer)
	h.meanGap += (gap - h.meanGap) / 8
	h.drops = fade(h.drops, 1.0/16)
	if verdict == packet.Drop {
		h.drops += 1.0 / 16
		h.sinceDrop = 0
		return
	}
	h.marks = fade(h.marks, 1.0/16) + float32(verdict)/16
	h.alone += float32(h.bytes) * (1.0 / packet.FullPacket)
	h.wait, h.extra = h.floor+extra, extra
	h.lastLeft = h.unhinderedReach + h.waited() + h.last[h.bytes]
	h.fastWait = fade(h.fastWait, 1.0/4) + h.wait/4
	h.slowWait = fade(h.slowWait, 1.0/32) + h.wait/32
	for i, rate := range [...]float32{1.0 / 8, 1.0 / 64, 1.0 / 1024} {
		h.work[i] = fade(h.work[i], rate) + lesser(extra, 4*gap)
		h.span[i] = fade(h.span[i], rate) + gap
	}
}

// waited returns the wait of the last packet that passed.
func (h *history) waited() time.Duration { return time.Duration(h.wait*h.unit + 0.5) }

// fade shrinks x by a share, but never to the tiny numbers that processors are slow at.
func fade(x, share float32) float32 { return x*(1-share) + 1e-12 }

// lesser is min without its costly care for NaN.
func lesser(a, b float32) float32 {
	if a < b {
		return a
	}
	return b
}

// load estimates the share of the way that other traffic has lately taken.
func (h *history) load(scale int) float32 { return h.work[scale] / (h.span[scale] + 1e-3) }

func (h *history) isLong() bool { return h.bytes > packet.FullPacket/4 }

// state classifies recent latency and drops.
func (h *history) state() State {
	switch {
	case h.drops > 0.02:
		return High
	case h.fastWait < 2:
		return Minimal
	case h.fastWait > h.slowWait:
		return Increasing
	}
	return Decreasing
}
