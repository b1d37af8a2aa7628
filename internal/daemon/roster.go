package daemon

import (
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"linkcast/alerting"
	"linkcast/features"
	"linkcast/internal/config"
	"linkcast/store"
	"linkcast/telemetry"
)

// retireAfter is how long an interface may give no sample before it is dropped.
const retireAfter = 7 * 24 * time.Hour

// port is the live state of one interface, or of a device's own sensors.
type port struct {
	telemetry.Interface
	meter    features.Meter
	primed   bool               // its latest stored samples have been read
	early    []telemetry.Sample // those that wait for the round of their slot
	lastSeen telemetry.Millis

	device   *port // holds CPU and memory, if the device offers them
	tracks   [2]*alerting.Track
	measured [2]measurement
}

// measurement is a link's latest reading with a rate.
type measurement struct {
	slot                                 features.Slot
	rate, capacity, congestion, discards float64
}

// roster is the interfaces that are being forecast.
type roster struct {
	ports   map[telemetry.InterfaceID]*port
	changed bool // since the fleet was formed

	config  *config.Config
	fleet   *Fleet
	members []*port // in the fleet's order
}

// enrol returns an interface's port, adding it if it is new.
func (r *roster) enrol(i *telemetry.Interface) *port {
	p := r.ports[i.ID]
	if p == nil {
		p = new(port)
		r.ports[i.ID] = p
	}
	if p.ID != i.ID || p.Description != i.Description || p.Bundle != i.Bundle {
		p.Interface, r.changed = *i, true
	}
	return p
}

// loadRoster starts anew from the interfaces that the store has seen lately.
func (d *Daemon) loadRoster(ctx context.Context, slot features.Slot) error {
	entries, err := d.Select(ctx, store.Selection{Since: d.grid.End(slot).Add(-retireAfter), Device: d.config.Load().Shard.Owns})
	if err != nil {
		return fmt.Errorf("listing the stored interfaces: %w", err)
	}
	d.rounds.engine.Forget()
	d.rounds.roster = roster{ports: make(map[telemetry.InterfaceID]*port, len(entries)), changed: true}
	for i := range entries {
		d.rounds.enrol(&entries[i].Interface).lastSeen = entries[i].Last
		d.intake.noteTime(entries[i].Last)
	}
	return nil
}

// retire drops the interfaces that have long been silent, and those of devices taken out of the config.
func (d *Daemon) retire(now telemetry.Millis) {
	r := &d.rounds.roster
	removed := d.removedDevices()
	maps.DeleteFunc(r.ports, func(id telemetry.InterfaceID, p *port) bool {
		gone := now.Sub(p.lastSeen) > retireAfter || removed[id.Device]
		r.changed = r.changed || gone
		return gone
	})
}

// form makes the fleet match the ports and the config, and warms the engine
// for the new links from their past before slot. After an error the fleet is as it was.
func (d *Daemon) form(ctx context.Context, slot features.Slot) error {
	r, cfg := &d.rounds.roster, d.config.Load()
	if !r.changed && cfg == r.config {
		return nil
	}
	ports := slices.SortedFunc(maps.Values(r.ports), func(a, b *port) int { return a.ID.Compare(b.ID) })
	if err := d.prime(ctx, ports, slot); err != nil {
		return err
	}
	ports = slices.DeleteFunc(ports, func(p *port) bool { return p.ID.IsDevice() })
	interfaces := make([]telemetry.Interface, len(ports))
	for i, p := range ports {
		interfaces[i] = p.Interface
	}
	fleet := NewFleet(cfg, d.Backend, interfaces)
	past := fleet.past(true)
	d.rounds.loading.Store(past)
	defer d.rounds.loading.Store(nil)
	if err := d.rounds.engine.SetLinks(ctx, past, fleet.Links(), slot-1); err != nil {
		return err
	}
	for _, p := range ports {
		p.device = r.ports[telemetry.InterfaceID{Device: p.ID.Device}]
	}
	r.fleet, r.members, r.config, r.changed = fleet, ports, cfg, false
	d.attachTracks(d.grid.End(slot))
	return nil
}

// prime reads what the store has of new ports from just before slot on, so
// that a restart costs no rate.
func (d *Daemon) prime(ctx context.Context, ports []*port, slot features.Slot) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(2 * runtime.GOMAXPROCS(0))
	until := telemetry.At(d.clock.Now())
	for _, p := range ports {
		if !p.primed && ctx.Err() == nil {
			tasks.Go(func() error {
				samples, err := salvage{d.Backend}.Read(ctx, nil, p.ID, d.grid.BaselinesFrom(slot), until, telemetry.AllFields)
				if err != nil {
					return fmt.Errorf("reading the latest samples: %w", err)
				}
				p.primed, p.meter, p.early = true, features.Meter{}, store.Merge(append(samples, p.early...))
				p.feed(d.grid, d.grid.End(slot-1))
				return nil
			})
		}
	}
	return tasks.Wait()
}

// offer queues a polled sample, unless the port has had it from the store.
func (p *port) offer(sample *telemetry.Sample) {
	p.lastSeen = max(p.lastSeen, sample.Time)
	newest := p.meter.Latest()
	if len(p.early) > 0 {
		newest = p.early[len(p.early)-1].Time
	}
	if sample.Time > newest {
		p.early = append(p.early, *sample)
	}
}

// feed gives the meter the queued samples up to end.
func (p *port) feed(grid features.Grid, end telemetry.Millis) {
	fed := 0
	for ; fed < len(p.early) && p.early[fed].Time <= end; fed++ {
		p.meter.Observe(grid, &p.early[fed])
	}
	if p.early = p.early[fed:]; len(p.early) == 0 {
		p.early = nil
	}
}

// read puts both links' readings in a slot into dst, as Fleet.Past will later give them.
func (p *port) read(dst []features.Reading, grid features.Grid, slot features.Slot, terms *Terms) (maintenance bool) {
	readings, sensors := p.meter.Readings(grid, slot), features.Gap
	if p.device != nil {
		sensors = p.device.meter.Readings(grid, slot)[0]
	}
	maintenance = terms.windows.Touch(grid.End(slot), grid.Step)
	for direction := range readings {
		r := &readings[direction]
		r.AddDevice(&sensors)
		if capacity := terms.capacity[direction]; capacity > 0 {
			r[features.Capacity] = capacity
		}
		if !math.IsNaN(r[features.Rate]) {
			p.measured[direction] = measurement{slot, r[features.Rate], r[features.Capacity], r.Congestion(), r[features.Discards]}
		}
		if dst[direction] = *r; maintenance {
			dst[direction] = features.Gap
		}
	}
	return maintenance
}
