package packet

import (
	"math"
	"time"
)

const (
	initialWindow     = 10 * MSS
	duplicatesForLoss = 3
	maxRTO            = time.Minute
	clockGranularity  = time.Millisecond
	resent            = -1 // in sentAt: an acknowledgement would give no clear RTT
)

type phase uint8

const (
	connecting phase = iota
	open
	fastRecovery
	afterTimeout
)

// sender is the end of a connection that sends the data: TCP with New Reno's
// loss recovery (RFC 6582) and without SACK. It counts in segments.
type sender struct {
	zone      *zone
	stream    Stream
	control   Control
	window    Window
	segments  uint32
	shortfall int64 // bytes by which the last segment is less than full
	rttWeight int64

	phase        phase
	head, sent   uint32 // the first segment not acknowledged, and the first never sent
	lost         uint32 // how many from head on count as lost
	repaired     uint32 // how many of those were sent again
	left         uint32 // how many after head have left the network, going by duplicates
	duplicates   int
	recoverUntil uint32
	hadPartial   bool
	timedOutAt   uint32 // head at the last timeout

	sentAt            ring[int64]
	srtt, rttVariance int64
	rto               int64
	deadline, alarmAt int64 // moving the deadline back costs nothing until the alarm rings
}

func newSender(z *zone, flow int) *sender {
	f := z.flows[flow]
	return &sender{
		zone: z, stream: Stream(2 * flow), control: z.network.control(), window: Window{initialWindow, math.MaxInt64},
		segments: f.segments(), shortfall: int64(f.segments())*MSS - f.Bytes, rttWeight: z.rttWeight(f),
		rto: int64(z.network.MinRTO), alarmAt: never,
	}
}

// handle takes an event, and reports whether all data is now acknowledged.
func (s *sender) handle(now int64, e event) bool {
	switch kind := e.label.kind(); {
	case kind == alarm:
		s.ring(now)
	case kind == SynAck:
		s.connect(now)
	case e.seq > s.head:
		s.advance(now, e.seq, e.label&marked != 0)
	case e.seq == s.head && s.head < s.sent:
		s.duplicate(now)
	}
	if s.phase != connecting {
		s.fillWindow(now)
	}
	return s.head == s.segments
}

func (s *sender) sendSyn(now int64) {
	s.zone.send(now, s.stream, 0, newLabel(Syn, synBytes))
	s.restartTimer(now)
}

func (s *sender) connect(now int64) {
	if s.phase != connecting {
		return
	}
	s.phase = open
	s.srtt = now - int64(s.zone.flows[s.stream.Flow()].Start)
	s.rttVariance = s.srtt / 2
	s.resetTimer(now)
	s.zone.send(now, s.stream, 0, newLabel(OpenAck, headerBytes))
}

// inFlight estimates the bytes that are in the network.
func (s *sender) inFlight() int64 {
	bytes := int64(s.sent-s.head-s.left-s.lost+s.repaired) * MSS
	lastIsOut := s.sent == s.segments && (s.head+s.lost == s.sent && s.repaired == s.lost || s.head+s.lost+s.left < s.sent)
	if lastIsOut && bytes > 0 {
		bytes -= s.shortfall
	}
	return bytes
}

func (s *sender) payload(seq uint32) int64 {
	if seq == s.segments-1 {
		return MSS - s.shortfall
	}
	return MSS
}

// fillWindow sends what fits: lost segments first, then new ones.
func (s *sender) fillWindow(now int64) {
	for {
		room := s.window.Size - s.inFlight()
		switch {
		case s.repaired < s.lost:
			if room < s.payload(s.head+s.repaired) {
				return
			}
			s.repair(now)
		case s.sent < s.segments && room >= s.payload(s.sent) && s.sent-s.head < s.zone.receiveWindow:
			s.sentAt.cover(s.head, s.sent)
			*s.sentAt.at(s.sent) = now
			s.sent++
			s.transmit(now, s.sent-1)
		default:
			return
		}
	}
}

func (s *sender) repair(now int64) {
	seq := s.head + s.repaired
	s.repaired++
	*s.sentAt.at(seq) = resent
	s.zone.counts.Retransmits++
	s.transmit(now, seq)
}

func (s *sender) transmit(now int64, seq uint32) {
	s.zone.send(now, s.stream, seq, newLabel(Data, int(s.payload(seq))+headerBytes))
}

// duplicate handles an acknowledgement of nothing new.
func (s *sender) duplicate(now int64) {
	if s.phase == afterTimeout {
		return
	}
	s.left = min(s.left+1, s.sent-s.head-1)
	s.duplicates++
	if s.phase == open && s.duplicates == duplicatesForLoss {
		s.zone.counts.FastRecoveries++
		s.phase, s.recoverUntil, s.hadPartial = fastRecovery, s.sent, false
		s.lost, s.repaired = 1, 0
		s.window.Threshold = s.control.Lost(s.inFlight() + MSS)
		s.window.Size = s.window.Threshold
		s.repair(now)
	}
}

// advance handles an acknowledgement of every segment before next.
func (s *sender) advance(now int64, next uint32, marked bool) {
	if at := *s.sentAt.at(s.head); at != resent {
		s.measure(now - at)
	}
	ack := Ack{Segments: next - s.head, Next: next, Sent: s.sent, Marked: marked}
	s.head, s.duplicates = next, 0
	s.lost -= min(s.lost, ack.Segments)
	s.repaired -= min(s.repaired, ack.Segments)
	if s.left >= ack.Segments && next < s.sent {
		// More segments have left than this covers, so the new head is missing too.
		s.left, s.lost = min(s.left-ack.Segments+1, s.sent-next-1), 1
	} else {
		s.left = 0
	}

	switch {
	case s.phase == open:
	case next >= s.recoverUntil && s.phase == afterTimeout:
		s.phase, ack.Segments = open, next-s.recoverUntil
	case next >= s.recoverUntil:
		s.phase = open
	case s.phase == fastRecovery:
		s.lost = 1
		s.repair(now)
		if !s.hadPartial {
			s.hadPartial = true
			s.resetTimer(now)
		}
		return
	}
	s.control.Acked(&s.window, ack)
	s.resetTimer(now)
}

// measure takes an RTT sample, as in RFC 6298.
func (s *sender) measure(rtt int64) {
	s.zone.rtts.Add(time.Duration(rtt), s.rttWeight)
	deviation := rtt - s.srtt
	s.srtt += deviation / 8
	s.rttVariance += (max(deviation, -deviation) - s.rttVariance) / 4
}

// resetTimer restarts the timer without any earlier back-off.
func (s *sender) resetTimer(now int64) {
	floor := s.zone.network.MinRTO
	s.rto = max(int64(floor), s.srtt+max(int64(min(clockGranularity, floor)), 4*s.rttVariance))
	s.restartTimer(now)
}

func (s *sender) restartTimer(now int64) {
	s.deadline = now + s.rto
	if s.deadline < s.alarmAt {
		s.setAlarm(s.deadline)
	}
}

func (s *sender) setAlarm(at int64) {
	s.alarmAt = at
	s.zone.add(at, event{stream: s.stream, order: atHost, label: newLabel(alarm, 0)})
}

// ring handles an alarm, which is a timeout unless the deadline has moved.
func (s *sender) ring(now int64) {
	switch shift := s.zone.shift; {
	case now != s.alarmAt:
	case now < s.deadline:
		// The current window is closed to new events, so a timeout may be up to a window late.
		s.setAlarm(max(s.deadline, (now>>shift+1)<<shift))
	default:
		s.alarmAt = never
		s.rto = min(2*s.rto, int64(maxRTO))
		if s.phase == connecting {
			s.sendSyn(now)
		} else {
			s.timeOut(now)
		}
	}
}

// timeOut goes back to the first segment that is not acknowledged.
func (s *sender) timeOut(now int64) {
	if s.phase != afterTimeout {
		s.zone.counts.Timeouts++
	}
	if s.phase != afterTimeout || s.head != s.timedOutAt {
		s.window.Threshold = s.control.Lost(s.inFlight())
	}
	s.window.Size = MSS
	s.phase, s.recoverUntil, s.timedOutAt = afterTimeout, s.sent, s.head
	s.lost, s.repaired, s.left, s.duplicates = s.sent-s.head, 0, 0, 0
	s.restartTimer(now)
}
