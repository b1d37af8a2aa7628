package approx

import (
	"time"

	"linkcast/sim/packet"
)

// maxCrossings bounds what training records, at 16 bytes each. Flows that start
// after it is reached are simulated, but not learned from.
const maxCrossings = 30_000_000

// crossing is one packet's way through a passage.
type crossing struct {
	came    time.Duration
	wait    float32 // nanoseconds
	bytes   uint16
	verdict packet.Verdict
}

// replay is come for a recorded packet. It returns the packet's extra wait.
func (h *history) replay(c crossing) (extra float32) {
	h.come(c.came, int(c.bytes))
	return max(c.wait/h.unit-h.floor, 0)
}

// recording is one stream's packets in one passage.
type recording struct {
	path      packet.Path
	crossings []crossing
	// Queues keep order, so the next packet at the second or third is the next that was not dropped.
	next [2]int
}

// recorder watches every stream that crosses between clusters.
type recorder struct {
	stages  []packet.Stage   // by port
	streams [2][]*recording // by direction, then stream; nil for one within a cluster
	total   int
}

func newRecorder(n *packet.Network, flows []packet.Flow, seed uint64) *recorder {
	r := &recorder{}
	for port := range packet.Port(n.Ports()) {
		r.stages = append(r.stages, n.Stage(port))
	}
	for d := range r.streams {
		r.streams[d] = make([]*recording, 2*len(flows))
		for stream := range packet.Stream(2 * len(flows)) {
			if f := flows[stream.Flow()]; n.Cluster(f.Src) != n.Cluster(f.Dst) {
				r.streams[d][stream] = &recording{path: n.Path(f, stream, seed)}
			}
		}
	}
	return r
}

func (r *recorder) tap() packet.Tap {
	tap := packet.Tap{Visit: r.visit}
	for port := range r.stages {
		tap.Ports = append(tap.Ports, packet.Port(port))
	}
	return tap
}

func (r *recorder) visit(v packet.Visit) {
	stage := r.stages[v.Port]
	entry := &r.streams[directionOf(stage < packet.CoreDown)][v.Stream]
	stream := *entry
	switch queue := stage % packet.CoreDown; {
	case stream == nil:
	case len(stream.crossings) == 0 && r.total >= maxCrossings:
		*entry = nil
	case queue == 0:
		stream.crossings = append(stream.crossings, crossing{v.Time, float32(v.Wait), uint16(v.Bytes), v.Verdict})
		r.total++
	default:
		next := &stream.next[queue-1]
		for stream.crossings[*next].verdict == packet.Drop {
			*next++
		}
		c := &stream.crossings[*next]
		c.wait, c.verdict = c.wait+float32(v.Wait), max(c.verdict, v.Verdict)
		*next++
	}
}

// recorded returns a direction's streams.
func (r *recorder) recorded(d direction) (streams []*recording) {
	for _, stream := range r.streams[d] {
		if stream != nil {
			streams = append(streams, stream)
		}
	}
	return streams
}
