package daemon

import (
	"context"
	"iter"
	"slices"
	"sync"

	"linkcast/telemetry"
)

// mostWaitingRows bounds the rows that wait for a late round. Past it the oldest
// become gaps for the forecaster; they are stored all the same.
const mostWaitingRows = 600_000

// intake holds stored polls until the round of their slot.
type intake struct {
	mu      sync.Mutex
	waiting []telemetry.Poll
	rows    int
	newest  telemetry.Millis // of all polled samples
}

// takePolled is take for polls stamped by our own clock.
func (d *Daemon) takePolled(ctx context.Context, poll telemetry.Poll) error {
	// After the clock steps back, new samples fall among old ones. Marking them
	// as another run of the counters keeps the two from making rates together.
	if len(poll.Rows) > 0 {
		at := poll.Rows[0].Sample.Time
		if newest := d.intake.noteTime(at); newest.Sub(at) > 2*d.grid.Step {
			for i := range poll.Rows {
				sample := &poll.Rows[i].Sample
				sample.Set(telemetry.Discontinuity, sample.Values[telemetry.Discontinuity]+uint64(newest))
			}
		}
	}
	return d.take(ctx, poll)
}

// take stores a poll and queues it. One that cannot be stored is queued all the
// same: a full disk is no reason to stop warning.
func (d *Daemon) take(ctx context.Context, poll telemetry.Poll) error {
	err := d.Append(ctx, poll)
	q := &d.intake
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.rows += len(poll.Rows); q.rows > mostWaitingRows && len(q.waiting) > 0; q.waiting = q.waiting[1:] {
		q.rows -= len(q.waiting[0].Rows)
		q.waiting[0] = telemetry.Poll{}
	}
	q.waiting = append(q.waiting, poll)
	return err
}

// noteTime returns the newest time seen, t included.
func (q *intake) noteTime(t telemetry.Millis) telemetry.Millis {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.newest = max(q.newest, t)
	return q.newest
}

// drain removes and returns the polls that began by end, oldest first. Polls
// from after horizon were stamped by a clock that has since stepped back.
func (q *intake) drain(end, horizon telemetry.Millis) (due []telemetry.Poll) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(poll telemetry.Poll) bool {
		began := slices.ContainsFunc(poll.Rows, func(row telemetry.Row) bool { return row.Sample.Time <= end })
		if began {
			due = append(due, poll)
		} else if len(poll.Rows) > 0 && poll.Rows[0].Sample.Time <= horizon {
			return false
		}
		q.rows -= len(poll.Rows)
		return true
	})
	return due
}

// Import stores old history, and has the forecasts and the model take it in.
func (d *Daemon) Import(ctx context.Context, history iter.Seq2[telemetry.Series, error]) error {
	if err := d.Backend.Import(ctx, history); err != nil {
		return err
	}
	d.pastChanged()
	return nil
}

func (d *Daemon) pastChanged() {
	d.rounds.outdated.Store(true)
	d.training.hasten()
	d.rounds.repeat()
}
