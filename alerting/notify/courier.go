package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/renameio/v2"

	"linkcast/alerting"
)

const (
	batchSize = 50
	// Alertmanager holds alerts only in memory, so a resolution is repeated for this long.
	repeatResolved = 5 * time.Minute
)

// Health is how delivery to one receiver is going.
type Health struct {
	Receiver            string
	Delivered, Failures int // requests since the receiver was configured
	Waiting             int // changes that it has not been told of
}

// courier keeps one receiver up to date. Its queue is the difference between
// the alerts and what the receiver has been told, which it keeps in a file: so
// neither an outage nor a restart loses a notification or repeats one.
type courier struct {
	receiver Receiver
	file     string
	pace     time.Duration // of sending open alerts to Alertmanager again
	log      *slog.Logger
	wake     chan struct{}
	stop     func()

	mu     sync.Mutex
	alerts []alerting.Alert
	told   map[string]time.Time // when each change was first delivered, by newsOf
	health Health
}

// storedTold is the content of a courier's file.
type storedTold struct {
	Format int                  `json:"format"`
	Told   map[string]time.Time `json:"told"`
}

const toldFormat = 1

// newsOf identifies one change of one alert. It is stored, so it is part of toldFormat.
func newsOf(a *alerting.Alert) string {
	return fmt.Sprint(a.Subject, " ", a.Opened.UnixMilli(), " ", max(a.Resolved.UnixMilli(), 0))
}

// recall reads what the receiver has been told. A new one is spared old resolutions.
func (c *courier) recall() {
	data, err := os.ReadFile(c.file)
	var stored storedTold
	if err == nil && json.Unmarshal(data, &stored) == nil && stored.Format == toldFormat && stored.Told != nil {
		c.told = stored.Told
		return
	}
	c.told = map[string]time.Time{}
	for i := range c.alerts {
		c.told[newsOf(&c.alerts[i])] = c.alerts[i].Resolved
	}
	c.markTold(nil)
}

func (c *courier) update(alerts []alerting.Alert) {
	c.mu.Lock()
	c.alerts = alerts
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *courier) run(ctx context.Context) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = slowestPace
	failing := false
	for ctx.Err() == nil {
		pause, wake := c.pace, c.wake
		err := c.deliver(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			if !failing {
				c.log.Warn("cannot deliver alerts, and will keep trying", "err", err)
			}
			pause, wake = pauses.NextBackOff(), nil
		case failing:
			c.log.Info("delivering alerts again")
			pauses.Reset()
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(pause):
		}
	}
}

func (c *courier) deliver(ctx context.Context) error {
	due := c.due()
	sending := due
	if c.receiver.Type == Alertmanager {
		sending = c.withoutRenewed(ctx, due)
	}
	for batch := range slices.Chunk(sending, batchSize) {
		// A request under way at shutdown is finished, or it would be repeated after the restart.
		err := Send(context.WithoutCancel(ctx), &c.receiver, batch)
		c.mu.Lock()
		if err == nil {
			c.health.Delivered++
		} else {
			c.health.Failures++
		}
		c.mu.Unlock()
		if errors.Is(err, errRefused) {
			c.log.Error("dropped alerts", "alerts", len(batch), "err", err)
		} else if err != nil {
			return err
		}
		c.markTold(batch)
		if ctx.Err() != nil {
			return nil
		}
	}
	if len(sending) < len(due) {
		c.markTold(due) // what was left out is tried again while resolutions are repeated
	}
	return nil
}

// due returns what to send now: the news, and for Alertmanager also what it must hear again.
func (c *courier) due() []alerting.Alert {
	c.mu.Lock()
	defer c.mu.Unlock()
	latest := map[alerting.Subject]int{}
	for i := range c.alerts {
		latest[c.alerts[i].Subject] = i
	}
	var due []alerting.Alert
	for i, alert := range c.alerts {
		told := c.told[newsOf(&alert)]
		send := told.IsZero()
		if c.receiver.Type == Alertmanager {
			// It knows alerts by their labels, so an old resolution would end a newer alert.
			send = latest[alert.Subject] == i && (send || alert.Resolved.IsZero() || time.Since(told) < repeatResolved)
			if !send && told.IsZero() {
				c.told[newsOf(&alert)] = alert.Resolved
			}
		}
		if send {
			due = append(due, alert)
		}
	}
	return due
}

// markTold records a delivery, and forgets alerts that are no longer kept.
func (c *courier) markTold(delivered []alerting.Alert) {
	c.mu.Lock()
	told := map[string]time.Time{}
	for i := range c.alerts {
		if news := newsOf(&c.alerts[i]); !c.told[news].IsZero() {
			told[news] = c.told[news]
		}
	}
	changed := delivered == nil
	for i := range delivered {
		news := newsOf(&delivered[i])
		changed = changed || c.told[news].IsZero()
		told[news] = cmp.Or(c.told[news], time.Now())
	}
	c.told = told
	data, err := json.Marshal(storedTold{toldFormat, told})
	c.mu.Unlock()
	if err == nil && changed {
		err = renameio.WriteFile(c.file, data, 0o600, renameio.WithTempDir(filepath.Dir(c.file)))
	}
	if err != nil {
		c.log.Warn("cannot record what was delivered, so a restart may repeat it", "err", err)
	}
}

func (c *courier) currentHealth() Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	health := c.health
	for i := range c.alerts {
		if c.told[newsOf(&c.alerts[i])].IsZero() {
			health.Waiting++
		}
	}
	return health
}
