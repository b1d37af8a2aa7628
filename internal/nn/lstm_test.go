package nn

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"linkcast/internal/kernel"
	"linkcast/internal/nn/nntest"
)

func newLSTM(t testing.TB, arch LSTMArchitecture) *LSTM {
	m, err := NewLSTM(arch, 1)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func randomMatrix(rows, cols int, seed uint64) kernel.Matrix {
	m, rng := kernel.NewMatrix(rows, cols), rand.New(rand.NewPCG(seed, 0))
	for i := range m.Data {
		m.Data[i] = 2*rng.Float32() - 1
	}
	return m
}

func TestLSTMGradient(t *testing.T) {
	const batch, steps = 3, 5
	for _, arch := range []LSTMArchitecture{{4, 17, 1, 3}, {7, 5, 2, 23}, {2, 3, 3, 1}} {
		m := newLSTM(t, arch)
		earlier, x := randomMatrix(batch*steps, arch.Inputs, 1), randomMatrix(batch*steps, arch.Inputs, 2)
		dOutputs := randomMatrix(batch*steps, arch.Outputs, 3)
		u := m.Unroll(batch, steps)
		u.Forward(earlier)
		u.Backward(dOutputs)
		u.Forward(x)
		grad := u.Backward(dOutputs)

		// The gradient is truncated: the state from the earlier chunk is a constant.
		stepper, states := m.NewStepper(), kernel.NewMatrix(batch, m.StateSize())
		for row := range earlier.Rows {
			stepper.Step(states.Row(row%batch), earlier.Row(row))
		}
		start := slices.Clone(states.Data)
		nntest.CheckGradient(t, m.params.Values, grad.Values, func() (loss float64) {
			copy(states.Data, start)
			for row := range x.Rows {
				for j, y := range stepper.Step(states.Row(row%batch), x.Row(row)) {
					loss += float64(y) * float64(dOutputs.Row(row)[j])
				}
			}
			return loss
		})
	}
}

func TestStepMatchesTrainingAcrossChunksAndResets(t *testing.T) {
	const batch, steps = 7, 4
	m := newLSTM(t, LSTMArchitecture{Inputs: 9, Hidden: 40, Layers: 2, Outputs: 5})
	u, stepper, states := m.Unroll(batch, steps), m.NewStepper(), kernel.NewMatrix(batch, m.StateSize())
	for chunk := range 3 {
		x := randomMatrix(batch*steps, 9, uint64(chunk))
		want := u.Forward(x)
		for row := range x.Rows {
			if got := stepper.Step(states.Row(row%batch), x.Row(row)); !slices.Equal(got, want.Row(row)) {
				t.Fatalf("chunk %d, row %d: got %v, want %v", chunk, row, got, want.Row(row))
			}
		}
		u.Reset(chunk)
		clear(states.Row(chunk))
	}
}

func TestLSTMLearnsADelayWithoutAllocating(t *testing.T) {
	const batch, steps, delay, chunks = 16, 12, 3, 400
	m := newLSTM(t, LSTMArchitecture{Inputs: 1, Hidden: 16, Layers: 1, Outputs: 1})
	u, optimiser := m.Unroll(batch, steps), NewAdamW(m.Params())
	series := randomMatrix((delay+chunks*steps)*batch, 1, 1)
	stepper, state := m.NewStepper(), make([]float32, m.StateSize())
	var meanSquare float64
	allocs := testing.AllocsPerRun(10, func() { // a single run would count a stray one of the runtime
		for chunk := range chunks {
			first := chunk * steps * batch
			out := u.Forward(series.Slice(first+delay*batch, first+(delay+steps)*batch))
			kernel.Combine(out.Data, 1, series.Slice(first, first+steps*batch).Data, -1)
			meanSquare = kernel.SumSquares(out.Data) / (batch * steps)
			if err := optimiser.Step(u.Backward(out), OneCycle(0.03, chunk, chunks)); err != nil {
				t.Fatal(err)
			}
		}
		stepper.Step(state, series.Row(0))
	})
	if meanSquare > 0.005 || allocs != 0 { // a model without memory scores 0.33
		t.Errorf("mean squared error %v, with %v allocations", meanSquare, allocs)
	}
}

func TestLSTMSavesAndLoads(t *testing.T) {
	want := newLSTM(t, LSTMArchitecture{Inputs: 3, Hidden: 5, Layers: 2, Outputs: 4})
	var file bytes.Buffer
	if err := want.Save(&file); err != nil {
		t.Fatal(err)
	}
	got, err := LoadLSTM(&file)
	if err != nil {
		t.Fatal(err)
	}
	if got.Architecture() != want.Architecture() || !slices.Equal(got.params.Values, want.params.Values) {
		t.Error("the LSTM changed")
	}
}

func TestLSTMLimits(t *testing.T) {
	for _, arch := range []LSTMArchitecture{{1, 1, 0, 1}, {1, 1, 9, 1}, {0, 1, 1, 1}, {1, -1, 1, 1}, {1, 1, 1, 4097}, {1, 4096, 2, 1}} {
		if _, err := NewLSTM(arch, 1); err == nil {
			t.Errorf("%+v was accepted", arch)
		}
	}
}

var benchmarkLSTMs = []LSTMArchitecture{{32, 16, 1, 32}, {32, 32, 1, 32}, {32, 128, 2, 32}}

func BenchmarkLSTMStep(b *testing.B) {
	for _, arch := range benchmarkLSTMs {
		b.Run(fmt.Sprintf("%dx%d", arch.Layers, arch.Hidden), func(b *testing.B) {
			m := newLSTM(b, arch)
			stepper, state, x := m.NewStepper(), make([]float32, m.StateSize()), randomMatrix(1, arch.Inputs, 1)
			for b.Loop() {
				stepper.Step(state, x.Data)
			}
		})
	}
}

func BenchmarkLSTMTrain(b *testing.B) {
	const batch, steps = 32, 32
	for _, arch := range benchmarkLSTMs {
		b.Run(fmt.Sprintf("%dx%d", arch.Layers, arch.Hidden), func(b *testing.B) {
			u, x := newLSTM(b, arch).Unroll(batch, steps), randomMatrix(batch*steps, arch.Inputs, 1)
			for b.Loop() {
				u.Backward(u.Forward(x))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*x.Rows), "ns/row")
		})
	}
}
