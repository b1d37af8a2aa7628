package forecast

import (
	"context"
	"errors"
	"slices"

	"linkcast/sae"
)

// network is a stacked autoencoder with its heads.
type network struct {
	stack *sae.Model
	fixed []fixedInput
}

// fixedInput never varied in training, so its weights mean nothing. It keeps its
// value until the next training, even if a sensor has appeared since.
type fixedInput struct {
	Input int     `json:"input"`
	Value float32 `json:"value"`
}

func findFixed(x sae.Inputs) (fixed []fixedInput) {
	sae.EachBlock(x, 0, func(first int, block sae.Matrix) {
		for i := 0; first == 0 && i < block.Cols; i++ {
			fixed = append(fixed, fixedInput{i, block.Data[i]})
		}
		for i := range block.Rows {
			row := block.Row(i)
			fixed = slices.DeleteFunc(fixed, func(f fixedInput) bool { return row[f.Input] != f.Value })
		}
	})
	return fixed
}

// recipe says how to train a network.
type recipe struct {
	architecture sae.Architecture
	pretraining  sae.Pretraining
	tuning       sae.FineTuning
}

// train pretrains the stack on every row, labelled or not, then fits the whole to the labels.
func (r recipe) train(ctx context.Context, examples sae.Examples) (network, error) {
	stack, err := sae.New(r.architecture, r.tuning.Seed)
	if err != nil {
		return network{}, err
	}
	if err := stack.Pretrain(ctx, examples.X, r.pretraining); err != nil {
		return network{}, err
	}
	return network{stack, findFixed(examples.X)}, stack.FineTune(ctx, examples, r.tuning)
}

// polish goes on training gently, as when examples that were held out have come free.
func (r recipe) polish(ctx context.Context, n *network, examples sae.Examples) error {
	r.tuning.Steps, r.tuning.Rate, r.tuning.Seed = r.tuning.Steps/4, r.tuning.Rate/4, ^r.tuning.Seed
	n.fixed = findFixed(examples.X)
	return n.stack.FineTune(ctx, examples, r.tuning)
}

// check reports whether a network that was read from a file can be run.
func (n *network) check(inputs, outputs int) error {
	if n.stack == nil {
		return errors.New("a network is missing")
	}
	if shape := n.stack.Architecture(); shape.Inputs != inputs || shape.Outputs() != outputs {
		return errors.New("a network has the wrong shape")
	}
	if slices.ContainsFunc(n.fixed, func(f fixedInput) bool { return f.Input < 0 || f.Input >= inputs }) {
		return errors.New("a network names an input that it lacks")
	}
	return nil
}

// predict calls use with the outputs for each row of x from first on.
func (n *network) predict(x sae.Inputs, first int, use func(row int, outputs []float32)) {
	var r runner
	sae.EachBlock(x, first, func(first int, block sae.Matrix) {
		if r.network == nil {
			r = n.runner(block.Rows) // no later block is larger
		}
		r.inputs = block
		r.run(block.Rows)
		for i := range block.Rows {
			use(first+i, r.outputs.Row(i))
		}
	})
}

// runner runs a network on batches of rows.
type runner struct {
	inputs, outputs sae.Matrix
	network         *network
	workspace       *sae.Workspace
}

// runner returns a runner for batches of up to so many rows.
func (n *network) runner(rows int) runner {
	shape := n.stack.Architecture()
	return runner{sae.NewMatrix(rows, shape.Inputs), sae.NewMatrix(rows, shape.Outputs()), n, n.stack.NewWorkspace()}
}

// run sets the first rows of outputs from those of inputs.
func (r *runner) run(rows int) {
	for i := range rows {
		row := r.inputs.Row(i)
		for _, fixed := range r.network.fixed {
			row[fixed.Input] = fixed.Value
		}
	}
	r.network.stack.Predict(r.workspace, r.outputs.Slice(0, rows), r.inputs.Slice(0, rows))
}
