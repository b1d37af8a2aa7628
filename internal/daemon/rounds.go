package daemon

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"linkcast/alerting"
	"linkcast/features"
	"linkcast/forecast"
	"linkcast/telemetry"
)

// mostSlotsBehind is how many missed slots a late daemon goes through before it skips ahead.
const mostSlotsBehind = 300

// rounds is the state of forecasting, which one round at a time works on.
type rounds struct {
	mu sync.Mutex
	roster
	engine   *forecast.Engine
	model    *forecast.Model
	readings []features.Reading
	last     features.Slot // of the latest round; 0 before the first

	tracks  map[telemetry.LinkID]*alerting.Track
	tracked telemetry.Millis // the tracks have taken in everything up to here
	devices map[string]bool  // that had a source in the latest round

	wake     chan struct{}
	outdated atomic.Bool          // the stored past has changed since the roster was loaded
	loading  atomic.Pointer[past] // what the engine is being warmed from
	busy     atomic.Int64         // when forecasting began, in real Unix seconds; 0 while idle or loading
}

// repeat asks for the latest round's results to be made again, under a new model, config or past.
func (r *rounds) repeat() { nudge(r.wake) }

// grace lets polls that were stamped just before a slot's end arrive.
func (d *Daemon) grace() time.Duration { return d.grid.Step / 50 }

// completeSlot returns the latest slot whose polls are all in.
func (d *Daemon) completeSlot() features.Slot {
	return d.grid.Slot(telemetry.At(d.clock.Now().Add(-d.grace()))+1) - 1
}

func (d *Daemon) runRounds(ctx context.Context) error {
	for ctx.Err() == nil {
		slot := d.completeSlot()
		if err := d.advance(ctx, slot, mostSlotsBehind); err != nil && ctx.Err() == nil {
			d.log.Error("cannot forecast", "err", err)
			d.alerts.noteFailure(err)
		}
		nap, wake := context.WithCancel(ctx)
		go func() {
			_ = d.clock.SleepUntil(nap, d.grid.End(slot+1).Time().Add(d.grace()))
			wake()
		}()
		// A clock that has stepped back would not end the nap.
		for check := time.NewTicker(10 * time.Second); nap.Err() == nil; {
			select {
			case <-nap.Done():
			case <-d.rounds.wake:
				wake()
			case <-check.C:
				if d.completeSlot() < slot {
					wake()
				}
			}
		}
		wake()
	}
	return nil
}

// Replay trains on the stored history before from, and goes through every slot
// since as if the daemon had been running. That fills the scorecard.
func (d *Daemon) Replay(ctx context.Context, from time.Time) error {
	first := d.grid.Slot(telemetry.At(from))
	fleet, _, _, err := StoredFleet(ctx, d.config.Load(), d.Backend)
	if err != nil {
		return err
	}
	if err := d.train(ctx, fleet, first-1); err != nil {
		return err
	}
	d.rounds.last = first - 1
	return d.advance(ctx, d.completeSlot(), math.MaxInt32)
}

// advance goes through the slots up to target, and publishes the last.
func (d *Daemon) advance(ctx context.Context, target, mostBehind features.Slot) error {
	r := &d.rounds
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.busy.Store(0)
	slot := min(r.last+1, target)
	if target-slot > mostBehind {
		slot = target
	}
	if target < r.last || r.tracked > d.grid.End(target) {
		d.rewind(d.grid.End(target))
	}
	// After a reload of the past, the slots in between come in through warming.
	if r.outdated.Swap(false) || r.ports == nil || target < r.last {
		if r.ports = nil; r.last > 0 && r.fleet != nil {
			slot = target
		}
		if err := d.loadRoster(ctx, slot); err != nil {
			return err
		}
	}
	for ; ctx.Err() == nil; slot++ {
		began := time.Now()
		forecasts, err := d.round(ctx, slot)
		if err != nil {
			return err
		}
		if r.last = slot; slot == target {
			d.publish(slot, forecasts)
			d.counts.rounds.Add(1)
			d.counts.roundTime.Store(int64(time.Since(began)))
			d.training.offer(r.fleet, slot)
			break
		}
	}
	return ctx.Err()
}

// round takes in one slot's polls, and returns the forecasts made from it.
func (d *Daemon) round(ctx context.Context, slot features.Slot) ([]forecast.Forecast, error) {
	r, now := &d.rounds, d.grid.End(slot)
	for _, poll := range d.intake.drain(now, telemetry.At(d.clock.Now().Add(time.Hour))) {
		for i := range poll.Rows {
			p := r.enrol(&poll.Rows[i].Interface)
			if p.offer(&poll.Rows[i].Sample); p.primed {
				p.feed(d.grid, now)
			}
		}
	}
	d.retire(now)
	err := d.form(ctx, slot)
	for _, p := range r.ports {
		if p.early != nil {
			p.feed(d.grid, now)
		}
	}
	if err != nil && (r.fleet == nil || errors.Is(err, context.Canceled)) {
		return nil, err
	} else if err != nil {
		d.log.Warn("new links must wait for their history", "err", err)
	}
	r.busy.Store(time.Now().Unix())
	if model := d.training.model.Load(); model != r.model {
		if err := r.engine.SetModel(model); err != nil {
			return nil, err
		}
		r.model = model
	}

	r.readings = slices.Grow(r.readings[:0], 2*len(r.members))[:2*len(r.members)]
	for i, p := range r.members {
		if p.read(r.readings[2*i:], d.grid, slot, &r.fleet.Members[i].Terms) {
			p.tracks[telemetry.In].Silence(now)
			p.tracks[telemetry.Out].Silence(now)
		}
	}
	forecasts := r.engine.Step(slot, r.readings)
	if now > r.tracked {
		r.tracked = now
		for i := range forecasts {
			if member := &r.fleet.Members[i/2]; !member.windows.Touch(now, d.grid.Step) {
				r.members[i/2].tracks[i%2].Observe(member.Rule, now, d.grid.Step, &r.readings[i], &forecasts[i])
			}
		}
	}
	return forecasts, nil
}

// rewind deals with a clock that has stepped back to now.
func (d *Daemon) rewind(now telemetry.Millis) {
	r := &d.rounds
	d.log.Warn("the clock stepped back; forecasts start again from the stored history", "from", r.tracked.Time(), "to", now.Time())
	for _, track := range r.tracks {
		track.Rewind(now)
	}
	r.tracked = now
}

// attachTracks gives every link of the fleet its track, and closes those of links that have left.
func (d *Daemon) attachTracks(now telemetry.Millis) {
	r := &d.rounds
	for id, track := range r.tracks {
		if r.ports[id.InterfaceID()] == nil {
			track.Silence(now)
			if track.Score(now, 0); track.Blank() {
				delete(r.tracks, id)
			}
		}
	}
	for _, p := range r.members {
		for _, direction := range telemetry.Directions {
			id := p.ID.Link(direction)
			if r.tracks[id] == nil {
				r.tracks[id] = new(alerting.Track)
			}
			p.tracks[direction] = r.tracks[id]
		}
	}
}
