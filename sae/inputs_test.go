package sae

import (
	"math"
	"testing"
)

func TestCompactKeepsRowsToAThousandth(t *testing.T) {
	want, compact := uniform(150, 70, 1), NewCompact(10, 70)
	for i := range want.Rows {
		row := want.Row(i)
		for j := range row {
			row[j] = 80*row[j] - 40
		}
		compact.Append(row)
	}
	seen := 0
	EachBlock(compact.Head(140), 5, func(first int, block Matrix) {
		seen += block.Rows
		for i, got := range block.Data {
			if value := want.Data[first*want.Cols+i]; math.Abs(float64(got-min(max(value, -32), 32))) > 1e-3 {
				t.Fatalf("%v came back as %v", value, got)
			}
		}
	})
	if seen != 135 {
		t.Errorf("saw %d rows, want 135", seen)
	}
}
