package clock

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWhenTheClockSteps(t *testing.T) {
	for step, want := range map[time.Duration]time.Duration{0: 5 * time.Minute, time.Hour: time.Minute, -24 * time.Hour: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			now := func() time.Time {
				if time.Since(began) < time.Minute {
					return time.Now()
				}
				return time.Now().Add(step)
			}
			if err := sleepUntil(t.Context(), now, began.Add(5*time.Minute)); err != nil || time.Since(began) != want {
				t.Errorf("with a step of %s: slept %s, %v", step, time.Since(began), err)
			}
		})
	}
}
