package alerting

import (
	"math"
	"testing"
	"time"

	"linkcast/features"
	"linkcast/forecast"
	"linkcast/telemetry"
)

func TestAnOutageDoesNotMakeARecordPoor(t *testing.T) {
	const step = 5 * time.Minute
	calm := features.Gap
	calm[features.Rate], calm[features.Capacity] = 1, 10
	for name, c := range map[string]struct {
		reading features.Reading
		chance  float64
		poor    bool
	}{"a day without data": {features.Gap, math.NaN(), false}, "a day of false claims": {calm, 0.9, true}} {
		var track Track
		now := telemetry.At(noon)
		observe := func(steps int, reading features.Reading, chance float64) {
			for range steps {
				now = now.Add(step)
				track.Observe(DefaultRule, now, step, &reading, &forecast.Forecast{Chance: chance})
			}
		}
		observe(1, calm, 0.9)
		observe(288, c.reading, c.chance)
		observe(1, calm, 0.9)
		if score := track.Score(now, 0); score.False < 10 || track.Poor(score) != c.poor {
			t.Errorf("after %s: %d false, poor is %v", name, score.False, track.Poor(score))
		}
	}
}
