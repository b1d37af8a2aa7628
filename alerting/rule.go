package alerting

import (
	"math"
	"time"

	"linkcast/features"
	"linkcast/forecast"
	"linkcast/telemetry"
)

// Rule says what congestion is for a link, and when to warn of it.
type Rule struct {
	Threshold float64       // of the congestion statistic
	Hold      time.Duration // how long the threshold must be held to make an episode
	Chance    float64       // of an episode in the next hour, at which a warning opens
}

// DefaultRule applies where the operator sets no other.
var DefaultRule = Rule{Threshold: 0.8, Hold: 15 * time.Minute, Chance: 0.3}

// Link describes a link under this rule to the forecaster.
func (r Rule) Link(id telemetry.LinkID, chosen bool) forecast.Link {
	return forecast.Link{ID: id, Threshold: r.Threshold, Hold: r.Hold, Chosen: chosen}
}

// resolveAfter is how long the chance must stay low before a warning closes.
const resolveAfter = 30 * time.Minute

// Watch is one link's warnings and episodes. The daemon stores it as JSON.
type Watch struct {
	Episodes Episodes      `json:"episodes,omitzero"`
	Warnings []Span        `json:"warnings,omitempty"` // an open one ends at Forever
	LowFor   time.Duration `json:"low_for,omitempty"`  // how long the chance has been seen low
}

// Warning reports whether a warning is open.
func (w *Watch) Warning() bool {
	return len(w.Warnings) > 0 && w.Warnings[len(w.Warnings)-1].End == Forever
}

// Observe takes in the step that ends at t: the link's reading, and the
// forecast made from it. A forecast without a chance is missing data,
// which neither opens nor closes a warning. It reports whether an episode is
// under way.
func (w *Watch) Observe(rule Rule, t telemetry.Millis, step time.Duration, reading *features.Reading, f *forecast.Forecast) (congested bool) {
	congested = w.Episodes.Observe(t, step, rule.Hold, reading.Reaches(rule.Threshold))
	chance := f.Chance
	switch {
	case math.IsNaN(chance):
	case chance >= rule.Chance:
		w.LowFor = 0
		if !w.Warning() {
			w.Warnings = append(w.Warnings, Span{t, Forever})
		}
	case w.Warning():
		if w.LowFor += step; w.LowFor >= resolveAfter {
			w.Close(t)
		}
	}
	return congested
}

// Close ends the open warning, if there is one.
func (w *Watch) Close(t telemetry.Millis) {
	if w.Warning() {
		w.Warnings[len(w.Warnings)-1].End, w.LowFor = t, 0
	}
}
