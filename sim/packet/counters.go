package packet

import (
	"fmt"
	"time"

	"linkcast/telemetry"
)

// maxPolls bounds the samples of all ports together, at 64 bytes each.
const maxPolls = 10_000_000

// Poller polls the interfaces that ports belong to, as if over SNMP.
type Poller struct {
	network  *Network
	interval time.Duration
	ports    []Port
	steps    [][]step // by port, then interval
	limit    int      // on intervals
	overflow bool
}

// step is what a port did in one interval.
type step struct {
	octets, packets, discards uint64
	queued                    uint64 // at its end
}

// NewPoller polls the given ports at an interval of whole milliseconds.
func NewPoller(n Network, ports []Port, interval time.Duration) (*Poller, error) {
	if interval <= 0 || interval%time.Millisecond != 0 {
		return nil, fmt.Errorf("the interval is %v; it must be a whole number of milliseconds, from 1ms up", interval)
	}
	return &Poller{network: &n, interval: interval, ports: ports, steps: make([][]step, n.Ports()), limit: maxPolls / max(len(ports), 1)}, nil
}

// Tap returns what a run needs in its Options to feed the poller.
func (p *Poller) Tap() Tap {
	tap := Tap{Visit: p.count}
	for _, port := range p.ports {
		tap.Ports = append(tap.Ports, port, port.Reverse())
	}
	return tap
}

func (p *Poller) count(v Visit) {
	came, left := int(v.Time/p.interval), int((v.Time+v.Wait)/p.interval)
	steps := &p.steps[v.Port]
	if left >= len(*steps) {
		if left >= p.limit {
			p.overflow = true
			return
		}
		*steps = append(*steps, make([]step, left+1-len(*steps))...)
	}
	if v.Verdict == Drop {
		(*steps)[came].discards++
		return
	}
	for i := came; i < left; i++ {
		(*steps)[i].queued++
	}
	(*steps)[left].octets += uint64(v.Bytes)
	(*steps)[left].packets++
}

// Err reports a run that was too long for the interval.
func (p *Poller) Err() error {
	if p.overflow {
		return fmt.Errorf("polling every %v makes over %d samples; choose a longer interval or fewer ports", p.interval, maxPolls)
	}
	return nil
}

// Series returns the samples of a port's interface, as if the run had begun at
// epoch. They have RFC 7223's 15 values, the status and the queue length. The
// device is the port's node, and the interface is named after its neighbour.
func (p *Poller) Series(port Port, epoch time.Time) telemetry.Series {
	intervals := 0
	for _, steps := range p.steps {
		intervals = max(intervals, len(steps))
	}
	at := func(port Port, i int) step {
		if i < len(p.steps[port]) {
			return p.steps[port][i]
		}
		return step{}
	}
	sample := telemetry.Sample{Time: telemetry.At(epoch), Present: telemetry.Counters}
	sample.Set(telemetry.Speed, uint64(p.network.StageSpeed(p.network.Stage(port))))
	sample.Set(telemetry.Discontinuity, 0)
	sample.Set(telemetry.Status, uint64(telemetry.Up))
	sample.Set(telemetry.QueueLength, 0)
	samples := append(make([]telemetry.Sample, 0, intervals+1), sample)
	for i := range intervals {
		in, out := at(port.Reverse(), i), at(port, i)
		sample.Time = sample.Time.Add(p.interval)
		sample.Values[telemetry.InOctets] += in.octets
		sample.Values[telemetry.InUnicast] += in.packets
		sample.Values[telemetry.OutOctets] += out.octets
		sample.Values[telemetry.OutUnicast] += out.packets
		sample.Values[telemetry.OutDiscards] += out.discards
		sample.Values[telemetry.QueueLength] = out.queued
		samples = append(samples, sample)
	}
	from, to := p.network.Ends(port)
	id := telemetry.InterfaceID{Device: from.String(), Name: to.String()}
	return telemetry.Series{Interface: telemetry.Interface{ID: id}, Samples: samples}
}
