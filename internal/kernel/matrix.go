// Package kernel is the float32 vector maths under the neural networks.
//
// Each function runs on the widest instruction set that the processor has. The
// caller supplies the destination, nothing allocates, and mismatched shapes
// panic. An element's result never depends on its position, nor a row's on
// the rows around it.
package kernel

// Matrix is a dense row-major matrix.
type Matrix struct {
	Rows, Cols int
	Data       []float32 // Rows × Cols values
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{rows, cols, make([]float32, rows*cols)}
}

// Row returns row i, sharing m's memory.
func (m Matrix) Row(i int) []float32 {
	return m.Data[i*m.Cols : (i+1)*m.Cols : (i+1)*m.Cols]
}

// Slice returns the rows from lo up to hi, sharing m's memory.
func (m Matrix) Slice(lo, hi int) Matrix {
	return Matrix{hi - lo, m.Cols, m.Data[lo*m.Cols : hi*m.Cols]}
}

// Valid reports whether m holds exactly Rows × Cols values.
func (m Matrix) Valid() bool {
	return m.Rows >= 0 && m.Cols >= 0 && len(m.Data) == m.Rows*m.Cols
}

func require(ok bool) {
	if !ok {
		panic("kernel: mismatched shapes")
	}
}

// Transpose sets dst to srcᵀ. To multiply by a transposed right-hand side,
// transpose it once and reuse it.
func Transpose(dst, src Matrix) {
	require(dst.Valid() && src.Valid() && dst.Rows == src.Cols && dst.Cols == src.Rows)
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Cols+i] = v
		}
	}
}

// Gather sets row i of dst to row rows[i] of src.
func Gather(dst, src Matrix, rows []int) {
	require(dst.Valid() && src.Valid() && dst.Rows == len(rows) && dst.Cols == src.Cols)
	for i, row := range rows {
		copy(dst.Row(i), src.Row(row))
	}
}
