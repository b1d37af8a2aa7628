package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type path struct {
	name           string
	vector, avx512 bool
}

// paths lists what this machine can run, starting with the portable path.
var paths = func() []path {
	all := []path{{name: "portable"}}
	if useVector {
		all = append(all, path{"avx2", true, false})
	}
	if useAVX512 {
		all = append(all, path{"avx512", true, true})
	}
	return all
}()

func (p path) run(f func()) {
	defer func(vector, avx512 bool) { useVector, useAVX512 = vector, avx512 }(useVector, useAVX512)
	useVector, useAVX512 = p.vector, p.avx512
	f()
}

func eachPath(t *testing.T, test func(*testing.T)) {
	for _, p := range paths {
		p.run(func() { t.Run(p.name, test) })
	}
}

// arena hands out random slices at odd alignments, between sentinels.
type arena struct {
	rng    *rand.Rand
	fences [][]float32
}

const sentinel = -12345

func newArena() *arena { return &arena{rng: rand.New(rand.NewPCG(1, 2))} }

func (a *arena) slice(n int) []float32 {
	before := 16 + a.rng.IntN(16)
	all := slices.Repeat([]float32{sentinel}, before+n+16)
	a.fences = append(a.fences, all[:before], all[before+n:])
	x := all[before : before+n]
	for i := range x {
		x[i] = 2*a.rng.Float32() - 1
	}
	return x
}

func (a *arena) matrix(rows, cols int) Matrix { return Matrix{rows, cols, a.slice(rows * cols)} }

func sameBits(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) })
}

// agree runs f on every path. The assembly must be near the portable path, the
// same at both widths, and write nothing outside its slices.
func agree(t *testing.T, name string, tolerance float64, f func(*arena) []float32) {
	t.Helper()
	var results [][]float32
	for _, p := range paths {
		a := newArena()
		var got []float32
		p.run(func() { got = f(a) })
		results = append(results, got)
		for i, want := range results[0] {
			if !(math.Abs(float64(got[i]-want)) <= tolerance) {
				t.Fatalf("%s on %s: element %d is %v, want %v", name, p.name, i, got[i], want)
			}
		}
		if slices.ContainsFunc(slices.Concat(a.fences...), func(v float32) bool { return v != sentinel }) {
			t.Fatalf("%s on %s wrote out of bounds", name, p.name)
		}
	}
	if len(results) == 3 && !sameBits(results[1], results[2]) {
		t.Fatalf("%s differs between AVX2 and AVX-512", name)
	}
}

func TestMismatchedShapesPanic(t *testing.T) {
	two, three := make([]float32, 2), make([]float32, 3)
	square, wide := NewMatrix(2, 2), NewMatrix(2, 3)
	cases := map[string]func(){
		"depth":     func() { Mul(square, wide, square, nil) },
		"columns":   func() { MulAdd(square, square, wide) },
		"rows":      func() { TransposedMul(square, wide, square) },
		"bias":      func() { Mul(square, square, square, three) },
		"data":      func() { Mul(square, Matrix{2, 2, three}, square, nil) },
		"sums":      func() { ColumnSums(two, wide) },
		"transpose": func() { Transpose(wide, wide) },
		"gather":    func() { Gather(square, square, []int{0, 2}) },
		"combine":   func() { Combine(three, 1, two, 1) },
		"backward":  func() { SigmoidBackward(three, two) },
		"adam":      func() { Adam(three, three, two, three, AdamStep{}) },
		"gates":     func() { LSTMForward(three, two, two, two) },
	}
	eachPath(t, func(t *testing.T) {
		for name, f := range cases {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("%s: no panic", name)
					}
				}()
				f()
			}()
		}
	})
}

func TestNothingAllocates(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		a := newArena()
		x, y, z := a.matrix(130, 130), a.matrix(130, 130), a.matrix(130, 130)
		allocs := testing.AllocsPerRun(10, func() { // a single run would count a stray one of the runtime
			var onStack [80]float32
			Asinh(onStack[:])
			Mul(z, x, y, nil)
			TransposedMul(z, x, y)
			ColumnSums(z.Row(0), x)
			SumSquares(x.Data)
		})
		if allocs != 0 {
			t.Errorf("%v allocations", allocs)
		}
	})
}
