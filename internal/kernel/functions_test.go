package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

var functions = []struct {
	name  string
	apply func([]float32)
	exact func(float64) float64
}{{"Sigmoid", Sigmoid, sigmoid}, {"Tanh", Tanh, math.Tanh}, {"Exp", Exp, exp}, {"Asinh", Asinh, math.Asinh}}

func TestFunctionsAcrossAllOfFloat32(t *testing.T) {
	inf := float32(math.Inf(1))
	inputs := []float32{0, 1, -1, 0.25, 4096, 88.7, 88.8, -86, inf, -inf, math.MaxFloat32, math.SmallestNonzeroFloat32}
	for bits := uint64(0); bits < 1<<32; bits += 16411 {
		inputs = append(inputs, math.Float32frombits(uint32(bits)))
	}
	eachPath(t, func(t *testing.T) {
		for _, f := range functions {
			got := slices.Clone(inputs)
			f.apply(got)
			for i, x := range inputs {
				want := float32(f.exact(float64(x)))
				near := math.Abs(float64(got[i])/float64(want)-1) <= 1e-6
				if !near && got[i] != want && (got[i] == got[i] || want == want) {
					t.Fatalf("%s(%v) = %v, want %v", f.name, x, got[i], want)
				}
			}
		}
	})
}

func TestFunctionsDoNotDependOnPosition(t *testing.T) {
	for _, f := range functions {
		for n := range 40 {
			agree(t, fmt.Sprintf("%s of %d", f.name, n), 1e-5, func(r *arena) []float32 {
				together := r.slice(n)
				for i := range together {
					together[i] += 1.5
				}
				alone := slices.Clone(together)
				f.apply(together)
				for i := range alone {
					f.apply(alone[i : i+1])
				}
				if !sameBits(together, alone) {
					t.Fatalf("%s of %d values: got %v together and %v alone", f.name, n, together, alone)
				}
				return together
			})
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	inputs, x := newArena().slice(4096), make([]float32, 4096)
	for i := range inputs {
		inputs[i] += 1.5
	}
	for _, f := range functions {
		for _, p := range paths {
			p.run(func() {
				b.Run(f.name+"/"+p.name, func(b *testing.B) {
					for b.Loop() {
						copy(x, inputs)
						f.apply(x)
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(len(x)), "ns/value")
				})
			})
		}
	}
}
