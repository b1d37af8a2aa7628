package kernel

import "math"

// splitGates returns the four gates of n LSTM units, which lie end to end.
func splitGates(gates []float32, n int) (in, forget, update, out []float32) {
	require(len(gates) == 4*n)
	return gates[:n], gates[n : 2*n], gates[2*n : 3*n], gates[3*n:]
}

// LSTMForward takes a layer of LSTM units through one step. It replaces the raw
// input, forget, update and output gates with their activations, and sets cell
// and hidden. The cell state before the step may be the same slice as cell.
func LSTMForward(gates, before, cell, hidden []float32) {
	require(len(before) == len(cell) && len(hidden) == len(cell))
	in, forget, update, out := splitGates(gates, len(cell))
	if useVector {
		lstmForwardVector(in, forget, update, out, before, cell, hidden)
		return
	}
	Sigmoid(in)
	Sigmoid(forget)
	Tanh(update)
	Sigmoid(out)
	for i := range cell {
		cell[i] = flush(forget[i]*before[i] + in[i]*update[i])
		hidden[i] = flush(out[i] * float32(math.Tanh(float64(cell[i]))))
	}
}

// LSTMBackward reverses LSTMForward, given the gradients of its cell and hidden
// results. It replaces gates with the gradient of the raw gates, and dCell with
// that of the cell state before the step.
func LSTMBackward(gates, before, cell, dCell, dHidden []float32) {
	require(len(before) == len(cell) && len(dCell) == len(cell) && len(dHidden) == len(cell))
	in, forget, update, out := splitGates(gates, len(cell))
	if useVector {
		lstmBackwardVector(in, forget, update, out, before, cell, dCell, dHidden)
		return
	}
	for j := range cell {
		i, f, u, o := in[j], forget[j], update[j], out[j]
		squashed := float32(math.Tanh(float64(cell[j])))
		d := dCell[j] + dHidden[j]*o*(1-squashed*squashed)
		in[j] = flush(d * u * i * (1 - i))
		forget[j] = flush(d * before[j] * f * (1 - f))
		update[j] = flush(d * i * (1 - u*u))
		out[j] = flush(dHidden[j] * squashed * o * (1 - o))
		dCell[j] = flush(d * f)
	}
}
