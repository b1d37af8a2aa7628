package alerting

import (
	"cmp"
	"math"
	"slices"
	"time"

	"linkcast/features"
	"linkcast/forecast"
	"linkcast/telemetry"
)

// ScoreWindow is how far back a live scorecard goes.
const ScoreWindow = 30 * 24 * time.Hour

// clearAfter is how long a congested link must be seen under the threshold to be clear.
const clearAfter = 30 * time.Minute

// Track is all that the daemon remembers of one link's alerts.
type Track struct {
	Watch
	Since     telemetry.Millis `json:"since,omitempty"` // when the link was first watched
	Congested bool             `json:"congested,omitempty"`
	UnderFor  time.Duration    `json:"under_for,omitempty"`
	Measured  telemetry.Millis `json:"measured,omitempty"` // when the link last had a rate
	Blind     []Span           `json:"blind,omitempty"`    // long gaps in the data through which a warning stood
}

// Observe takes in the step that ends at now. A gap leaves a congested link congested.
func (t *Track) Observe(rule Rule, now telemetry.Millis, step time.Duration, reading *features.Reading, f *forecast.Forecast) {
	stood := t.Warning()
	episode := t.Watch.Observe(rule, now, step, reading, f)
	if math.IsNaN(reading[features.Rate]) {
		return
	}
	if stood && t.Measured > 0 && now.Sub(t.Measured) > MaxLead {
		t.Blind = append(t.Blind, Span{t.Measured, now})
	}
	t.Measured = now
	// A port that is down often has no speed. Its alerts must end all the same.
	unrated := math.IsNaN(reading.Utilisation())
	if !unrated {
		t.Since = cmp.Or(t.Since, now)
	}
	t.Congested = t.Congested || episode
	open := t.Congested || unrated && t.Warning()
	if t.UnderFor += step; !open || reading.Reaches(rule.Threshold) {
		t.UnderFor = 0
	} else if t.UnderFor >= clearAfter {
		if t.Congested, t.UnderFor = false, 0; unrated {
			t.Close(now)
		}
	}
}

// Silence ends whatever is open.
func (t *Track) Silence(now telemetry.Millis) {
	t.Close(now)
	t.Congested, t.UnderFor = false, 0
}

// Rewind forgets what lies after now, for a clock that had run ahead.
func (t *Track) Rewind(now telemetry.Millis) {
	upToNow := func(spans []Span) []Span {
		spans = slices.DeleteFunc(spans, func(s Span) bool { return s.Start > now })
		if n := len(spans); n > 0 && spans[n-1].End != Forever {
			spans[n-1].End = min(spans[n-1].End, now)
		}
		return spans
	}
	t.Warnings, t.Episodes = upToNow(t.Warnings), Episodes{Found: upToNow(t.Episodes.Found)}
	t.Blind, t.Measured = upToNow(t.Blind), min(t.Measured, now)
	t.Since, t.Review = min(t.Since, now), min(t.Review, now.Add(MaxLead))
	t.Congested = t.Congested && len(t.Episodes.Found) > 0
}

// Clone returns a copy that shares no memory with t.
func (t *Track) Clone() Track {
	clone := *t
	clone.Warnings, clone.Episodes.Found = slices.Clone(t.Warnings), slices.Clone(t.Episodes.Found)
	clone.Blind = slices.Clone(t.Blind)
	return clone
}

// Blank reports whether there is nothing to show or to score.
func (t *Track) Blank() bool { return len(t.Warnings) == 0 && len(t.Episodes.Found) == 0 }

// Score judges the last ScoreWindow, and forgets what no longer bears on it.
func (t *Track) Score(now telemetry.Millis, hold time.Duration) Score {
	from := max(now.Add(-ScoreWindow), t.Since)
	old := func(s Span) bool { return s.End < from.Add(-Calm) }
	t.Warnings = slices.DeleteFunc(t.Warnings, old)
	t.Episodes.Found = slices.DeleteFunc(t.Episodes.Found, old)
	t.Blind = slices.DeleteFunc(t.Blind, old)
	// An episode is only known once it has lasted for the hold time.
	return Judge(t.Episodes.Found, t.Warnings, from, now.Add(-hold))
}

// Poor reports whether so many claims of the track's score were false that
// sending more would cost trust. Those that stood through an outage do not
// count: nobody knows whether they came true.
func (t *Track) Poor(score Score) bool {
	for _, gap := range t.Blind {
		score.False -= int(gap.End.Sub(gap.Start) / MaxLead)
	}
	return score.False >= 6 && score.False > 4*score.Caught
}
