package kernel

// Mul sets dst to a·b, plus bias in every row unless bias is nil.
func Mul(dst, a, b Matrix, bias []float32) {
	require(bias == nil || len(bias) == dst.Cols)
	multiply(dst, a, b, false, bias, 0)
}

// MulAdd adds a·b to dst.
func MulAdd(dst, a, b Matrix) { multiply(dst, a, b, false, dst.Data, dst.Cols) }

// TransposedMul sets dst to aᵀ·b.
func TransposedMul(dst, a, b Matrix) { multiply(dst, a, b, true, nil, 0) }

// TransposedMulAdd adds aᵀ·b to dst.
func TransposedMulAdd(dst, a, b Matrix) { multiply(dst, a, b, true, dst.Data, dst.Cols) }

// ColumnSums sets dst to the sum of a's rows.
func ColumnSums(dst []float32, a Matrix) {
	clear(dst)
	for i := range a.Rows {
		Combine(dst, 1, a.Row(i), 1)
	}
}

func multiply(dst, a, b Matrix, transposed bool, start []float32, startStride int) {
	portableMultiply(dst, a, b, transposed, start, startStride)
}
