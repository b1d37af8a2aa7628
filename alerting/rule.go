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
var DefaultRule = Rule{Threshold: 0.8, Hold: 15 * time.Minute, Chance: 0.23}

// Link describes a link under this rule to the forecaster.
func (r Rule) Link(id telemetry.LinkID, chosen bool) forecast.Link {
	return forecast.Link{ID: id, Threshold: r.Threshold, Hold: r.Hold, Chosen: chosen}
}

// A warning is a claim about the next MaxLead, and stands that long. It is then
// renewed if the chance would open one, and closed if not.
const (
	// Once an episode has borne it out, that is decided when the calm after the
	// episode is over, and this share of the rule's chance is enough.
	afterEpisodeShare = 0.6

	// It closes early only if the chance stays under this share for resolveAfter.
	goneShare    = 0.2
	resolveAfter = 30 * time.Minute
	// For this long after it closes, only an episode opens another.
	rest = 30 * time.Minute
)

// Watch is one link's warnings and episodes. The daemon stores it as JSON.
type Watch struct {
	Episodes Episodes         `json:"episodes,omitzero"`
	Warnings []Span           `json:"warnings,omitempty"` // an open one ends at Forever
	LowFor   time.Duration    `json:"low_for,omitempty"`  // how long the chance has been seen low
	Review   telemetry.Millis `json:"review,omitempty"`   // when the open warning runs out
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
	over := reading.Reaches(rule.Threshold)
	congested = w.Episodes.Observe(t, step, rule.Hold, over)
	switch {
	case math.IsNaN(f.Chance):
	case w.Warning():
		w.review(t, step, over, f.Chance/rule.Chance)
	// A spike opens nothing: it either passes, or becomes an episode within the hold time.
	case congested || f.Chance >= rule.Chance && !over && !w.resting(t):
		w.Warnings, w.Review = append(w.Warnings, Span{t, Forever}), t.Add(MaxLead)
	}
	return congested
}

func (w *Watch) resting(t telemetry.Millis) bool {
	return len(w.Warnings) > 0 && t.Sub(w.Warnings[len(w.Warnings)-1].End) <= rest
}

// review decides whether the open warning stays, given the chance as a share of the rule's.
func (w *Watch) review(t telemetry.Millis, step time.Duration, over bool, share float64) {
	needed := 1.0
	if !w.Episodes.Quiet(t) {
		w.Review, needed = w.Episodes.Found[len(w.Episodes.Found)-1].End.Add(Calm+time.Second), afterEpisodeShare
	}
	if w.LowFor += step; share >= goneShare || over {
		w.LowFor = 0
	}
	runsOut := t.Add(step) >= w.Review
	switch {
	case w.LowFor >= resolveAfter, runsOut && share < needed && !over:
		w.Close(t)
	case runsOut:
		w.Review = max(w.Review, t).Add(MaxLead)
	}
}

// Close ends the open warning, if there is one.
func (w *Watch) Close(t telemetry.Millis) {
	if w.Warning() {
		w.Warnings[len(w.Warnings)-1].End, w.LowFor, w.Review = t, 0, 0
	}
}
