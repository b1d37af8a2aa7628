package daemon

import (
	"cmp"
	"context"
	"math"
	"slices"

	"linkcast/alerting"
	"linkcast/features"
	"linkcast/forecast"
	"linkcast/internal/status"
	"linkcast/telemetry"
)

// shownForSlots is how long a link's last rate stands in for missing ones.
const shownForSlots = 2

// publish turns a round's results into the snapshot and the alerts.
func (d *Daemon) publish(slot features.Slot, forecasts []forecast.Forecast) {
	r, now := &d.rounds, d.grid.End(slot)
	snapshot := *d.snapshot.Load()
	snapshot.Time, snapshot.Loading, snapshot.Score = now.Time(), 0, alerting.Score{}
	snapshot.Links = make([]status.Link, len(forecasts))
	bands := make([]status.Band, 0, len(forecasts)*len(snapshot.Horizons))
	var concerns []alerting.Concern
	anyKnown := false
	for place, i := range r.byRisk(forecasts) {
		p, member, f, link := r.members[i/2], &r.fleet.Members[i/2], &forecasts[i], &snapshot.Links[place]
		track, latest, nan := p.tracks[i%2], p.measured[i%2], math.NaN()
		*link = status.Link{
			ID: f.Link, Description: p.Description, Threshold: member.Rule.Threshold,
			Rate: nan, Capacity: nan, Congestion: nan, Discards: nan,
			Peak: band(f.Peak), Chance: f.Chance, Soon: f.Soon, DiscardChance: f.DiscardChance,
			Warning: track.Warning(), Congested: track.Congested,
		}
		if slot-latest.slot <= shownForSlots {
			link.Measured = d.grid.End(latest.slot).Time()
			link.Rate, link.Capacity, link.Congestion, link.Discards = latest.rate, latest.capacity, latest.congestion, latest.discards
		}
		if f.Known {
			for _, b := range f.Bands {
				bands = append(bands, band(b))
			}
			link.Bands, link.Speaker, link.ColdStart = slices.Clip(bands[len(bands)-len(f.Bands):]), f.Speaker.String(), f.Cold
		}
		anyKnown = anyKnown || f.Known || latest.slot == slot // a link under maintenance needs none
		if !track.Blank() {
			link.Record = &status.Record{
				Score: track.Score(now, member.Rule.Hold), Warnings: slices.Clone(track.Warnings), Episodes: slices.Clone(track.Episodes.Found),
			}
			snapshot.Score.Add(link.Record.Score)
			concerns = appendConcerns(concerns, link, p.Bundle, track.Episodes.Quiet(now))
		}
	}
	d.snapshot.Store(&snapshot)
	d.noteRound(now, concerns, anyKnown || len(forecasts) == 0)
}

func band(b forecast.Band) status.Band { return status.Band{P10: b.Low, P50: b.Median, P90: b.High} }

// byRisk returns the links' positions, highest risk first.
func (r *rounds) byRisk(forecasts []forecast.Forecast) []int {
	type ranked struct {
		risk, congestion, rate float32
		position               int32
	}
	ranks := make([]ranked, len(forecasts))
	for i := range forecasts {
		p := r.members[i/2]
		// Chances that all read 0% would otherwise shuffle the calm links in every round.
		risk := math.Round(100 * forecasts[i].Chance)
		if track := p.tracks[i%2]; track.Warning() || track.Congested {
			if risk += 200; math.IsNaN(risk) {
				risk = 200
			}
		}
		ranks[i] = ranked{float32(risk), float32(p.measured[i%2].congestion), float32(p.measured[i%2].rate), int32(i)}
	}
	slices.SortFunc(ranks, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.risk, a.risk), cmp.Compare(b.congestion, a.congestion), cmp.Compare(b.rate, a.rate), int(a.position-b.position))
	})
	positions := make([]int, len(ranks))
	for place, rank := range ranks {
		positions[place] = int(rank.position)
	}
	return positions
}

// appendConcerns adds what a link with a record is to be alerted for. While its
// data is missing the sentence is left empty, which keeps the last one.
func appendConcerns(concerns []alerting.Concern, link *status.Link, bundle string, quiet bool) []alerting.Concern {
	situation := alerting.Situation{
		Link: link.ID, Description: link.Description, Threshold: link.Threshold, Score: link.Record.Score,
		Rate: link.Rate, Capacity: link.Capacity, Congestion: link.Congestion, Discards: link.Discards,
		Chance: link.Chance, Soon: link.Soon, Peak: link.Peak.P90,
	}
	measured := !math.IsNaN(link.Congestion)
	if link.Congested {
		concern := alerting.Concern{Subject: alerting.Subject{Kind: alerting.CongestedNow, Link: link.ID}, Bundle: bundle, Urgency: link.Congestion}
		if measured {
			concern.Summary = situation.Congested()
		}
		concerns = append(concerns, concern)
	}
	// A warning that has come true gives way to CongestedNow.
	if link.Warning && quiet && !link.Congested {
		concern := alerting.Concern{Subject: alerting.Subject{Kind: alerting.CongestionExpected, Link: link.ID}, Bundle: bundle, Urgency: link.Chance}
		if measured && !math.IsNaN(link.Chance) {
			concern.Summary = situation.Expected()
		}
		switch {
		case concern.Summary == "":
			concern.Withheld = "the link has no fresh data"
		case link.ColdStart:
			concern.Withheld = "there is too little history to trust the forecast"
		case link.Record.Score.Poor():
			concern.Withheld = "most of this link's warnings have been false"
		}
		concerns = append(concerns, concern)
	}
	return concerns
}

// Snapshot implements status.Source.
func (d *Daemon) Snapshot() *status.Snapshot {
	snapshot := *d.snapshot.Load()
	snapshot.Alerts, snapshot.Model = d.alerts.open(), d.training.status()
	if past := d.rounds.loading.Load(); past != nil && snapshot.Time.IsZero() {
		snapshot.Loading = max(1-float64(past.reads.Load())/float64(max(2*len(past.Members), 1)), 0.01)
	}
	return &snapshot
}

// Forecasts returns the latest snapshot. Where the daemon is not running, it makes one from the store.
func (d *Daemon) Forecasts(ctx context.Context) (*status.Snapshot, error) {
	if !d.running() || d.snapshot.Load().Time.IsZero() || d.rounds.outdated.Load() {
		if err := d.advance(ctx, d.completeSlot(), 0); err != nil {
			return nil, err
		}
	}
	return d.Snapshot(), nil
}

// History implements status.Source.
func (d *Daemon) History() features.Source {
	fleet, _ := d.training.latest()
	return cmp.Or(fleet, NewFleet(d.config.Load(), d.Backend, []telemetry.Interface{})).past(false)
}

func (d *Daemon) running() bool { return d.address.Load() != nil }
