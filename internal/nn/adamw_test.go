package nn

import (
	"math"
	"testing"
)

// The oracle is AdamW as usually written, in float64.
func TestAdamWFollowsItsDefinition(t *testing.T) {
	const rate, decay, limit = 0.05, 0.3, 1.2
	params := NewParams([]Shape{{3, 1}})
	copy(params.Values, []float32{1, -2, 0.5, 3})
	want := []float64{1, -2, 0.5, 3}
	optimiser, grad := NewAdamW(params), params.Zeros()
	optimiser.Decay, optimiser.ClipNorm = decay, limit
	var m, v [4]float64
	for step := 1.0; step <= 50; step++ {
		copy(grad.Values, randomMatrix(1, 4, uint64(step)).Data)
		if err := optimiser.Step(grad, Steady(rate)); err != nil {
			t.Fatal(err)
		}
		var norm float64
		for _, g := range grad.Values {
			norm = math.Hypot(norm, float64(g))
		}
		for i, g := range grad.Values {
			g := float64(g) * min(1, limit/norm)
			m[i], v[i] = 0.9*m[i]+0.1*g, 0.999*v[i]+0.001*g*g
			if i < 3 { // not the bias
				want[i] *= 1 - rate*decay
			}
			want[i] -= rate * m[i] / (1 - math.Pow(0.9, step)) / (math.Sqrt(v[i]/(1-math.Pow(0.999, step))) + 1e-8)
			if math.Abs(float64(params.Values[i])-want[i]) > 2e-5 {
				t.Fatalf("step %v: got %v, want %v", step, params.Values, want)
			}
		}
	}
}

func TestOneCycle(t *testing.T) {
	for step, want := range map[int]Pace{0: {0.04, 0.95}, 50: {0.52, 0.9}, 100: {1, 0.85}, 550: {0.5, 0.9}, 999: {0, 0.95}} {
		if got := OneCycle(1, step, 1000); math.Abs(got.Rate-want.Rate)+math.Abs(got.Momentum-want.Momentum) > 1e-4 {
			t.Errorf("step %d: got %v, want %v", step, got, want)
		}
	}
}
