package sae_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"linkcast/sae"
)

func Example() {
	// The first target is the sum of two inputs, give or take 0.5; the second is whether that sum is positive.
	rng := rand.New(rand.NewPCG(1, 2))
	data := sae.Examples{X: sae.Dense{Matrix: sae.NewMatrix(5000, 2)}, Y: sae.NewMatrix(5000, 2)}
	for i := range data.X.(sae.Dense).Rows {
		x, y := data.X.(sae.Dense).Row(i), data.Y.Row(i)
		x[0], x[1] = 2*rng.Float32()-1, 2*rng.Float32()-1
		y[0] = x[0] + x[1] + rng.Float32() - 0.5
		if x[0]+x[1] > 0 {
			y[1] = 1
		}
	}

	model, err := sae.New(sae.Architecture{
		Inputs: 2, Hidden: []int{16, 8}, Skip: true,
		Targets: []sae.Target{{Kind: sae.Quantile, Quantiles: []float32{0.1, 0.5, 0.9}, Sinh: true}, {Kind: sae.Logistic}},
	}, 1)
	if err != nil {
		log.Fatal(err)
	}
	if err := model.Pretrain(context.Background(), data.X, sae.DefaultPretraining()); err != nil {
		log.Fatal(err)
	}
	settings := sae.DefaultFineTuning()
	settings.Steps = 2000
	if err := model.FineTune(context.Background(), data, settings); err != nil {
		log.Fatal(err)
	}

	out := sae.NewMatrix(1, 4)
	model.Predict(model.NewWorkspace(), out, sae.Matrix{Rows: 1, Cols: 2, Data: []float32{0.3, 0.4}})
	fmt.Printf("%.1f\n", out.Data)
	// Output: [0.3 0.7 1.1 1.0]
}
