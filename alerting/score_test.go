package alerting

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"linkcast/telemetry"
)

func minutes(pairs ...int) []Span {
	var spans []Span
	for i := 0; i < len(pairs); i += 2 {
		spans = append(spans, Span{telemetry.Millis(pairs[i] * 60_000), telemetry.Millis(pairs[i+1] * 60_000)})
	}
	return spans
}

func TestEpisodes(t *testing.T) {
	for steps, want := range map[string][]Span{
		".##.##.":             nil,
		".###.":               minutes(5, 15),
		".###...........###":  minutes(5, 85),
		".###............###": minutes(5, 15, 80, 90),
	} {
		var episodes Episodes
		for i, mark := range steps {
			episodes.Observe(telemetry.Millis(i*300_000), 5*time.Minute, 15*time.Minute, mark == '#')
		}
		if diff := cmp.Diff(want, episodes.Found); diff != "" {
			t.Errorf("%s: %s", steps, diff)
		}
	}
}

func TestJudge(t *testing.T) {
	lead := func(m time.Duration) []time.Duration { return []time.Duration{m * time.Minute} }
	for name, c := range map[string]struct {
		episodes, warnings []Span
		now                telemetry.Millis
		want               Score
	}{
		"caught":              {minutes(300, 320), minutes(285, 330), Forever, Score{Caught: 1, Warnings: 1, Leads: lead(15)}},
		"too late":            {minutes(300, 320), minutes(290, 330), Forever, Score{Missed: 1, Warnings: 1}},
		"too early":           {minutes(300, 320), minutes(100, 175), Forever, Score{Missed: 1, False: 1, Warnings: 1}},
		"claims recur":        {minutes(300, 320), minutes(0, 300), Forever, Score{Caught: 1, False: 2, Warnings: 1, Leads: lead(120)}},
		"calm is not scored":  {minutes(10, 320), minutes(330, 380), Forever, Score{Warnings: 1}},
		"outlasting the calm": {minutes(10, 320), minutes(330, 385), Forever, Score{False: 1, Warnings: 1}},
		"not yet settled":     {nil, minutes(100, 130), 220 * 60_000, Score{Warnings: 1}},
		"settled":             {nil, minutes(100, 130), 225 * 60_000, Score{False: 1, Warnings: 1}},
	} {
		if diff := cmp.Diff(c.want, Judge(c.episodes, c.warnings, 0, c.now)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
