package nn

import "linkcast/internal/kernel"

// Unrolled trains an LSTM by truncated backpropagation through time. It runs
// a batch of sequences a chunk of steps at a time, and allocates nothing.
//
// Its matrices hold a chunk step after step: row step×batch + i belongs to sequence i.
type Unrolled struct {
	model        *LSTM
	batch, steps int
	layers       []unrolledLayer
	outputs      kernel.Matrix
	forwarded    bool

	grad           Params
	dHidden, dCell kernel.Matrix
	transposed     []float32 // room for any one weight matrix
}

type unrolledLayer struct {
	input, gates kernel.Matrix
	cell, hidden kernel.Matrix // the state before the chunk, then after each step
	// The state that the next chunk starts from.
	nextCell, nextHidden kernel.Matrix
}

// Unroll returns a trainer of batch sequences, each starting from a state of
// zeros. Batch and steps must be positive.
func (m *LSTM) Unroll(batch, steps int) *Unrolled {
	n, rows := m.arch.Hidden, batch*steps
	u := &Unrolled{
		model: m, batch: batch, steps: steps, outputs: kernel.NewMatrix(rows, m.arch.Outputs),
		grad: m.params.Zeros(), dHidden: kernel.NewMatrix(rows, n), dCell: kernel.NewMatrix(batch, n),
		transposed: make([]float32, n*max(4*n, m.arch.Outputs)),
	}
	for range m.arch.Layers {
		u.layers = append(u.layers, unrolledLayer{
			gates: kernel.NewMatrix(rows, 4*n),
			cell:  kernel.NewMatrix(rows+batch, n), hidden: kernel.NewMatrix(rows+batch, n),
			nextCell: kernel.NewMatrix(batch, n), nextHidden: kernel.NewMatrix(batch, n),
		})
	}
	return u
}

// Reset makes a sequence start the next chunk from a state of zeros.
func (u *Unrolled) Reset(sequence int) {
	for _, l := range u.layers {
		clear(l.nextCell.Row(sequence))
		clear(l.nextHidden.Row(sequence))
	}
}

// span returns the rows of m for the steps from lo up to hi.
func (u *Unrolled) span(m kernel.Matrix, lo, hi int) kernel.Matrix {
	return m.Slice(lo*u.batch, hi*u.batch)
}

// split parts a recurrent layer's weights into those on its input and on its hidden state.
func (u *Unrolled) split(d Dense) (input Dense, recurrent kernel.Matrix) {
	inputs := d.W.Rows - u.model.arch.Hidden
	return Dense{W: d.W.Slice(0, inputs), B: d.B}, d.W.Slice(inputs, d.W.Rows)
}

// Forward runs the next chunk and returns its outputs, which the caller may
// overwrite. Backward reads x again, so leave it as it is until then.
func (u *Unrolled) Forward(x kernel.Matrix) kernel.Matrix {
	for i := range u.layers {
		l := &u.layers[i]
		l.input = x
		copy(l.cell.Data, l.nextCell.Data)
		copy(l.hidden.Data, l.nextHidden.Data)
		input, recurrent := u.split(u.model.params.Layers[i])
		input.Forward(l.gates, x)
		for t := range u.steps {
			kernel.MulAdd(u.span(l.gates, t, t+1), u.span(l.hidden, t, t+1), recurrent)
			for row := t * u.batch; row < (t+1)*u.batch; row++ {
				kernel.LSTMForward(l.gates.Row(row), l.cell.Row(row), l.cell.Row(row+u.batch), l.hidden.Row(row+u.batch))
			}
		}
		copy(l.nextCell.Data, u.span(l.cell, u.steps, u.steps+1).Data)
		copy(l.nextHidden.Data, u.span(l.hidden, u.steps, u.steps+1).Data)
		x = u.span(l.hidden, 1, u.steps+1)
	}
	u.model.params.Layers[len(u.layers)].Forward(u.outputs, x)
	u.forwarded = true
	return u.outputs
}

// Backward takes a loss's gradient for the outputs of the last Forward, and
// returns its gradient for the weights, which the next call overwrites.
func (u *Unrolled) Backward(dOutputs kernel.Matrix) Params {
	if !u.forwarded {
		panic("nn: each Backward needs a Forward of its own")
	}
	u.forwarded = false
	top, weights := len(u.layers), u.model.params.Layers
	u.grad.Layers[top].SetGradient(u.span(u.layers[top-1].hidden, 1, u.steps+1), dOutputs)
	delta, above := dOutputs, weights[top]
	for i := top - 1; i >= 0; i-- {
		l := &u.layers[i]
		kernel.Mul(u.dHidden, delta, u.transpose(above.W), nil)
		input, recurrent := u.split(weights[i])
		u.backwardInTime(l, u.transpose(recurrent))
		dInput, dRecurrent := u.split(u.grad.Layers[i])
		dInput.SetGradient(l.input, l.gates)
		kernel.TransposedMul(dRecurrent, u.span(l.hidden, 0, u.steps), l.gates)
		delta, above = l.gates, input
	}
	return u.grad
}

// backwardInTime replaces a layer's gates with their gradient, given dHidden from above.
func (u *Unrolled) backwardInTime(l *unrolledLayer, recurrentT kernel.Matrix) {
	clear(u.dCell.Data)
	for t := u.steps - 1; t >= 0; t-- {
		for i := range u.batch {
			row := t*u.batch + i
			kernel.LSTMBackward(l.gates.Row(row), l.cell.Row(row), l.cell.Row(row+u.batch), u.dCell.Row(i), u.dHidden.Row(row))
		}
		if t > 0 {
			kernel.MulAdd(u.span(u.dHidden, t-1, t), u.span(l.gates, t, t+1), recurrentT)
		}
	}
}

// transpose returns wᵀ, which the next call overwrites.
func (u *Unrolled) transpose(w kernel.Matrix) kernel.Matrix {
	t := kernel.Matrix{Rows: w.Cols, Cols: w.Rows, Data: u.transposed[:len(w.Data)]}
	kernel.Transpose(t, w)
	return t
}
