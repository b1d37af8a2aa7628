package nn

import (
	"fmt"
	"io"
	"math/rand/v2"

	"linkcast/internal/kernel"
)

const (
	maxLSTMLayers = 8
	maxLSTMWidth  = 4096
)

var lstmKind = Kind{'L', 'S', 'T', 'M'}

// LSTMArchitecture is the shape of an LSTM.
type LSTMArchitecture struct {
	Inputs  int `json:"inputs"`
	Hidden  int `json:"hidden"` // units in each layer; multiples of 16 waste no lanes
	Layers  int `json:"layers"`
	Outputs int `json:"outputs"`
}

// Validate reports the first thing that NewLSTM would refuse.
func (a LSTMArchitecture) Validate() error {
	if a.Layers < 1 || a.Layers > maxLSTMLayers {
		return fmt.Errorf("an LSTM needs 1 to %d layers, not %d", maxLSTMLayers, a.Layers)
	}
	for _, width := range []int{a.Inputs, a.Hidden, a.Outputs} {
		if width < 1 || width > maxLSTMWidth {
			return fmt.Errorf("an LSTM's inputs, layers and outputs must be 1 to %d wide, not %d", maxLSTMWidth, width)
		}
	}
	if n := Count(a.Shapes()); n > MaxParams {
		return fmt.Errorf("the LSTM would have %d weights, and the limit is %d", n, MaxParams)
	}
	return nil
}

// Shapes lists the dense layers. Each recurrent layer is one, from its input
// and its last hidden state to its four gates. The output layer comes last.
func (a LSTMArchitecture) Shapes() []Shape {
	var shapes []Shape
	in := a.Inputs
	for range a.Layers {
		shapes = append(shapes, Shape{in + a.Hidden, 4 * a.Hidden})
		in = a.Hidden
	}
	return append(shapes, Shape{a.Hidden, a.Outputs})
}

// LSTM is a stack of recurrent layers under a linear output layer. It holds
// only weights, so any number of Steppers may run it at once.
type LSTM struct {
	arch   LSTMArchitecture
	params Params
}

// NewLSTM returns an LSTM with random weights.
func NewLSTM(arch LSTMArchitecture, seed uint64) (*LSTM, error) {
	if err := arch.Validate(); err != nil {
		return nil, err
	}
	m := &LSTM{arch, NewParams(arch.Shapes())}
	rng := rand.New(rand.NewPCG(seed, 0))
	for _, layer := range m.params.Layers {
		layer.Randomise(rng)
	}
	for _, layer := range m.params.Layers[:arch.Layers] {
		for i := range arch.Hidden {
			layer.B[arch.Hidden+i]++ // open forget gates let early gradients reach back
		}
	}
	return m, nil
}

// Architecture returns the LSTM's shape.
func (m *LSTM) Architecture() LSTMArchitecture { return m.arch }

// Params returns the live weights, for an optimiser to update.
func (m *LSTM) Params() Params { return m.params }

// Save writes the LSTM, with a format version and a checksum.
func (m *LSTM) Save(w io.Writer) error { return Save(w, lstmKind, m.arch, m.params) }

// LoadLSTM reads one LSTM that Save wrote, and nothing beyond it.
func LoadLSTM(r io.Reader) (*LSTM, error) {
	var arch LSTMArchitecture
	params, err := Load(r, lstmKind, &arch)
	if err != nil {
		return nil, err
	}
	return &LSTM{arch, params}, nil
}

// StateSize returns the length of one sequence's state, which starts as zeros.
func (m *LSTM) StateSize() int { return 2 * m.arch.Layers * m.arch.Hidden }

// A Stepper runs an LSTM one row at a time. It is the scratch memory of one
// goroutine, and serves any number of sequences.
type Stepper struct {
	*LSTM
	joined, gates, outputs []float32
}

// NewStepper returns a stepper that sees later changes to m's weights.
func (m *LSTM) NewStepper() *Stepper {
	a := m.arch
	return &Stepper{m, make([]float32, max(a.Inputs, a.Hidden)+a.Hidden), make([]float32, 4*a.Hidden), make([]float32, a.Outputs)}
}

// Step advances a sequence's state by the input x, without allocating. The
// outputs that it returns are overwritten by the next call.
func (s *Stepper) Step(state, x []float32) []float32 {
	if len(state) != s.StateSize() || len(x) != s.arch.Inputs {
		panic("nn: the state or input does not fit the LSTM")
	}
	n, layers := s.arch.Hidden, s.params.Layers
	for l := range s.arch.Layers {
		cell, hidden := state[2*l*n:][:n], state[(2*l+1)*n:][:n]
		joined := append(append(s.joined[:0], x...), hidden...)
		kernel.MulRow(s.gates, joined, layers[l].W.Data, layers[l].B)
		kernel.LSTMForward(s.gates, cell, cell, hidden)
		x = hidden
	}
	last := &layers[s.arch.Layers]
	kernel.MulRow(s.outputs, x, last.W.Data, last.B)
	return s.outputs
}
