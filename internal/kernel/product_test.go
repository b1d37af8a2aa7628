package kernel

import (
	"fmt"
	"slices"
	"testing"
)

// shapes reach every tile height, panel width, mask and block boundary.
func shapes(yield func(m, k, n int)) {
	for n := range 146 {
		yield(1, 3, n)
		yield(15, 1+n%5, n)
		yield(11, 2, n)
	}
	for m := range 20 {
		for _, n := range []int{1, 12, 17, 40, 63, 64} {
			yield(m, m%4, n)
		}
	}
	yield(200, 520, 70)
	yield(1, 257, 512)
}

func TestProducts(t *testing.T) {
	shapes(func(m, k, n int) {
		agree(t, fmt.Sprintf("%d×%d×%d", m, k, n), 2e-7*float64(k+4), func(r *arena) []float32 {
			a, aT, b, bias, sums := r.matrix(m, k), r.matrix(k, m), r.matrix(k, n), r.slice(n), r.slice(n)
			var c [5]Matrix
			for i := range c {
				c[i] = r.matrix(m, n)
			}
			Mul(c[0], a, b, nil)
			Mul(c[1], a, b, bias)
			MulAdd(c[2], a, b)
			TransposedMul(c[3], aT, b)
			TransposedMulAdd(c[4], aT, b)
			ColumnSums(sums, b)
			return slices.Concat(c[0].Data, c[1].Data, c[2].Data, c[3].Data, c[4].Data, sums, a.Data, aT.Data, b.Data, bias)
		})
	})
}

func TestProductByHand(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		a, b, c := Matrix{2, 2, []float32{1, 2, 3, 4}}, Matrix{2, 1, []float32{10, 100}}, NewMatrix(2, 1)
		Mul(c, a, b, []float32{5})
		TransposedMulAdd(c, a, b)
		if want := []float32{215 + 310, 435 + 420}; !slices.Equal(c.Data, want) {
			t.Errorf("got %v, want %v", c.Data, want)
		}
	})
}

func TestRowDoesNotDependOnItsBatch(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		r := newArena()
		a, b, bias := r.matrix(207, 300), r.matrix(300, 141), r.slice(141)
		together, alone := NewMatrix(207, 141), NewMatrix(207, 141)
		Mul(together, a, b, bias)
		for i := range a.Rows {
			MulRow(alone.Row(i), a.Row(i), b.Data, bias)
		}
		if !sameBits(together.Data, alone.Data) {
			t.Error("rows differ")
		}
	})
}

func TestTransposeAndGather(t *testing.T) {
	shapes(func(m, _, n int) {
		agree(t, fmt.Sprintf("%d×%d", m, n), 0, func(r *arena) []float32 {
			src, transposed, picked := r.matrix(m, n), r.matrix(n, m), r.matrix(m, n)
			rows := r.rng.Perm(m)
			Transpose(transposed, src)
			Gather(picked, src, rows)
			for i, row := range rows {
				for j, want := range src.Row(row) {
					if transposed.Row(j)[row] != want || picked.Row(i)[j] != want {
						t.Fatalf("%d×%d: element %d, %d is misplaced", m, n, row, j)
					}
				}
			}
			return transposed.Data
		})
	})
}

func BenchmarkMul(b *testing.B) {
	for _, s := range [][3]int{{64, 63, 128}, {64, 128, 64}, {64, 64, 12}, {1, 256, 512}, {64, 4000, 256}, {1000, 1000, 1000}} {
		r := newArena()
		x, w, y := r.matrix(s[0], s[1]), NewMatrix(s[1], s[2]), NewMatrix(s[0], s[2])
		copy(w.Data, r.slice(len(w.Data)))
		for _, p := range paths {
			p.run(func() {
				b.Run(fmt.Sprintf("%dx%dx%d/%s", s[0], s[1], s[2], p.name), func(b *testing.B) {
					for b.Loop() {
						Mul(y, x, w, nil)
					}
					b.ReportMetric(2*float64(s[0]*s[1]*s[2])*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
				})
			})
		}
	}
}
