package gnmi

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	pb "github.com/openconfig/gnmi/proto/gnmi"

	"linkcast/collector/iftype"
	"linkcast/telemetry"
)

const (
	// maxPorts keeps a target that invents interfaces from filling the memory.
	maxPorts = 250_000
	// So many unusable stamps in a row on one counter end our trust in the device's clock.
	badStampsAllowed = 3
	// Stamps that advance but are old come from a congested path, unless there are this many.
	lateStampsAllowed = 240

	octets = telemetry.FieldSet(1<<telemetry.InOctets | 1<<telemetry.OutOctets)
)

// round is one sampling of a port's counters, which may come in several notifications.
type round struct {
	present           telemetry.FieldSet
	counters          [telemetry.NumCounters]uint64
	stamped, received telemetry.Millis // of its first octet counter
	badStamp          bool
	resets            uint64
}

// port is what is known of one interface.
type port struct {
	facts           [numLeaves - status]value
	narrow          telemetry.FieldSet
	filling, filled round
	handedOver      telemetry.Millis // when the last round to be handed over was received
	heard           telemetry.Millis
	// By direction:
	octets                [2]uint64
	stamp                 [2]telemetry.Millis // the latest that was good, or only late
	badStamps, lateStamps [2]int
}

// state gathers a device's notifications. It outlasts streams, so that a
// reconnection costs no rate.
type state struct {
	device    string
	tolerance time.Duration // how far the device's stamps may be from our clock
	ports     map[string]*port
	ownClock  bool // the device's stamps have proved useless
}

// apply takes in a notification, and reports whether it had octet counters.
func (s *state) apply(n *pb.Notification, now telemetry.Millis) (counted bool) {
	prefix := place{node: schema}.follow(n.GetPrefix())
	for _, path := range n.GetDelete() {
		s.delete(prefix.follow(path))
	}
	stamp := telemetry.Millis(n.GetTimestamp() / int64(time.Millisecond))
	var p *port
	var portName string
	visit := func(at place, v value) {
		if p == nil || at.port != portName {
			p, portName = s.port(at.port), at.port
		}
		if p == nil {
			return
		}
		p.heard = now
		if l := at.node.leaf; l >= status {
			p.facts[l-status] = v
		} else if v.isNumber {
			s.count(p, at.node, v.number, stamp, now)
			counted = counted || octets.Has(telemetry.Field(l))
		}
	}
	for _, update := range n.GetUpdate() {
		if at := prefix.follow(update.GetPath()); at.node != nil {
			at.decode(update, visit)
		}
	}
	return counted
}

func (s *state) port(name string) *port {
	if p := s.ports[name]; p != nil {
		return p
	}
	if name = telemetry.CleanText(name); name == "" || name == "*" {
		return nil
	}
	if s.ports[name] == nil && len(s.ports) < maxPorts {
		s.ports[name] = &port{}
	}
	return s.ports[name]
}

func (s *state) count(p *port, at *node, n uint64, stamp, now telemetry.Millis) {
	f, r := telemetry.Field(at.leaf), &p.filling
	if r.present.Has(f) {
		if s.isUsable(r) {
			p.filled = *r
		}
		*r = round{resets: r.resets}
	}
	if octets.Has(f) {
		if r.present&octets == 0 {
			r.stamped, r.received = stamp, now
		}
		d := telemetry.In
		if f == telemetry.OutOctets {
			d = telemetry.Out
		}
		// By the next poll, the counter may have passed its old value again.
		if n < p.octets[d] {
			r.resets++
		}
		p.octets[d] = n
		r.badStamp = !s.judge(p, d, stamp, now) || r.badStamp
	}
	r.present |= 1 << f
	r.counters[f] = n
	if at.narrow && n < 1<<32 {
		p.narrow |= 1 << f
	} else {
		p.narrow &^= 1 << f
	}
}

// judge reports whether a stamp advances and is near our time. One that does
// not may be a late or repeated sample. If that goes on, the device's clock is
// wrong, or it stamps the last change, and we use our own from then on.
func (s *state) judge(p *port, d telemetry.Direction, stamp, now telemetry.Millis) bool {
	if stamp > p.stamp[d] && stamp >= now.Add(-s.tolerance) && stamp <= now.Add(s.tolerance/2) {
		p.stamp[d], p.badStamps[d], p.lateStamps[d] = stamp, 0, 0
		return true
	}
	// Our own clock would give such samples wrong rates, since their delay varies.
	if p.stamp[d] != 0 && stamp > p.stamp[d] && stamp < now && p.badStamps[d] == 0 && p.lateStamps[d] < lateStampsAllowed {
		p.stamp[d] = stamp
		p.lateStamps[d]++
		return false
	}
	p.badStamps[d]++
	s.ownClock = s.ownClock || p.stamp[d] == 0 || p.badStamps[d] > badStampsAllowed
	return false
}

func (s *state) isUsable(r *round) bool { return r.present&octets != 0 && (s.ownClock || !r.badStamp) }

func (s *state) delete(at place) {
	if at.node == nil {
		return
	}
	if name := telemetry.CleanText(at.port); name != "" && name != "*" {
		s.forget(name, at.node)
		return
	}
	for name := range s.ports {
		s.forget(name, at.node)
	}
}

func (s *state) forget(name string, n *node) {
	switch p := s.ports[name]; {
	case p == nil:
	case n.name == listName:
		delete(s.ports, name)
	case n.children != nil:
		for _, child := range n.children {
			s.forget(name, child)
		}
	case n.leaf >= status:
		p.facts[n.leaf-status] = value{}
	default:
		p.filling.present &^= 1 << n.leaf
		p.filled.present &^= 1 << n.leaf
	}
}

// handOver returns a row, in order of name, for each port with a round that is
// new and was received since oldest. It drops the ports not heard of for long.
func (s *state) handOver(oldest telemetry.Millis) []telemetry.Row {
	rows := make([]telemetry.Row, 0, len(s.ports))
	for _, name := range slices.Sorted(maps.Keys(s.ports)) {
		p := s.ports[name]
		// Half of a round would pair new counters with missing ones.
		r := &p.filling
		if !s.isUsable(r) || p.filled.present&^r.present != 0 && p.filled.received >= max(oldest, p.handedOver+1) {
			r = &p.filled
		}
		if s.isUsable(r) && r.received >= oldest && r.received > p.handedOver {
			p.handedOver = r.received
			rows = append(rows, s.row(name, p, r))
		} else if p.heard < oldest.Add(-time.Hour) {
			delete(s.ports, name)
		}
	}
	return rows
}

func (s *state) row(name string, p *port, r *round) telemetry.Row {
	row := telemetry.Row{Interface: telemetry.Interface{
		ID:          telemetry.InterfaceID{Device: s.device, Name: name},
		Description: telemetry.CleanText(p.fact(description).text),
		Index:       uint32(p.fact(index).number),
		Type:        uint32(iftype.Parse(withoutModule(p.fact(kind).text))),
		Bundle:      telemetry.CleanText(p.fact(bundle).text),
	}}
	sample := &row.Sample
	sample.Time = r.stamped
	if s.ownClock {
		sample.Time = r.received
	}
	for f := range r.present.All() {
		sample.Set(f, r.counters[f])
	}
	if narrow := p.narrow & r.present; narrow != 0 {
		sample.Set(telemetry.Narrow, uint64(narrow))
	}
	if speed := p.speed(); speed != 0 {
		sample.Set(telemetry.Speed, speed)
	}
	text := strings.ReplaceAll(withoutModule(p.fact(status).text), "_", "-")
	for known := telemetry.Up; known <= telemetry.LowerLayerDown; known++ {
		if strings.EqualFold(text, known.String()) {
			sample.Set(telemetry.Status, uint64(known))
		}
	}
	sample.Set(telemetry.Discontinuity, s.discontinuity(p.fact(lastClear), r.resets))
	return row
}

// discontinuity changes with the counters' base and with the clock in use, so
// that no rate mixes two of either. It differs from every mark that SNMP gives,
// and fits a float64.
func (s *state) discontinuity(cleared value, resets uint64) uint64 {
	if cleared.isNumber {
		cleared.text = strconv.FormatUint(cleared.number, 10)
	}
	mark := xxhash.Sum64String(cleared.text) + 2*resets
	if s.ownClock {
		mark++
	}
	return 1<<52 | mark%(1<<52)
}

func (p *port) fact(l leaf) value { return p.facts[l-status] }

func (p *port) speed() uint64 {
	const megabit, fastest = 1_000_000, 1_000_000_000_000_000
	plausible := func(l leaf, unit uint64) uint64 {
		if n := p.fact(l).number; n <= fastest/unit {
			return n * unit
		}
		return 0
	}
	return cmp.Or(plausible(lagMegabits, megabit), portSpeed(p.fact(negotiatedSpeed).text), portSpeed(p.fact(configuredSpeed).text),
		plausible(bitsPerSecond, 1), plausible(megabits, megabit))
}
