package snmp

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"

	"linkcast/telemetry"
)

func counter32(n uint32) *gosnmp.SnmpPDU {
	return &gosnmp.SnmpPDU{Type: gosnmp.Counter32, Value: uint(n)}
}

func counter64(n uint64) *gosnmp.SnmpPDU { return &gosnmp.SnmpPDU{Type: gosnmp.Counter64, Value: n} }

func gauge(n uint32) *gosnmp.SnmpPDU { return &gosnmp.SnmpPDU{Type: gosnmp.Gauge32, Value: uint(n)} }

func text(s string) *gosnmp.SnmpPDU {
	return &gosnmp.SnmpPDU{Type: gosnmp.OctetString, Value: []byte(s)}
}

type cells map[column]*gosnmp.SnmpPDU

func newPort(index uint32, values cells) port {
	p := port{index: index}
	for c, value := range values {
		p.set(c, value)
	}
	return p
}

func TestChoiceOfCounter(t *testing.T) {
	for name, c := range map[string]struct {
		values          cells
		want            uint64
		present, narrow bool
	}{
		"64 bits first":          {cells{ifHCInOctets: counter64(math.MaxUint64), ifInOctets: counter32(5)}, math.MaxUint64, true, false},
		"only 32 bits":           {cells{ifInOctets: counter32(5)}, 5, true, true},
		"dead 64 bits":           {cells{ifHCInOctets: counter64(0), ifInOctets: counter32(5)}, 5, true, true},
		"idle":                   {cells{ifHCInOctets: counter64(0), ifInOctets: counter32(0)}, 0, true, false},
		"64 bits typed as 32":    {cells{ifHCInOctets: counter32(7)}, 7, true, true},
		"64 bits typed as text":  {cells{ifHCInOctets: text("\x00\x00\x00\x00\x00\x00\x00\x07")}, 0, false, false},
		"typed as a gauge":       {cells{ifInOctets: gauge(7)}, 0, false, false},
		"no such instance":       {cells{ifHCInOctets: {Type: gosnmp.NoSuchInstance}}, 0, false, false},
		"could not be decoded":   {cells{ifHCInOctets: {Type: gosnmp.Counter64}}, 0, false, false},
		"only packets are dead":  {cells{ifHCInOctets: counter64(9), ifHCInUcastPkts: counter64(0), ifInUcastPkts: counter32(1)}, 9, true, false},
		"the other way has none": {cells{ifHCOutOctets: counter64(9)}, 0, false, false},
	} {
		p := newPort(1, c.values)
		sample := p.sample()
		got, present := sample.Get(telemetry.InOctets)
		narrow := telemetry.FieldSet(sample.Values[telemetry.Narrow]).Has(telemetry.InOctets)
		if got != c.want || present != c.present || narrow != c.narrow {
			t.Errorf("%s: got %d, present %t, narrow %t", name, got, present, narrow)
		}
	}
}

func TestSpeed(t *testing.T) {
	for name, c := range map[string]struct {
		low, high uint32
		want      uint64
	}{
		"both":                     {1e9, 1000, 1e9},
		"T1, more exact":           {1_544_000, 2, 1_544_000},
		"slow, and they disagree":  {1_544_000, 10, 10e6},
		"saturated":                {math.MaxUint32, 400_000, 400e9},
		"saturated alone":          {math.MaxUint32, 0, 0},
		"saturated less one":       {math.MaxUint32 - 1, 0, 0},
		"wrapped":                  {1410065408, 10_000, 10e9},
		"wrapped alone":            {1410065408, 0, 10e9},
		"ifSpeed in Mbit/s":        {1000, 0, 0},
		"ifHighSpeed in bit/s":     {100e6, 100e6, 100e6},
		"both in bit/s, and slow":  {2_048_000, 2_048_000, 2_048_000},
		"in bit/s alone":           {0, 10e6, 0},
		"bundle of eight 400G":     {math.MaxUint32, 3_200_000, 3.2e12},
		"only ifSpeed":             {1e9, 0, 1e9},
		"only ifHighSpeed":         {0, 100, 100e6},
		"logical port has neither": {0, 0, 0},
	} {
		if p := newPort(1, cells{ifSpeed: gauge(c.low), ifHighSpeed: gauge(c.high)}); p.speed() != c.want {
			t.Errorf("%s: got %d, want %d", name, p.speed(), c.want)
		}
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("x", 600)
	ports := []port{
		newPort(1, cells{ifName: text(" eth0\x00"), ifDescr: text("Ethernet 0")}),
		newPort(2, cells{ifName: text(""), ifDescr: text("caf\xe9")}),
		newPort(4194316032, cells{}),
		newPort(4, cells{ifName: text("lo")}),
		newPort(5, cells{ifName: text(" lo")}),
		newPort(6, cells{ifName: text("lo#5")}),
		newPort(7, cells{ifName: text("Gi1"), ifDescr: text("GigabitEthernet1")}),
		newPort(8, cells{ifName: text(long)}),
		newPort(9, cells{ifName: text(long)}),
	}
	got := uniqueNames(ports, func(name string) bool { return name == "GigabitEthernet1" })
	want := []string{"eth0", "caf\uFFFD", "4194316032", "lo#4", "lo#5#5", "lo#5#6", "GigabitEthernet1", long[:507] + "#8", long[:507] + "#9"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSurveyWatchesCountersThatMayBeDead(t *testing.T) {
	status := func(s telemetry.OperStatus) *gosnmp.SnmpPDU {
		return &gosnmp.SnmpPDU{Type: gosnmp.Integer, Value: int(s)}
	}
	ports := []port{
		newPort(1, cells{ifName: text("a"), ifOperStatus: status(telemetry.Up), ifHCInOctets: counter64(5), ifInOctets: counter32(5)}),
		newPort(2, cells{ifName: text("b"), ifOperStatus: status(telemetry.Down), ifHCInOctets: counter64(0), ifInOctets: counter32(0)}),
	}
	v := newSurvey(ports, &Options{}, time.Time{})
	if v.polled.has(ifInOctets) || !v.holds(ports) {
		t.Error("32-bit octets are polled though no port needs them")
	}
	ports[1].set(ifOperStatus, status(telemetry.Up))
	if v.holds(ports) || !newSurvey(ports, &Options{}, time.Time{}).polled.has(ifInOctets) {
		t.Error("a port that is up with 64-bit octets at zero does not get its 32-bit ones read")
	}
}

func TestBoot(t *testing.T) {
	const poll, day = 30_000, 8_640_000 // in ticks
	for name, c := range map[string]struct {
		before, after uint32
		restarted     bool
	}{
		"steady":                          {day, day + poll, false},
		"slow clock":                      {day, day + poll/2, false},
		"stuck":                           {100, 100, false},
		"rollover after 497 days":         {math.MaxUint32 - 100, poll - 100, false},
		"just booted":                     {10, poll - 10, false},
		"restart":                         {day, 500, true},
		"restart near the rollover":       {math.MaxUint32 - 100, 500, true},
		"second restart, and further on":  {3000, 20_000, true},
		"standby with an uptime of a day": {9 * day, day, true},
	} {
		var b bootTracker
		first := time.Unix(1_800_000_000, 0)
		b.observe(c.before, first)
		boot := b.boot
		restarted := b.observe(c.after, first.Add(poll*tick))
		if restarted != c.restarted || !restarted && !b.boot.Equal(boot) || restarted && b.boot.Unix() <= first.Unix() {
			t.Errorf("%s: restarted %t; boot moved from %v to %v", name, restarted, boot, b.boot)
		}
	}
}

func TestCachedCountersAreHeldBack(t *testing.T) {
	var watch cacheWatch
	var held string
	for second, octets := range []uint64{1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 4} {
		rows := make([]telemetry.Row, 1)
		rows[0].Sample.Set(telemetry.InOctets, octets)
		held += map[bool]string{true: "x", false: "."}[watch.repeats(rows, time.Unix(int64(second), 0))]
	}
	// A device that stays still is idle, and then every poll counts.
	if want := "...xx.xxxx..."; held != want {
		t.Errorf("held back %s, want %s", held, want)
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(ifXEntry+"6.1", ifXEntry+"6.4194316032")
	f.Add(ifXEntry+"6.1.2", ifXEntry+"10.1")
	f.Fuzz(func(t *testing.T, first, second string) {
		c := cursor{column: ifHCInOctets}
		if c.add(&gosnmp.SnmpPDU{Name: first}, 0) != nil || c.add(&gosnmp.SnmpPDU{Name: second}, 0) != nil {
			return
		}
		if len(c.fetched) == 2 && c.fetched[0].key >= c.fetched[1].key || len(c.fetched) < 2 && !c.ended {
			t.Errorf("after %q and %q: %+v", first, second, c)
		}
	})
}

func TestWideningKeepsCountOnlyWhileItIsCertain(t *testing.T) {
	const start = wrap32 - 1000
	for name, c := range map[string]struct {
		speed, seconds, octets, packets uint32
		certain                         bool
	}{
		"a wrap at a gigabit":               {1e9, 14, 1.5e9, 1e6, true},
		"a reading was missed twice":        {1e9, 42, 1.5e9, 1e6, false},
		"idle for long":                     {1e9, 300, 0, 0, true},
		"a fall too great for a wrap":       {1e9, 14, 4e9, 1e6, false},
		"the packet counter fell":           {1e9, 14, 1e9, wrap32 - 5, false},
		"ifSpeed in Mbit/s":                 {1000, 14, 1.5e9, 1e6, true},
		"unknown speed, and few packets":    {0, 14, 1e8, 1e5, true},
		"unknown speed, and room for wraps": {0, 14, 1.5e9, 1e6, false},
	} {
		var w widener
		var rows [2]telemetry.Row
		var notes []string
		for i := range uint32(2) {
			p := newPort(1, cells{ifSpeed: gauge(c.speed), ifInOctets: counter32(start + i*c.octets), ifInUcastPkts: counter32(10 + i*c.packets)})
			p.time, rows[i].Sample = telemetry.Millis(1000*i*c.seconds), p.sample()
			rows[i].Sample.Time = p.time
			notes = w.widen([]port{p}, rows[i:i+1], &Options{Interval: 5 * time.Minute})
		}
		before, after := rows[0].Sample.Values, rows[1].Sample.Values
		certain := before[telemetry.Discontinuity] == after[telemetry.Discontinuity]
		if certain != c.certain || certain != (notes == nil) || certain && after[telemetry.InOctets]-before[telemetry.InOctets] != uint64(c.octets) {
			t.Errorf("%s: certain %t, octets %d, notes %q", name, certain, after[telemetry.InOctets], notes)
		}
	}
}
