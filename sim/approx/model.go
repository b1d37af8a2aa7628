// Package approx makes large packet simulations cheap. It keeps one cluster in
// full, leaves out the flows that never touch it, and replaces the queues of
// every other cluster with models learned from a short full run.
//
// A model follows each stream on its own and predicts a packet's fate from the
// stream's past. The load of the flows left out is in what it learned, and
// nothing in it depends on the number of clusters.
package approx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"linkcast/internal/kernel"
	"linkcast/internal/nn"
	"linkcast/sim/packet"
)

// direction is the way that a stream passes through a cluster.
type direction int

const (
	entering direction = iota
	leaving
)

func directionOf(isLeaving bool) direction {
	if isLeaving {
		return leaving
	}
	return entering
}

func (d direction) firstStage() packet.Stage {
	return [...]packet.Stage{entering: packet.CoreDown, leaving: packet.HostUp}[d]
}

// Size is the dial between accuracy and speed. With no layers, the macro model works alone.
type Size struct {
	Layers int `json:"layers"`
	Hidden int `json:"hidden"` // units in each layer
}

// Description says what a model was trained for.
type Description struct {
	// Version covers the meaning of the inputs, contexts and bins.
	Version int            `json:"version"`
	Network packet.Network `json:"network"`
	Load    float64        `json:"load"`
	Size    Size           `json:"size"`
	// MeanWait is what other traffic adds to a packet that enters a cluster, and to one that leaves.
	MeanWait [2]time.Duration `json:"mean_wait_ns"`
}

const modelVersion = 1

var modelKind = nn.Kind{'C', 'L', 'O', 'S'}

func (s Size) lstm() nn.LSTMArchitecture {
	return nn.LSTMArchitecture{Inputs: numInputs, Hidden: s.Hidden, Layers: s.Layers, Outputs: numOutputs}
}

// Validate implements nn.Architecture.
func (d *Description) Validate() error {
	if d.Version != modelVersion {
		return fmt.Errorf("unknown version %d", d.Version)
	}
	if !(d.Load > 0) || min(d.MeanWait[entering], d.MeanWait[leaving]) < 0 {
		return errors.New("its load or mean wait is impossible")
	}
	return cmp.Or(d.Network.Validate(), d.Size.Validate())
}

// Shapes implements nn.Architecture: for each direction, the macro table and the bins' values.
func (d *Description) Shapes() []nn.Shape {
	return slices.Repeat([]nn.Shape{{In: numContexts, Out: numOutputs}, {In: valueRows, Out: binValues}}, 2)
}

// Model stands in for clusters.
type Model struct {
	Description
	macro nn.Params
	micro [2]*nn.LSTM // by direction; they correct the macro model's log-odds
}

func (m *Model) table(d direction) kernel.Matrix  { return m.macro.Layers[2*d].W }
func (m *Model) values(d direction) kernel.Matrix { return m.macro.Layers[2*d+1].W }

// Save writes the model, with a format version and checksums.
func (m *Model) Save(w io.Writer) error {
	err := nn.Save(w, modelKind, &m.Description, m.macro)
	for _, lstm := range m.micro {
		if err == nil && lstm != nil {
			err = lstm.Save(w)
		}
	}
	return err
}

// Load reads what Save wrote.
func Load(r io.Reader) (*Model, error) {
	m := &Model{}
	var err error
	m.macro, err = nn.Load(r, modelKind, &m.Description)
	if m.Version > modelVersion {
		return nil, fmt.Errorf("the model has version %d and this release reads up to %d: upgrade linkcast", m.Version, modelVersion)
	}
	if err != nil {
		return nil, err
	}
	for d := range m.micro {
		// No packet waits for longer than three full buffers take.
		longest := 3 * float32(m.Network.Buffer+2)
		if slices.ContainsFunc(m.values(direction(d)).Data, func(v float32) bool { return v < -longest || v > longest }) {
			return nil, fmt.Errorf("%w: it holds an impossible wait", nn.ErrCorrupt)
		}
		if m.Size.Layers == 0 {
			continue
		}
		if m.micro[d], err = nn.LoadLSTM(r); err != nil {
			return nil, err
		}
		if m.micro[d].Architecture() != m.Size.lstm() {
			return nil, fmt.Errorf("%w: its parts do not fit together", nn.ErrCorrupt)
		}
	}
	return m, nil
}
