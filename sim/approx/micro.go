package approx

import (
	"context"
	"math"
	"math/rand/v2"

	"linkcast/internal/kernel"
	"linkcast/internal/nn"
	"linkcast/sim/packet"
)

// These were chosen by end-to-end error, not by the loss.
const (
	lanes, chunk  = 128, 16 // streams side by side, and packets of each in one step
	peakRate      = 0.01
	latencyWeight = 1.0 // α; the drop and mark heads have 1

	// Drawn waits lack the exact timing by which settled flows keep new ones out of
	// a full queue. Unweighted, short flows come out too lucky and long ones too slow.
	earlyPackets                    = 64
	earlyDropWeight, lateDropWeight = 1.04, 0.93
)

// target is what a row of outputs should have predicted.
type target struct {
	context, bin int
	verdict      packet.Verdict
	weight       float32 // 0 past a stream's end
}

// lane replays one stream after another.
type lane struct {
	history
	rest   []crossing
	inputs [numInputs]float32
}

// fitMicro trains an LSTM to correct the macro table's log-odds.
func fitMicro(ctx context.Context, p *passage, streams []*recording, table kernel.Matrix, t *Training, stepped func()) (*nn.LSTM, error) {
	lstm, err := nn.NewLSTM(t.Size.lstm(), uint64(t.Seed))
	if err != nil {
		return nil, err
	}
	// With its outputs at zero it starts out as good as the table.
	head := lstm.Params().Layers[t.Size.Layers]
	clear(head.W.Data)
	clear(head.B)
	unrolled, optimiser := lstm.Unroll(lanes, chunk), nn.NewAdamW(lstm.Params())
	optimiser.ClipNorm, optimiser.Decay = 1, 0.01

	random := rand.New(rand.NewPCG(uint64(t.Seed), 1))
	var batch [lanes]lane
	inputs, targets := kernel.NewMatrix(lanes*chunk, numInputs), make([]target, lanes*chunk)
	for step := range t.Steps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := range batch {
			l := &batch[i]
			if len(l.rest) == 0 {
				stream := streams[random.IntN(len(streams))]
				l.history, l.rest = history{passage: p, rivals: stream.rivals}, stream.crossings
				l.setPath(&l.inputs)
				unrolled.Reset(i)
			}
			for row := i; row < len(targets); row += lanes {
				targets[row] = l.next()
				copy(inputs.Row(row), l.inputs[:])
			}
		}
		outputs := unrolled.Forward(inputs)
		lossGradient(outputs, table, targets)
		if err := optimiser.Step(unrolled.Backward(outputs), nn.OneCycle(peakRate, step, t.Steps)); err != nil {
			return nil, err
		}
		stepped()
	}
	return lstm, nil
}

// next sets the inputs for the stream's next packet, and returns its target.
func (l *lane) next() target {
	if len(l.rest) == 0 {
		return target{}
	}
	c := l.rest[0]
	l.rest = l.rest[1:]
	extra := l.replay(c)
	l.setInputs(&l.inputs)
	t := target{l.context(), l.bin(extra), c.verdict, l.weight(c.verdict)}
	l.leave(extra, c.verdict)
	return t
}

// weight is the share in the loss of the packet at hand. A stream's first
// packets count most: they are few, yet decide short flows' completion times.
func (l *lane) weight(verdict packet.Verdict) float32 {
	weight := 0.25 + 100/(l.packets+25)
	switch {
	case verdict != packet.Drop:
		return weight
	case l.packets < earlyPackets:
		return weight * earlyDropWeight
	}
	return weight * lateDropWeight
}

// lossGradient replaces the LSTM's outputs with the gradient of the mean loss:
// the drop head's cross-entropy and, unless the packet was dropped, the mark
// head's plus α times the latency head's.
func lossGradient(outputs, table kernel.Matrix, targets []target) {
	for row, t := range targets {
		kernel.Combine(outputs.Row(row), 1, table.Row(t.context), 1)
	}
	kernel.Exp(outputs.Data)
	var share float32
	miss := func(odds float32, happened bool) float32 {
		if happened {
			return -share / (1 + odds)
		}
		return share - share/(1+odds)
	}
	for row, t := range targets {
		odds := (*[numOutputs]float32)(outputs.Row(row))
		share = t.weight / float32(len(targets))
		drop, mark := miss(odds[dropHead], t.verdict == packet.Drop), miss(odds[markHead], t.verdict == packet.Mark)
		if t.verdict == packet.Drop {
			clear(odds[:])
		} else {
			sum := float32(math.SmallestNonzeroFloat32)
			for _, o := range odds[:numBins] {
				sum += o
			}
			kernel.Combine(odds[:], latencyWeight*share/sum, odds[:], 0)
			odds[t.bin] -= latencyWeight * share
			odds[markHead] = mark
		}
		odds[dropHead] = drop
	}
}
