package compare

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"linkcast/sim/approx"
	"linkcast/sim/packet"
	"linkcast/sim/report"
)

func TestKeptFlowsMatchWhenNoneIsLeftOut(t *testing.T) {
	// With one server in each of two clusters, every flow touches both.
	n := packet.DefaultNetwork()
	n.ToRs, n.Servers = 1, 1
	c, err := Run(t.Context(), Plan{
		Network: n, Load: 0.3, Duration: 300 * time.Millisecond, Seeds: 2, Views: 4,
		Sizes: []approx.Size{{}}, Training: approx.Training{Clusters: 2, Flows: 100, Steps: 1},
	})
	if err != nil {
		t.Fatal(err)
	}
	learned, fixed, kept := c.Methods[0], c.Methods[1], c.Methods[2]
	if kept.Errors != (Measures{}) || !kept.WithinTarget {
		t.Errorf("the same simulation has the errors %+v", kept.Errors)
	}
	if learned.Errors == (Measures{}) || math.Abs(fixed.Errors.RTTP50) < 0.05 || fixed.WithinTarget {
		t.Errorf("the stand-ins have the errors %+v and %+v", learned.Errors, fixed.Errors)
	}
	if rows := Tables([]*Comparison{c})[0].Rows; len(rows) != 4 || rows[1][1].Shown != "learned macro" {
		t.Errorf("the table is %v", rows)
	}
	var image bytes.Buffer
	if err := report.Plot(&image, "svg", CDFs([]*Comparison{c})...); err != nil || !strings.Contains(image.String(), "kept flows only") {
		t.Errorf("the plot lacks its legend: %v", err)
	}
}
