// Package nntest checks gradients against finite differences.
package nntest

import (
	"math"
	"testing"
)

// CheckGradient nudges each of the values in turn, and fails unless the loss
// moves as grad says. The loss must be smooth within 0.004 of the values.
func CheckGradient(t testing.TB, values, grad []float32, loss func() float64) {
	t.Helper()
	const nudge = 1.0 / 256 // any smaller and float32's rounding drowns the difference
	var largest float64
	for _, g := range grad {
		largest = max(largest, math.Abs(float64(g)))
	}
	if largest == 0 {
		t.Fatal("the gradient is all zeros")
	}
	for i, v := range values {
		values[i] = v + nudge
		above := loss()
		values[i] = v - nudge
		below := loss()
		values[i] = v
		want := (above - below) / (2 * nudge)
		if !(math.Abs(float64(grad[i])-want) <= 2e-3*math.Abs(want)+2e-4*largest) {
			t.Fatalf("parameter %d has gradient %v, and finite differences give %v", i, grad[i], want)
		}
	}
}
