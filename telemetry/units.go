package telemetry

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// TimeLayouts are the ways a time may be typed in a flag or the config. Only RFC 3339 names its zone.
var TimeLayouts = []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly}

// FormatBitRate writes a rate for people, to three figures: "7.21 Gbit/s".
func FormatBitRate(bitsPerSecond float64) string {
	if bitsPerSecond < 1 {
		return "0 bit/s"
	}
	unit := math.Pow(10, math.Floor(math.Log10(bitsPerSecond))-2)
	value, prefix := humanize.ComputeSI(math.Round(bitsPerSecond/unit) * unit)
	return strconv.FormatFloat(value, 'g', 3, 64) + " " + prefix + "bit/s"
}

// FormatShare writes a fraction as a whole percentage: "83%".
func FormatShare(share float64) string {
	return strconv.FormatFloat(100*share, 'f', 0, 64) + "%"
}

// FormatDuration writes a duration without its trailing zero units: "1h", "1h30m".
func FormatDuration(d time.Duration) string {
	text := d.String()
	for _, zeros := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zeros) {
			text = text[:len(text)-2]
		}
	}
	return text
}
