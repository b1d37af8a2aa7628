package features

import "math"

const (
	// Fewer discards a second than this are strays, whatever their share.
	strayDiscards = 0.05
	// The share of packets discarded, and the queue length in packets, that each
	// close half of the distance from utilisation to 1.
	halfwayDiscardShare = 2e-4
	halfwayQueue        = 40
	// Stands in for packet counters where a device offers none.
	typicalPacketBits = 8 * 800
)

// Congestion is the statistic that episodes are defined on, from 0 to 1. It is
// utilisation, raised by discards and queueing, which betray the bursts that a
// mean hides. It is NaN where utilisation is.
func (r *Reading) Congestion() float64 {
	utilisation := min(r.Utilisation(), 1)
	pressure := r.DiscardShare() / halfwayDiscardShare
	if r[Queue] > 0 {
		pressure += r[Queue] / halfwayQueue
	}
	return utilisation + (1-utilisation)*pressure/(1+pressure)
}

// DiscardShare is the share of offered packets that were discarded, leaving
// out strays. It is 0 where discards are unknown.
func (r *Reading) DiscardShare() float64 {
	discards := r[Discards] - strayDiscards
	if !(discards > 0) {
		return 0
	}
	packets := r[Unicast]
	if math.IsNaN(packets) {
		packets = r[Rate] / typicalPacketBits
	}
	return discards / (discards + packets)
}
