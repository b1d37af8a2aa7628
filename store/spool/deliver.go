package spool

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/time/rate"

	"linkcast/store"
	"linkcast/store/codec"
	"linkcast/store/internal/engine"
	"linkcast/telemetry"
)

const (
	batchBytes   = 512 << 10
	longestPause = 15 * time.Second
)

var errBatchFull = errors.New("the batch is full")

// batch is the front of the queue.
type batch struct {
	polls   []telemetry.Poll
	numbers []uint64
	sizes   []int
	bytes   int
}

func (s *Spool) deliver(ctx context.Context) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = longestPause
	rejections, failures := &rate.Sometimes{Interval: time.Minute}, &rate.Sometimes{Interval: 10 * time.Minute}
	for ctx.Err() == nil {
		more, err := s.deliverBatch(ctx, func(err error) {
			rejections.Do(func() { s.logger.Error("samples cannot be delivered, and are dropped", "error", err) })
		})
		if ctx.Err() != nil {
			return
		}
		if wasFailing := s.report(err); wasFailing && err == nil {
			s.logger.Info("the server takes samples again", "backlog_polls", s.Status().BacklogPolls)
			failures = &rate.Sometimes{Interval: failures.Interval}
			pauses.Reset()
		}
		if err != nil {
			failures.Do(func() {
				s.logger.Warn("samples wait on disk until the server takes them", "backlog_polls", s.Status().BacklogPolls, "error", err)
			})
			select {
			case <-time.After(pauses.NextBackOff()):
			case <-ctx.Done():
			}
		} else if !more {
			select {
			case <-s.wake:
			case <-ctx.Done():
			}
		}
	}
}

// report records how an attempt ended, and wakes those who wait in Flush.
func (s *Spool) report(err error) (wasFailing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasFailing, s.status.Failure = s.status.Failure != nil, err
	close(s.progress)
	s.progress = make(chan struct{})
	return wasFailing
}

func (s *Spool) deliverBatch(ctx context.Context, onRejection func(error)) (more bool, err error) {
	var b batch
	rejected := 0
	// Only this goroutine changes head.
	err = s.scan(s.head, func(number uint64, record []byte) error {
		if poll, err := codec.DecodePoll(record); err == nil {
			b.polls = append(b.polls, poll)
		} else {
			rejected++
			onRejection(err)
		}
		b.numbers, b.sizes, b.bytes = append(b.numbers, number), append(b.sizes, len(record)), b.bytes+len(record)
		if b.bytes >= batchBytes {
			return errBatchFull
		}
		return nil
	})
	if _, damaged := engine.Damage(err); damaged {
		return true, s.count(ctx)
	}
	if err != nil && !errors.Is(err, errBatchFull) || len(b.numbers) == 0 {
		return false, err
	}
	refused, err := s.send(ctx, b.polls, onRejection)
	if err != nil {
		return false, err
	}
	return true, s.remove(b, uint64(rejected+refused))
}

// send returns how many polls the server rejected.
func (s *Spool) send(ctx context.Context, polls []telemetry.Poll, onRejection func(error)) (rejected int, err error) {
	if err = s.sender.Send(ctx, polls); !errors.Is(err, store.ErrRejected) {
		return 0, err
	}
	if len(polls) <= 1 {
		onRejection(err)
		return len(polls), nil
	}
	// Some servers drop a whole request over one bad line.
	for i := range polls {
		n, err := s.send(ctx, polls[i:i+1], onRejection)
		if err != nil {
			return 0, err
		}
		rejected += n
	}
	return rejected, nil
}

// remove does not wait for the disk: after a crash the batch is only sent again.
func (s *Spool) remove(b batch, rejected uint64) error {
	if err := s.db.CheckReserve(); err != nil {
		return err
	}
	deletions := s.db.NewBatch()
	defer deletions.Close()
	for i, number := range b.numbers {
		_ = deletions.DeleteSized(key(number), uint32(b.sizes[i]), nil) // only indexed batches fail
	}
	if err := deletions.Commit(pebble.NoSync); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head = b.numbers[len(b.numbers)-1] + 1
	s.status.BacklogPolls -= uint64(len(b.numbers))
	s.status.BacklogBytes -= uint64(b.bytes)
	s.status.Rejected += rejected
	s.status.Delivered += uint64(len(b.numbers)) - rejected
	return nil
}
