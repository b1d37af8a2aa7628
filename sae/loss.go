package sae

import (
	"fmt"
	"math"
	"slices"
)

// Examples are labelled rows.
type Examples struct {
	X             Inputs
	Y             Matrix    // one column for each target; NaN where it is unknown
	Weights       []float32 // one for each row; nil weighs all as 1
	TargetWeights []float32 // one for each target; nil weighs all as 1
}

func weightAt(weights []float32, i int) float32 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

func (m *Model) checkExamples(e Examples) error {
	if err := m.checkInputs(e.X); err != nil {
		return err
	}
	rows, _ := e.X.Shape()
	targets := len(m.arch.Targets)
	badWeight := func(w float32) bool { return !(w >= 0 && w <= math.MaxFloat32) }
	switch {
	case !e.Y.Valid() || e.Y.Rows != rows || e.Y.Cols != targets:
		return fmt.Errorf("targets must be %d rows of %d, not %d values as %d rows of %d", rows, targets, len(e.Y.Data), e.Y.Rows, e.Y.Cols)
	case e.Weights != nil && len(e.Weights) != rows || slices.ContainsFunc(e.Weights, badWeight):
		return fmt.Errorf("each of the %d rows needs one finite weight of 0 or more", rows)
	case e.TargetWeights != nil && len(e.TargetWeights) != targets || slices.ContainsFunc(e.TargetWeights, badWeight):
		return fmt.Errorf("each of the %d targets needs one finite weight of 0 or more", targets)
	}
	for t, target := range m.arch.Targets {
		for row := 0; target.Kind == Logistic && row < e.Y.Rows; row++ {
			if y := e.Y.Row(row)[t]; y < 0 || y > 1 {
				return fmt.Errorf("row %d: logistic target %d must be from 0 to 1, not %v", row, t, y)
			}
		}
	}
	return nil
}

// Loss returns what FineTune lowers: the weighted loss, averaged over rows and
// targets. An unknown target counts as no loss.
func (m *Model) Loss(e Examples) (float64, error) {
	if err := m.checkExamples(e); err != nil {
		return 0, err
	}
	w, block := m.NewWorkspace(), NewMatrix(blockRows, m.arch.Outputs())
	var total float64
	EachBlock(e.X, 0, func(lo int, x Matrix) {
		hi := lo + x.Rows
		raw := block.Slice(0, hi-lo)
		m.forward(w, raw, x)
		exp := w.exponentials(raw)
		at := 0
		for row := lo; row < hi; row++ {
			for t, y := range e.Y.Row(row) {
				target := &m.arch.Targets[t]
				if y == y {
					weight := weightAt(e.Weights, row) * weightAt(e.TargetWeights, t)
					total += float64(weight) * target.loss(raw.Data[at:], exp[at:], y)
				}
				at += target.Outputs()
			}
		}
	})
	return total / float64(len(e.Y.Data)), nil
}

// loss scores the outputs at the start of raw against the truth y.
func (t *Target) loss(raw, exp []float32, y float32) float64 {
	switch t.Kind {
	case Logistic:
		z := float64(raw[0])
		return max(z, 0) - z*float64(y) + math.Log1p(math.Exp(-math.Abs(z)))
	case Linear:
		value, _ := t.link(raw[0], exp[0])
		return float64(value-y) * float64(value-y)
	}
	var sum float64
	for i, q := range t.Quantiles {
		value, _ := t.link(raw[i], exp[i])
		sum += float64(max(q*(y-value), (q-1)*(y-value)))
	}
	return sum / float64(len(t.Quantiles))
}

// lossGradient replaces a shard's raw outputs with the gradient of the batch's loss.
func (t *tuner) lossGradient(w *tunerScratch, raw Matrix) {
	exp := w.exponentials(raw)
	targets := t.model.arch.Targets
	first := 0
	for i := range targets {
		target := &targets[i]
		scale := weightAt(t.data.TargetWeights, i) / float32(t.settings.Batch*len(targets)*target.Outputs())
		quantiles := target.Quantiles
		if target.Kind == Linear {
			scale *= 2
		}
		for row, weight := range w.weights.Data {
			y, at := w.y.Data[row*len(targets)+i], row*raw.Cols+first
			out, exp := raw.Data[at:at+target.Outputs()], exp[at:]
			switch {
			case y != y:
				clear(out)
			case len(quantiles) == 0:
				value, slope := target.link(out[0], exp[0])
				out[0] = weight * scale * slope * (value - y)
			default:
				for j, q := range quantiles {
					value, slope := target.link(out[j], exp[j])
					above := float32(int32(math.Float32bits(y-value) >> 31)) // a branch would be mispredicted
					out[j] = weight * scale * slope * (above - q)
				}
			}
		}
		first += target.Outputs()
	}
}
