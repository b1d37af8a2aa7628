package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"linkcast/collector/snmp"
	"linkcast/telemetry"
)

// New devices are polled at once, so many at a time. One that is slow gives up
// its turn while it carries on, so that dead devices hold up no others.
const (
	concurrentFirstPolls = 64
	longestTurn          = 100 * time.Millisecond
)

// ErrNoCounters is the error of a device that answers, but has no octet counters.
var ErrNoCounters = errors.New("this device offers no counters")

// poller collects from one device.
type poller struct {
	target   target
	options  Options
	stop     context.CancelFunc
	replaced <-chan struct{} // closed when the device's former poller has ended
	done     chan struct{}

	mu     sync.Mutex
	health Health
}

func newPoller(t target, options Options, former *poller) *poller {
	p := &poller{target: t, options: options, done: make(chan struct{})}
	p.health = Health{Device: t.name, Address: t.primary.address(), Protocol: t.primary.protocol}
	if former != nil && former.stop != nil {
		p.health, p.replaced = former.snapshot(), former.done
	}
	return p
}

func (p *poller) snapshot() Health {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.health
}

func (p *poller) setLabels(labels map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.health.Labels = labels
}

func (t *target) snmpOptions(e *endpoint, clock telemetry.Clock) snmp.Options {
	return snmp.Options{
		Device: t.name, Host: e.host, Port: e.port, Security: e.credentials.snmpSecurity, Clock: clock,
		Timeout: cmp.Or(t.snmpSettings.Timeout, 3*time.Second), Retries: *cmp.Or(t.snmpSettings.Retries, new(2)),
		AnySource: t.snmpSettings.AnySource,
	}
}

func (p *poller) run(ctx context.Context, firstPolls chan struct{}) {
	defer close(p.done)
	if p.replaced != nil {
		<-p.replaced
	}
	select {
	case firstPolls <- struct{}{}:
	case <-ctx.Done():
		return
	}
	endTurn := sync.OnceFunc(func() { <-firstPolls })
	time.AfterFunc(longestTurn, endTurn)

	options := p.target.snmpOptions(&p.target.primary, p.options.Clock)
	options.Interval = p.options.Interval
	client := snmp.NewClient(options)
	log := troubleLog{logger: p.options.Logger.With("device", p.target.name), subject: "polling"}
	times := newSchedule(p.target.name, p.options.Interval, 0)
	for {
		started, realStart := p.options.Clock.Now(), time.Now()
		rows, notes, err := client.Poll(ctx)
		took := time.Since(realStart)
		rows = slices.DeleteFunc(rows, func(r telemetry.Row) bool {
			return !r.Interface.ID.IsDevice() && (r.Sample.Present&telemetry.Counters == 0 || !p.target.filter.keeps(&r))
		})
		if err == nil {
			if err = p.options.Sink(ctx, telemetry.Poll{Device: p.target.name, Rows: rows}); err != nil {
				err = fmt.Errorf("cannot store the poll: %w", err)
			}
		}
		endTurn()
		if ctx.Err() != nil {
			return
		}
		log.report(started, err)
		p.mu.Lock()
		h := &p.health
		h.LastAttempt, h.PollSeconds, h.Up, h.Notes, h.LastError = started, took.Seconds(), err == nil, notes, ""
		if h.Polls++; err != nil {
			h.LastError = err.Error()
			h.Failures++
		} else {
			h.LastSuccess, h.Interfaces = started, len(rows)
		}
		p.mu.Unlock()
		if client.Wait(ctx, times.after(started)) != nil {
			return
		}
	}
}
