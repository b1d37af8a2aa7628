package forecast

import (
	"context"
	"errors"
	"slices"

	"linkcast/internal/kernel"
	"linkcast/sae"
)

// network is an ensemble of stacked autoencoders of one shape.
type network struct {
	Members []*sae.Model
	Fixed   []fixedInput
}

// fixedInput never varied in training, so its weights mean nothing. It keeps its
// value until the next training, even if a sensor has appeared since.
type fixedInput struct {
	Input int     `json:"input"`
	Value float32 `json:"value"`
}

func findFixed(x sae.Matrix) []fixedInput {
	fixed := make([]fixedInput, x.Cols)
	for i, value := range x.Row(0) {
		fixed[i] = fixedInput{i, value}
	}
	for i := range x.Rows {
		row := x.Row(i)
		fixed = slices.DeleteFunc(fixed, func(f fixedInput) bool { return row[f.Input] != f.Value })
	}
	return fixed
}

// recipe says how to train a network.
type recipe struct {
	architecture sae.Architecture
	members      int
	pretraining  sae.Pretraining
	tuning       sae.FineTuning
}

// train pretrains each member's stack on the unlabelled rows, then fits the whole to the examples.
func (r recipe) train(ctx context.Context, unlabelled sae.Matrix, examples sae.Examples, seed uint64) (network, error) {
	n := network{Members: make([]*sae.Model, r.members), Fixed: findFixed(examples.X)}
	for i := range n.Members {
		seed := seed<<8 + uint64(i)
		r.pretraining.Seed, r.tuning.Seed = seed, seed
		member, err := sae.New(r.architecture, seed)
		if err != nil {
			return network{}, err
		}
		if err := member.Pretrain(ctx, unlabelled, r.pretraining); err != nil {
			return network{}, err
		}
		if err := member.FineTune(ctx, examples, r.tuning); err != nil {
			return network{}, err
		}
		n.Members[i] = member
	}
	return n, nil
}

// polish goes on training gently, on examples that include those held out at first.
func (r recipe) polish(ctx context.Context, n *network, examples sae.Examples, seed uint64) error {
	r.tuning.Steps, r.tuning.Rate = r.tuning.Steps/4, r.tuning.Rate/4
	n.Fixed = findFixed(examples.X)
	for i, member := range n.Members {
		r.tuning.Seed = ^(seed<<8 + uint64(i))
		if err := member.FineTune(ctx, examples, r.tuning); err != nil {
			return err
		}
	}
	return nil
}

// check reports whether a network that was read from a file can be run.
func (n *network) check(inputs, outputs int) error {
	if len(n.Members) == 0 {
		return errors.New("a network is missing")
	}
	hidden := n.Members[0].Architecture().Hidden
	for _, member := range n.Members {
		if shape := member.Architecture(); shape.Inputs != inputs || shape.Outputs() != outputs || !slices.Equal(shape.Hidden, hidden) {
			return errors.New("a network has the wrong shape")
		}
	}
	if slices.ContainsFunc(n.Fixed, func(f fixedInput) bool { return f.Input < 0 || f.Input >= inputs }) {
		return errors.New("a network names an input that it lacks")
	}
	return nil
}

// predict calls use with the outputs for each row of x.
func (n *network) predict(x sae.Matrix, use func(row int, outputs []float32)) {
	const batch = 256
	r := newRunner(batch, x.Cols, n.Members[0].Architecture().Outputs())
	r.use(n)
	for first := 0; first < x.Rows; first += batch {
		rows := min(batch, x.Rows-first)
		copy(r.inputs.Data, x.Slice(first, first+rows).Data)
		r.run(rows)
		for i := range rows {
			use(first+i, r.outputs.Row(i))
		}
	}
}

// runner runs a network on batches of rows.
type runner struct {
	inputs, outputs, member sae.Matrix
	network                 *network
	workspace               *sae.Workspace
}

func newRunner(rows, inputs, outputs int) runner {
	return runner{inputs: sae.NewMatrix(rows, inputs), outputs: sae.NewMatrix(rows, outputs), member: sae.NewMatrix(rows, outputs)}
}

func (r *runner) use(n *network) { r.network, r.workspace = n, n.Members[0].NewWorkspace() }

// run sets the first rows of outputs to the mean of the members' predictions.
func (r *runner) run(rows int) {
	inputs, outputs, member := r.inputs.Slice(0, rows), r.outputs.Slice(0, rows), r.member.Slice(0, rows)
	for i := range rows {
		row := inputs.Row(i)
		for _, fixed := range r.network.Fixed {
			row[fixed.Input] = fixed.Value
		}
	}
	r.network.Members[0].Predict(r.workspace, outputs, inputs)
	for i, other := range r.network.Members[1:] {
		other.Predict(r.workspace, member, inputs)
		share := 1 / float32(i+2)
		kernel.Combine(outputs.Data, 1-share, member.Data, share)
	}
}
