package history

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"linkcast/telemetry"
)

func madeUpMonth(b *testing.B) string {
	random := rand.New(rand.NewPCG(1, 1))
	series := make([]telemetry.RateSeries, 200)
	for i := range series {
		series[i].Label = fmt.Sprint("link", i)
		for row := range 8640 {
			series[i].Times = append(series[i].Times, telemetry.Millis(1706695200000+300_000*row))
			series[i].Rates = append(series[i].Rates, math.Round(1e9*random.ExpFloat64()))
		}
	}
	var text strings.Builder
	if err := WriteWide(&text, series); err != nil {
		b.Fatal(err)
	}
	return writeFile(b, "wide.csv", text.String())
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkRead reads the file or URL in $HISTORY, or else a month of 200 links.
func BenchmarkRead(b *testing.B) {
	source := os.Getenv("HISTORY")
	if source == "" {
		source = madeUpMonth(b)
	}
	before := cpuSeconds()
	for b.Loop() {
		h, err := Read(b.Context(), []string{source}, Options{Replay: true})
		if err == nil {
			_, err = h.End()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((cpuSeconds()-before)/float64(b.N), "cpu-s/op")
}
