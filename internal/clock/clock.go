// Package clock has the implementations of telemetry.Clock.
package clock

import (
	"context"
	"time"
)

// System is the machine's clock.
type System struct{}

// Now returns the wall time, without the monotonic reading that would hide a step.
func (System) Now() time.Time { return time.Now().Round(0) }

// SleepUntil returns when the wall time reaches t.
func (c System) SleepUntil(ctx context.Context, t time.Time) error {
	// Short naps notice a clock that was stepped meanwhile.
	const longestNap = 10 * time.Second
	for {
		left := t.Sub(c.Now())
		if err := sleep(ctx, min(left, longestNap)); err != nil || left <= 0 {
			return err
		}
	}
}

// Fast runs at a multiple of real time.
type Fast struct {
	start   time.Time
	started time.Time
	speed   float64
}

// NewFast returns a clock that reads start now and gains speed seconds a second.
func NewFast(start time.Time, speed float64) *Fast {
	return &Fast{start: start.Round(0), started: time.Now(), speed: speed}
}

// Now returns the simulated time.
func (c *Fast) Now() time.Time {
	return c.start.Add(time.Duration(float64(time.Since(c.started)) * c.speed))
}

// SleepUntil returns when the simulated time reaches t.
func (c *Fast) SleepUntil(ctx context.Context, t time.Time) error {
	return sleep(ctx, time.Duration(float64(t.Sub(c.Now()))/c.speed)+1)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
