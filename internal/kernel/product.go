package kernel

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// In every product, dst must share no memory with a or b.

// Mul sets dst to a·b, plus bias in every row unless bias is nil.
func Mul(dst, a, b Matrix, bias []float32) {
	require(bias == nil || len(bias) == dst.Cols)
	multiply(dst, a, b, false, bias, 0)
}

// MulRow is Mul for a single row x, with less overhead. Matrix b has len(x)
// rows of len(dst) values.
func MulRow(dst, x, b, bias []float32) {
	n := len(dst)
	require(len(b) == len(x)*n && len(bias) == n)
	if useVector && len(b) > 0 {
		multiplyVector(&dst[0], &x[0], &b[0], &bias[0], 1, n, len(x), 4*n, 0, 4, 0)
		return
	}
	Mul(Matrix{1, n, dst}, Matrix{1, len(x), x}, Matrix{len(x), n, b}, bias)
}

// MulAdd adds a·b to dst.
func MulAdd(dst, a, b Matrix) { multiply(dst, a, b, false, dst.Data, dst.Cols) }

// TransposedMul sets dst to aᵀ·b.
func TransposedMul(dst, a, b Matrix) { multiply(dst, a, b, true, nil, 0) }

// TransposedMulAdd adds aᵀ·b to dst.
func TransposedMulAdd(dst, a, b Matrix) { multiply(dst, a, b, true, dst.Data, dst.Cols) }

// ColumnSums sets dst to the sum of a's rows.
func ColumnSums(dst []float32, a Matrix) {
	require(a.Valid() && len(dst) == a.Cols)
	if useVector && len(a.Data) > 0 {
		one := float32(1) // with strides of 0, a row of ones
		multiplyVector(&dst[0], &one, &a.Data[0], nil, 1, a.Cols, a.Rows, 4*a.Cols, 0, 0, 0)
		return
	}
	clear(dst)
	for i := range a.Rows {
		Combine(dst, 1, a.Row(i), 1)
	}
}

// multiply sets row i of dst to that of the product plus start[i*startRow:].
func multiply(dst, a, b Matrix, transposed bool, start []float32, startRow int) {
	rows, depth, aRow, aStep := a.Rows, a.Cols, a.Cols, 1
	if transposed {
		rows, depth, aRow, aStep = a.Cols, a.Rows, 1, a.Cols
	}
	require(dst.Valid() && a.Valid() && b.Valid() && dst.Rows == rows && b.Rows == depth && dst.Cols == b.Cols)
	if !useVector || depth == 0 || len(dst.Data) == 0 {
		multiplyPortable(dst, a, b, transposed, start, startRow)
		return
	}
	// Blocks keep the operands in cache, and each call short: assembly cannot be preempted.
	const blockRows, blockDepth = 192, 256
	n := dst.Cols
	for i := 0; i < rows; i += blockRows {
		out := &dst.Data[i*n]
		var from *float32
		if start != nil {
			from = &start[i*startRow]
		}
		fromRow := startRow
		for k := 0; k < depth; k += blockDepth {
			multiplyVector(out, &a.Data[i*aRow+k*aStep], &b.Data[k*n], from,
				min(blockRows, rows-i), n, min(blockDepth, depth-k), 4*n, 4*aRow, 4*aStep, 4*fromRow)
			from, fromRow = out, n
		}
	}
}

func multiplyPortable(dst, a, b Matrix, transposed bool, start []float32, startRow int) {
	for i := range dst.Rows {
		if start == nil {
			clear(dst.Row(i))
		} else {
			copy(dst.Row(i), start[i*startRow:])
		}
	}
	if b.Rows == 0 {
		return
	}
	// Given a larger block, gonum would start goroutines and allocate.
	const block = 64
	for i := 0; i < dst.Rows; i += block {
		form, first := blas.NoTrans, i*a.Cols
		if transposed {
			form, first = blas.Trans, i
		}
		for j := 0; j < dst.Cols; j += block {
			gonum.Implementation{}.Sgemm(form, blas.NoTrans, min(block, dst.Rows-i), min(block, dst.Cols-j), b.Rows,
				1, a.Data[first:], a.Cols, b.Data[j:], b.Cols, 1, dst.Data[i*dst.Cols+j:], dst.Cols)
		}
	}
}
