package approx

import (
	"time"

	"linkcast/sim/packet"
)

// FixedFocus is a control for Focus: every packet waits for the model's
// MeanWait, and the stand-in loses none.
func (m *Model) FixedFocus(cluster int) *packet.Focus {
	return &packet.Focus{Cluster: cluster, NewStandIn: func(_ packet.Stream, isLeaving bool) packet.StandIn {
		return fixedWait(m.MeanWait[directionOf(isLeaving)])
	}}
}

type fixedWait time.Duration

// Cross implements packet.StandIn.
func (w fixedWait) Cross(time.Duration, int) (time.Duration, packet.Verdict) {
	return time.Duration(w), packet.Pass
}

// meanFirstWait measures the wait that other traffic causes: a stream's first
// packet comes at a random moment, and has none of its own ahead of it.
func meanFirstWait(streams []*recording) time.Duration {
	var sum float64
	for _, stream := range streams {
		sum += float64(stream.crossings[0].wait)
	}
	return time.Duration(sum / float64(len(streams)))
}
