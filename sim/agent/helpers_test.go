package agent

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"linkcast/collector/snmp"
	"linkcast/sim/fleet"
	"linkcast/telemetry"
)

var noon = telemetry.At(time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC))

// stillClock moves only when told to.
type stillClock struct{ now atomic.Int64 }

func (c *stillClock) Now() time.Time { return c.millis().Time() }

func (c *stillClock) millis() telemetry.Millis { return telemetry.Millis(c.now.Load()) }

func (c *stillClock) advance(d time.Duration) { c.now.Add(d.Milliseconds()) }

func (c *stillClock) SleepUntil(ctx context.Context, t time.Time) error {
	for c.Now().Before(t) && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}

// rig is a served fleet whose clock stands at noon.
type rig struct {
	*Server
	fleet *fleet.Fleet
	clock *stillClock
}

func newRig(t testing.TB, config fleet.Config, options Options) *rig {
	t.Helper()
	f, err := fleet.New(config)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{fleet: f, clock: &stillClock{}}
	r.clock.now.Store(int64(noon))
	if options.Clock == nil {
		options.Clock = r.clock
	}
	if r.Server, err = Start(f, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func newSNMPRig(t testing.TB) *rig { return newRig(t, fleet.Default(), Options{SNMP: &SNMPOptions{}}) }

func newCollector(d *Device, version snmp.Version) *snmp.Client {
	return snmp.NewClient(snmp.Options{
		Device: d.Name, Host: d.SNMP.Addr().String(), Port: d.SNMP.Port(),
		Security: func() (snmp.Security, error) {
			return snmp.Security{Version: version, Community: DefaultCommunity}, nil
		},
		Timeout: 20 * time.Second, Clock: d.clock, Interval: 5 * time.Minute,
	})
}

func poll(t testing.TB, client *snmp.Client) map[telemetry.InterfaceID]telemetry.Row {
	t.Helper()
	rows, _, err := client.Poll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return byID(rows)
}

func byID(rows []telemetry.Row) map[telemetry.InterfaceID]telemetry.Row {
	found := map[telemetry.InterfaceID]telemetry.Row{}
	for _, row := range rows {
		found[row.Interface.ID] = row
	}
	return found
}
