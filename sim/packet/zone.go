package packet

import "time"

// port is the state of a Port.
type port struct {
	Queue
	pace      pace
	bytes     int64
	drops     int64
	marks     int64
	tapped    bool
	modelled  bool // a StandIn takes the packets that come here
	toCore    bool
	zoneIndex int32
}

// zone runs one or more clusters. During a window it touches only its own
// ports and servers, so zones can run side by side.
type zone struct {
	*simulation
	calendar
	starts []int32 // the flows yet to start here, earliest first
	outbox []parcel
	counts Counts
	rtts   Histogram
}

// parcel is an event bound for another zone.
type parcel struct {
	at    int64
	zone  int32
	event event
}

// nextWindow returns the first window to come in which the zone has work.
func (z *zone) nextWindow() int64 {
	if len(z.starts) == 0 {
		return z.next()
	}
	return min(z.next(), int64(z.flows[z.starts[0]].Start)>>z.shift)
}

// run handles the events of the current window, and returns their number.
func (z *zone) run() int {
	for ; len(z.starts) > 0; z.starts = z.starts[1:] {
		at := int64(z.flows[z.starts[0]].Start)
		if at>>z.shift > z.current {
			break
		}
		z.add(at, event{stream: Stream(2 * z.starts[0]), order: atHost, label: newLabel(start, 0)})
	}
	begin := z.current << z.shift
	events := z.take()
	for _, e := range events {
		if now := begin + int64(e.order&(atHost-1)); e.order < atHost {
			z.forward(now, e)
		} else {
			z.arrive(now, e)
		}
	}
	z.release(events)
	return len(events)
}

// forward offers a packet to the next port on its route.
func (z *zone) forward(now int64, e event) {
	route := &z.routes[e.stream]
	id := route[e.label.hop()]
	p := &z.ports[id]
	if p.modelled {
		z.standIn(now, e, p)
		return
	}
	verdict := z.discipline.Admit(&p.Queue, now)
	if verdict == Mark && e.label.kind() != Data {
		verdict = Pass
	}
	if p.tapped {
		z.tap(now, e, id, verdict)
	}
	if verdict != Pass && !p.suffer(verdict, &e) {
		return
	}
	p.bytes += int64(e.label.bytes())
	at := p.take(now, p.pace.serialise(e.label.bytes())) + z.delay
	e.label++
	next := route[e.label.hop()]
	e.order = uint32(next>>31) & atHost // only arrived is negative
	if p.toCore {
		z.outbox = append(z.outbox, parcel{at, z.ports[next].zoneIndex, e})
		return
	}
	z.add(at, e)
}

// suffer applies a verdict, and reports whether the packet goes on.
func (p *port) suffer(verdict Verdict, e *event) bool {
	switch verdict {
	case Drop:
		p.drops++
	case Mark:
		p.marks++
		e.label |= marked
	}
	return verdict != Drop
}

// send hands a new packet to its server's port.
func (z *zone) send(now int64, stream Stream, seq uint32, l label) {
	z.counts.Sent++
	z.forward(now, event{stream: stream, seq: seq, label: l})
}

// arrive handles an event at a server.
func (z *zone) arrive(now int64, e event) {
	flow, back := e.stream.Flow(), e.stream^1
	kind := e.label.kind()
	if kind < start {
		z.counts.Delivered++
	}
	switch s := &z.senders[flow]; kind {
	case Data:
		r := &z.receivers[flow]
		if r.receive(e.seq) {
			z.completions[flow] = time.Duration(now) - z.flows[flow].Start
		}
		z.send(now, back, r.next, newLabel(DataAck, headerBytes)|e.label&marked)
	case start:
		*s = newSender(z, flow)
		(*s).sendSyn(now)
	case Syn:
		z.send(now, back, 0, newLabel(SynAck, synBytes))
	case DataAck, SynAck, alarm:
		if *s != nil && (*s).handle(now, e) {
			*s = nil
			z.counts.Finished++
			z.send(now, Stream(2*flow), 0, newLabel(Fin, headerBytes))
		}
	case Fin:
		z.send(now, back, 0, newLabel(FinAck, headerBytes))
		z.send(now, back, 0, newLabel(PeerFin, headerBytes))
	case PeerFin:
		z.send(now, back, 0, newLabel(LastAck, headerBytes))
	}
}
