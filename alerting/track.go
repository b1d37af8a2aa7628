package alerting

import (
	"slices"
	"time"

	"linkcast/telemetry"
)

// ScoreWindow is how far back a live scorecard goes.
const ScoreWindow = 30 * 24 * time.Hour

// clearAfter is how long a congested link must be seen under the threshold to be clear.
const clearAfter = 30 * time.Minute

// Track is all that the daemon remembers of one link's alerts.
type Track struct {
	Watch
	Congested bool          `json:"congested,omitempty"`
	UnderFor  time.Duration `json:"under_for,omitempty"`
}

// NoteCongestion takes in a step in which the link was measured: whether it was
// at or over the threshold, and whether an episode was under way.
func (t *Track) NoteCongestion(step time.Duration, over, episode bool) {
	t.Congested = t.Congested || episode
	if t.UnderFor += step; over || !t.Congested {
		t.UnderFor = 0
	} else if t.UnderFor >= clearAfter {
		t.Congested, t.UnderFor = false, 0
	}
}

// Silence ends whatever is open.
func (t *Track) Silence(now telemetry.Millis) {
	t.Close(now)
	t.Congested, t.UnderFor = false, 0
}

// Blank reports whether there is nothing to show or to score.
func (t *Track) Blank() bool { return len(t.Warnings) == 0 && len(t.Episodes.Found) == 0 }

// Score judges the last ScoreWindow, and forgets what no longer bears on it.
func (t *Track) Score(now telemetry.Millis, hold time.Duration) Score {
	from := now.Add(-ScoreWindow)
	old := func(s Span) bool { return s.End < from.Add(-Calm) }
	t.Warnings = slices.DeleteFunc(t.Warnings, old)
	t.Episodes.Found = slices.DeleteFunc(t.Episodes.Found, old)
	// An episode is only known once it has lasted for the hold time.
	return Judge(t.Episodes.Found, t.Warnings, from, now.Add(-hold))
}

// Poor reports whether so many claims were false that sending more would cost trust.
func (s Score) Poor() bool { return s.False >= 6 && s.False > 4*s.Caught }
