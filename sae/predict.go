package sae

import (
	"slices"

	"linkcast/internal/kernel"
	"linkcast/internal/nn"
)

// blockRows is how many rows pass through the layers together: few enough for
// their activations to stay in the fastest cache.
const blockRows = 64

// Workspace is the scratch memory of one goroutine. It serves any model with
// the architecture of the one that made it, and any number of rows.
type Workspace struct {
	codes []Matrix // the output of each layer of the stack
	exp   Matrix   // see exponentials
}

// NewWorkspace returns scratch memory for Predict.
func (m *Model) NewWorkspace() *Workspace { return m.newWorkspace(blockRows) }

func (m *Model) newWorkspace(rows int) *Workspace {
	return &Workspace{codes: layerOutputs(m.stack(), rows), exp: NewMatrix(rows, m.arch.Outputs())}
}

func layerOutputs(layers []nn.Dense, rows int) []Matrix {
	outputs := make([]Matrix, len(layers))
	for i, layer := range layers {
		outputs[i] = NewMatrix(rows, layer.W.Cols)
	}
	return outputs
}

// encode passes x through sigmoid layers, keeping each one's output in codes,
// and returns the last.
func encode(layers []nn.Dense, codes []Matrix, x Matrix) Matrix {
	for i, layer := range layers {
		code := codes[i].Slice(0, x.Rows)
		layer.Forward(code, x)
		kernel.Sigmoid(code.Data)
		x = code
	}
	return x
}

// forward sets raw to the outputs before their links.
func (m *Model) forward(w *Workspace, raw, x Matrix) {
	m.head().Forward(raw, encode(m.stack(), w.codes, x))
	if m.arch.Skip {
		kernel.MulAdd(raw, x, m.skip())
	}
}

// Predict sets each row of dst to the outputs for the same row of x: values,
// chances, and quantiles in rising order. A row's result is the same bit for
// bit in any batch, and is NaN if one of its inputs is. Predict allocates
// nothing, and panics on mismatched shapes.
func (m *Model) Predict(w *Workspace, dst, x Matrix) {
	if dst.Rows != x.Rows {
		panic("sae: Predict needs one row of output for each row of input")
	}
	for lo := 0; lo < x.Rows; lo += blockRows {
		hi := min(lo+blockRows, x.Rows)
		out := dst.Slice(lo, hi)
		m.forward(w, out, x.Slice(lo, hi))
		exp := w.exponentials(out)
		at := 0
		for range out.Rows {
			for t := range m.arch.Targets {
				target, first := &m.arch.Targets[t], at
				for range target.Outputs() {
					out.Data[at], _ = target.link(out.Data[at], exp[at])
					at++
				}
				if outputs := out.Data[first:at]; !slices.IsSorted(outputs) {
					slices.Sort(outputs)
				}
			}
		}
	}
}

// exponentials returns exp(raw), from which both links follow cheaply.
func (w *Workspace) exponentials(raw Matrix) []float32 {
	exp := w.exp.Data[:len(raw.Data)]
	copy(exp, raw.Data)
	kernel.Exp(exp)
	return exp
}

// The sinh link is flat beyond ±sinhLimit.
const (
	sinhLimit = 4.5
	sinhMax   = 90.00602 // 2·sinh(sinhLimit)
)

// link turns a raw output, and its exponential, into a prediction. The slope
// is what the loss's gradient must be multiplied by on the way back: for a
// logistic target it cancels against cross-entropy's.
func (t *Target) link(raw, exp float32) (value, slope float32) {
	switch {
	case t.Sinh && raw > sinhLimit:
		return sinhMax, 0
	case t.Sinh && raw < -sinhLimit:
		return -sinhMax, 0
	case t.Sinh:
		return exp - 1/exp, exp + 1/exp
	case t.Kind == Logistic:
		return 1 / (1 + 1/exp), 1
	}
	return raw, 1
}
