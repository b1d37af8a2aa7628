package packet

import (
	"errors"
	"strings"
)

// Transport names a congestion control together with the queues that it needs.
// It can be the value of a flag.
type Transport string

// The transports.
const (
	NewReno Transport = "newreno"
	DCTCP   Transport = "dctcp"
)

func (t Transport) String() string { return string(t) }

// Type names the flag's values in help texts.
func (*Transport) Type() string { return "newreno|dctcp" }

// Set reads the flag.
func (t *Transport) Set(text string) error {
	*t = Transport(strings.ToLower(text))
	if *t != NewReno && *t != DCTCP {
		return errors.New("choose newreno or dctcp")
	}
	return nil
}

func (n *Network) control() Control {
	if n.Transport == DCTCP {
		return &dctcp{alpha: 1}
	}
	return reno{}
}

func (n *Network) discipline() Discipline {
	if n.Transport == DCTCP {
		return &StepMarking{DropTail{n.Buffer}, n.MarkAt}
	}
	return &DropTail{n.Buffer}
}

// Window is a sender's congestion window and slow-start threshold, in bytes.
type Window struct{ Size, Threshold int64 }

// Ack is an acknowledgement of new data. It counts in segments.
type Ack struct {
	Segments uint32 // newly acknowledged
	Next     uint32 // the first that is not acknowledged
	Sent     uint32 // the first that was never sent
	Marked   bool   // the segment that caused it met a long queue
}

// Control sizes one flow's window. Finding and repairing losses is not its job.
type Control interface {
	// Acked is told of each acknowledgement of new data outside fast recovery.
	Acked(w *Window, ack Ack)
	// Lost returns the slow-start threshold after a loss.
	Lost(inFlight int64) int64
}

type reno struct{}

func (reno) Acked(w *Window, ack Ack) {
	switch {
	case ack.Segments == 0:
	case w.Size < w.Threshold:
		w.Size += MSS
		if w.Size >= w.Threshold && ack.Segments > 1 {
			w.Size += max(1, MSS*MSS/w.Size)
		}
	default:
		w.Size += max(1, MSS*MSS/w.Size)
	}
}

func (reno) Lost(inFlight int64) int64 { return max(2*MSS, inFlight/2) }

// dctcp is RFC 8257: once a round trip, it cuts the window in proportion to the
// share of segments that were marked.
type dctcp struct {
	reno
	alpha         float64
	acked, marked uint32
	roundEnd      uint32
	cutEnd        uint32 // no further cut until this segment is acknowledged
}

func (d *dctcp) Acked(w *Window, ack Ack) {
	const gain = 1.0 / 16
	d.acked += ack.Segments
	if ack.Marked {
		d.marked += ack.Segments
	}
	if ack.Next > d.roundEnd && d.acked > 0 {
		d.alpha += float64(gain * (float64(d.marked)/float64(d.acked) - d.alpha))
		d.acked, d.marked, d.roundEnd = 0, 0, ack.Sent
	}
	switch {
	case ack.Next <= d.cutEnd:
	case ack.Marked:
		w.Size = max(2*MSS, int64(float64(w.Size)*(1-d.alpha/2)))
		w.Threshold, d.cutEnd = w.Size, ack.Sent
	default:
		d.reno.Acked(w, ack)
	}
}
