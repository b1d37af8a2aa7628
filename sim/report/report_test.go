package report

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"linkcast/sim/packet"
)

func TestSummaryOfALoneFlow(t *testing.T) {
	n := packet.DefaultNetwork()
	n.ReceiveWindow = 128
	flows := []packet.Flow{{Start: 1e6, Dst: 8, Bytes: 1e7}, {Src: 8, Dst: 9, Bytes: 1}}
	result, err := packet.Run(t.Context(), n, flows, packet.Options{Focus: &packet.Focus{}})
	if err != nil {
		t.Fatal(err)
	}
	s := Summarise(&n, flows, result)
	for i, want := range []float64{153.856, 8.748752, 1.040, 80 / 8.748752e-3} {
		if d := s.Distributions[i]; math.Abs(d.P50/want-1) > 0.002 {
			t.Errorf("the median %s is %v %s, want %v", d.Measure, d.P50, d.Unit, want)
		}
	}
	if s.LeftOut != 1 || s.End != 9748752 || math.Abs(s.Goodput*8.748752e-3/80e6-1) > 1e-9 {
		t.Errorf("%d flows were left out, the end is %v and the goodput %v", s.LeftOut, s.End, s.Goodput)
	}
}

func TestMissingRTTsAreAGap(t *testing.T) {
	n, flows := packet.DefaultNetwork(), []packet.Flow{{Dst: 8, Bytes: 1000}}
	s := Summarise(&n, flows, &packet.Result{Completions: []time.Duration{time.Millisecond}})
	if text, err := json.Marshal(s); err != nil || bytes.Contains(text, []byte("rtt")) {
		t.Errorf("got %s, %v", text, err)
	}
	var cdfs, image bytes.Buffer
	if err := s.Sample.WriteCDFs(&cdfs); err != nil || !strings.Contains(cdfs.String(), "\n0.5,,") {
		t.Errorf("the CDFs begin %.80q: %v", cdfs.String(), err)
	}
	if err := Plot(&image, "svg", Row{Curves: []Curve{{Sample: &s.Sample}}}); err != nil || !strings.Contains(image.String(), "completion, ms") {
		t.Errorf("the plot lacks its axis: %v", err)
	}
}
