package packet

import "time"

// Visit is one packet's coming to one port.
type Visit struct {
	Time    time.Duration
	Port    Port
	Stream  Stream
	Kind    Kind
	Seq     uint32 // the segment carried, or the next one wanted
	Bytes   int
	Queued  int           // packets found waiting
	Wait    time.Duration // until its first bit is sent, or would have been
	Verdict Verdict
}

// Tap watches ports. Each port's visits come in order of time; those of
// different ports may be up to a link's delay out of order.
type Tap struct {
	Ports []Port
	Visit func(Visit)
}

func (z *zone) tap(now int64, e event, id Port, verdict Verdict) {
	p := &z.ports[id]
	visit := Visit{
		Time: time.Duration(now), Port: id, Stream: e.stream, Kind: e.label.kind(), Seq: e.seq, Bytes: e.label.bytes(),
		Queued: p.Len(now), Wait: time.Duration(max(p.freeAt-now, 0)), Verdict: verdict,
	}
	for _, watch := range z.taps[id] {
		watch(visit)
	}
}

// StandIn replaces a cluster's three queues for one stream: those from HostUp
// for a stream that leaves the cluster, and those from CoreDown for one that enters.
type StandIn interface {
	// Cross is told of each packet as it comes to the first queue. It returns the
	// time that the packet waits in all three, and its fate.
	Cross(now time.Duration, bytes int) (wait time.Duration, verdict Verdict)
}

// Focus narrows a run to the flows that touch one cluster.
type Focus struct {
	Cluster int
	// NewStandIn, if set, replaces the queues of every other cluster. Calls for
	// different streams, to it and to its results, may come at the same time.
	NewStandIn func(stream Stream, leaving bool) StandIn
	// Effort is the cost of a call to Cross, in simulated hops.
	Effort int
}

// standIn takes a packet past two ports, to the third at the moment predicted
// for its turn there. That port is real, so of two packets predicted for one
// instant the first keeps it and the next follows at line rate.
func (z *zone) standIn(now int64, e event, p *port) {
	model := &z.standIns[e.stream]
	if *model == nil {
		*model = z.focus.NewStandIn(e.stream, e.label.hop() == 0)
	}
	bytes := e.label.bytes()
	wait, verdict := (*model).Cross(time.Duration(now), bytes)
	if e.label.kind() >= PeerFin {
		*model = nil
	}
	if verdict == Mark && e.label.kind() != Data {
		verdict = Pass
	}
	if p.suffer(verdict, &e) {
		second := &z.ports[z.routes[e.stream][e.label.hop()+1]]
		e.label += 2
		e.order = 0
		// A short packet must not overtake a long one that takes longer to forward.
		turn := &z.lastTurns[e.stream]
		*turn = max(*turn+1, now+int64(wait)+p.pace.serialise(bytes)+second.pace.serialise(bytes)+2*z.delay)
		z.add(*turn, e)
	}
}
