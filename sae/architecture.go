package sae

import (
	"errors"
	"fmt"
	"slices"

	"linkcast/internal/nn"
)

// Limits on an Architecture.
const (
	MaxLayers  = 16
	MaxWidth   = 1 << 20      // inputs, outputs, or units in a layer
	MaxWeights = nn.MaxParams // in the whole model
)

// Kind says what a target's outputs mean, and so which loss trains them.
type Kind string

// The kinds of target.
const (
	Linear   Kind = "linear"   // one output, the mean; squared loss
	Logistic Kind = "logistic" // one output, a chance; cross-entropy against a target from 0 to 1
	Quantile Kind = "quantile" // one output for each quantile; pinball loss
)

// Target is one quantity to predict.
type Target struct {
	Kind Kind `json:"kind"`
	// Quantiles rise strictly between 0 and 1. Only Quantile targets have them.
	Quantiles []float32 `json:"quantiles,omitempty"`
	// Sinh passes the outputs through 2·sinh, so that heavy tails are within
	// reach of small weights. They then stay within about ±90. Not for Logistic targets.
	Sinh bool `json:"sinh,omitempty"`
}

// Outputs returns the number of outputs that the target takes.
func (t Target) Outputs() int { return max(len(t.Quantiles), 1) }

func (t Target) validate() error {
	switch {
	case t.Kind != Linear && t.Kind != Logistic && t.Kind != Quantile:
		return fmt.Errorf("unknown kind %q", t.Kind)
	case (t.Kind == Quantile) != (len(t.Quantiles) > 0):
		return errors.New("quantile targets, and no others, need quantiles")
	case t.Kind == Logistic && t.Sinh:
		return errors.New("a logistic target cannot have the sinh link")
	}
	var previous float32
	for _, q := range t.Quantiles {
		if !(q > previous && q < 1) {
			return errors.New("quantiles must rise strictly between 0 and 1")
		}
		previous = q
	}
	return nil
}

// Architecture is the shape of a model.
type Architecture struct {
	Inputs  int      `json:"inputs"`
	Hidden  []int    `json:"hidden"`         // units in each sigmoid layer of the stack
	Targets []Target `json:"targets"`        // their outputs lie side by side, in this order
	Skip    bool     `json:"skip,omitempty"` // adds a linear path from the inputs to the outputs
}

// Outputs returns the width of a row of predictions.
func (a Architecture) Outputs() int {
	n := 0
	for _, t := range a.Targets {
		n += t.Outputs()
	}
	return n
}

// Validate reports the first thing that New would refuse.
func (a Architecture) Validate() error {
	if len(a.Hidden) < 1 || len(a.Hidden) > MaxLayers {
		return fmt.Errorf("a model needs 1 to %d hidden layers, not %d", MaxLayers, len(a.Hidden))
	}
	for _, width := range append([]int{a.Inputs, a.Outputs()}, a.Hidden...) {
		if width < 1 || width > MaxWidth {
			return fmt.Errorf("a model's inputs, outputs and layers must be 1 to %d wide, not %d", MaxWidth, width)
		}
	}
	for i, t := range a.Targets {
		if err := t.validate(); err != nil {
			return fmt.Errorf("target %d: %w", i, err)
		}
	}
	if n := nn.Count(a.Shapes()); n > MaxWeights {
		return fmt.Errorf("the model would have %d weights, and the limit is %d", n, MaxWeights)
	}
	return nil
}

// Shapes lists the dense layers: the stack, the head, then any skip path.
func (a Architecture) Shapes() []nn.Shape {
	var shapes []nn.Shape
	in := a.Inputs
	for _, units := range a.Hidden {
		shapes = append(shapes, nn.Shape{In: in, Out: units})
		in = units
	}
	shapes = append(shapes, nn.Shape{In: in, Out: a.Outputs()})
	if a.Skip {
		shapes = append(shapes, nn.Shape{In: a.Inputs, Out: a.Outputs()})
	}
	return shapes
}

func (a Architecture) clone() Architecture {
	a.Hidden, a.Targets = slices.Clone(a.Hidden), slices.Clone(a.Targets)
	for i, t := range a.Targets {
		a.Targets[i].Quantiles = slices.Clone(t.Quantiles)
	}
	return a
}
