package alerting

import (
	"fmt"
	"time"

	"linkcast/telemetry"
)

// Situation is what an alert can say of a link.
type Situation struct {
	Link        telemetry.LinkID
	Description string
	Threshold   float64
	Score       Score
	Watched     time.Duration // how long the link has been

	Rate, Capacity float64 // bit/s
	Congestion     float64
	Discards       float64 // packets a second

	Chance float64
	Soon   time.Duration
	Peak   float64 // the congestion statistic that it may reach
}

// Expected is the sentence of a CongestionExpected alert.
func (s *Situation) Expected() string {
	when := "at any moment"
	if soon := s.Soon.Round(5 * time.Minute); soon >= time.Hour {
		when = "in an hour or so"
	} else if soon > 0 {
		when = "in about " + inWords(soon)
	}
	// The peak is a 90% point, and comes from another output than the chance: they must not contradict each other.
	peak := s.Peak
	if s.Chance >= 0.1 {
		peak = max(peak, s.Threshold)
	}
	chance := telemetry.FormatShare(min(s.Chance, 0.99)) // a forecast is never certain
	return fmt.Sprintf("%s may congest %s (%s chance of passing %s within the hour), reaching up to %s, from %s now%s; %s.",
		s.name(), when, chance, telemetry.FormatShare(s.Threshold), telemetry.FormatShare(peak), s.level(), s.discarding(), s.record())
}

// Congested is the sentence of a CongestedNow alert.
func (s *Situation) Congested() string {
	state := "is congested"
	if s.Congestion < s.Threshold {
		state = "is recovering from congestion"
	}
	return fmt.Sprintf("%s %s (threshold %s), now at %s%s; %s.",
		s.name(), state, telemetry.FormatShare(s.Threshold), s.level(), s.discarding(), s.record())
}

func (s *Situation) name() string {
	if s.Description == "" {
		return s.Link.String()
	}
	return fmt.Sprintf("%s (%s)", s.Link, s.Description)
}

func (s *Situation) level() string {
	return fmt.Sprintf("%s of %s", telemetry.FormatShare(s.Rate/s.Capacity), telemetry.FormatBitRate(s.Capacity))
}

func (s *Situation) discarding() string {
	if !(s.Discards >= 1) {
		return ""
	}
	return fmt.Sprintf(" and discarding %.0f packets a second", s.Discards)
}

func (s *Situation) record() string {
	episodes := s.Score.Caught + s.Score.Missed
	if episodes+s.Score.False == 0 {
		return "this link has no track record yet"
	}
	return fmt.Sprintf("in the last %s warnings on this link caught %d of %d episodes, with %d false",
		inWords(min(s.Watched, ScoreWindow)), s.Score.Caught, episodes, s.Score.False)
}

// Unseen is the sentence of a DeviceUnseen alert. lastSeen may be zero.
func Unseen(device string, now, lastSeen time.Time, cause string) string {
	since := "since linkcast started"
	if !lastSeen.IsZero() {
		since = "for " + inWords(now.Sub(lastSeen))
	}
	if cause != "" {
		since += " (" + cause + ")"
	}
	return fmt.Sprintf("%s has given no counters %s, so its links have no forecasts.", device, since)
}

// Stale is the sentence of a ForecastsStale alert.
func Stale(age time.Duration, cause string) string {
	return fmt.Sprintf("linkcast has made no forecast for %s (%s), so congestion may come unannounced.", inWords(age), cause)
}

func inWords(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f seconds", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}
