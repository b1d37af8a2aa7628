package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

func portableMultiply(dst, a, b Matrix, transposed bool, start []float32, startStride int) {
	for i := range dst.Rows {
		if start == nil {
			clear(dst.Row(i))
		} else {
			copy(dst.Row(i), start[i*startStride:])
		}
	}
	const block = 64
	for i := 0; i < dst.Rows; i += block {
		form, left := blas.NoTrans, i*a.Cols
		if transposed {
			form, left = blas.Trans, i
		}
		for j := 0; j < dst.Cols; j += block {
			gonum.Implementation{}.Sgemm(form, blas.NoTrans, min(block, dst.Rows-i), min(block, dst.Cols-j), b.Rows,
				1, a.Data[left:], a.Cols, b.Data[j:], b.Cols, 1, dst.Data[i*dst.Cols+j:], dst.Cols)
		}
	}
}

func apply(x []float32, f func(float64) float64) {
	for i, v := range x {
		x[i] = float32(f(float64(v)))
	}
}

// Sigmoid replaces each x with 1 / (1 + exp(-x)).
func Sigmoid(x []float32) { apply(x, func(v float64) float64 { return 1 / (1 + math.Exp(-v)) }) }

// Tanh replaces each x with its hyperbolic tangent.
func Tanh(x []float32) { apply(x, math.Tanh) }

// Exp replaces each x with e to the power x.
func Exp(x []float32) { apply(x, math.Exp) }

// Log replaces each x with its natural logarithm.
func Log(x []float32) { apply(x, math.Log) }

// Asinh replaces each x with its inverse hyperbolic sine.
func Asinh(x []float32) { apply(x, math.Asinh) }

// SigmoidBackward multiplies grad by the slope of the sigmoid whose output is y.
func SigmoidBackward(grad, y []float32) {
	for i, v := range y {
		grad[i] *= v * (1 - v)
	}
}

// Combine sets x to a·x + b·y.
func Combine(x []float32, a float32, y []float32, b float32) {
	for i, v := range y {
		x[i] = a*x[i] + b*v
	}
}

// SumSquares returns the sum of x².
func SumSquares(x []float32) float32 { return gonum.Implementation{}.Sdot(len(x), x, 1, x, 1) }

// AdamStep holds the coefficients of one step of Adam.
type AdamStep struct {
	GradScale, Beta1, Beta2, Keep, Rate, Epsilon float32
}

// Adam updates the weights w and the running moments m and v from the gradient g.
func Adam(w, m, v, g []float32, s AdamStep) {
	for i := range w {
		grad := g[i] * s.GradScale
		m[i] = s.Beta1*m[i] + (1-s.Beta1)*grad
		v[i] = s.Beta2*v[i] + (1-s.Beta2)*grad*grad
		w[i] = s.Keep*w[i] - s.Rate*m[i]/(float32(math.Sqrt(float64(v[i])))+s.Epsilon)
	}
}
