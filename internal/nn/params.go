// Package nn holds the layers, the optimiser and the file format that the
// project's neural networks share.
package nn

import (
	"math"
	"math/rand/v2"

	"linkcast/internal/kernel"
)

// Shape is the number of inputs and outputs of a dense layer.
type Shape struct{ In, Out int }

// Dense is the affine map x·W + B, or the gradient of one.
type Dense struct {
	W kernel.Matrix // inputs × outputs
	B []float32
}

// Forward sets each row of dst to the map of the same row of x.
func (d Dense) Forward(dst, x kernel.Matrix) { kernel.Mul(dst, x, d.W, d.B) }

// SetGradient sets d to the gradient of a layer that was fed x, given the
// gradient delta of its outputs.
func (d Dense) SetGradient(x, delta kernel.Matrix) {
	kernel.TransposedMul(d.W, x, delta)
	kernel.ColumnSums(d.B, delta)
}

// Randomise draws the weights and biases uniformly from ±1/√inputs.
func (d Dense) Randomise(rng *rand.Rand) {
	bound := float32(1 / math.Sqrt(float64(max(d.W.Rows, 1))))
	for _, values := range [][]float32{d.W.Data, d.B} {
		for i := range values {
			values[i] = bound * (2*rng.Float32() - 1)
		}
	}
}

// CopyFrom overwrites d with a layer of the same shape.
func (d Dense) CopyFrom(src Dense) {
	copy(d.W.Data, src.W.Data)
	copy(d.B, src.B)
}

// Params is a network's layers, laid end to end in one slice so that they can
// be summed, measured and saved as a whole. Gradients have the same type.
type Params struct {
	Values []float32
	Layers []Dense // views of Values
}

// Count returns the number of weights and biases in layers of these shapes.
func Count(shapes []Shape) int64 {
	var n int64
	for _, s := range shapes {
		n += int64(s.In+1) * int64(s.Out)
	}
	return n
}

// NewParams returns layers of zeros.
func NewParams(shapes []Shape) Params {
	p := Params{Values: make([]float32, Count(shapes))}
	rest := p.Values
	for _, s := range shapes {
		n := s.In * s.Out
		w := kernel.Matrix{Rows: s.In, Cols: s.Out, Data: rest[:n]}
		p.Layers = append(p.Layers, Dense{W: w, B: rest[n : n+s.Out]})
		rest = rest[n+s.Out:]
	}
	return p
}

// Zeros returns layers of zeros with the shapes of p's.
func (p Params) Zeros() Params {
	shapes := make([]Shape, len(p.Layers))
	for i, l := range p.Layers {
		shapes[i] = Shape{l.W.Rows, l.W.Cols}
	}
	return NewParams(shapes)
}

// Clone returns a copy that shares no memory with p.
func (p Params) Clone() Params {
	c := p.Zeros()
	copy(c.Values, p.Values)
	return c
}
