package features

import "math/bits"

const rhythmSlots = 512

// Rhythm records which of its last few hundred slots a link rose and fell in: enough to
// find links that move together, at a few dozen instructions a pair.
type Rhythm struct {
	rose, fell [rhythmSlots / 64]uint64
}

// Observe records the direction of a slot's change. NaN is no change.
func (r *Rhythm) Observe(slot Slot, change float64) {
	word, place := uint64(slot)/64%uint64(len(r.rose)), uint64(slot)%64
	var rose, fell uint64
	if change > 0 {
		rose = 1
	}
	if change < 0 {
		fell = 1
	}
	r.rose[word] = r.rose[word]&^(1<<place) | rose<<place
	r.fell[word] = r.fell[word]&^(1<<place) | fell<<place
}

// Likeness runs from -1, for links that always move apart, to 1.
func (r *Rhythm) Likeness(other *Rhythm) float32 {
	agreed, moved := 0, 32 // a few chance agreements prove nothing
	for i := range r.rose {
		agreed += bits.OnesCount64(r.rose[i]&other.rose[i]|r.fell[i]&other.fell[i]) -
			bits.OnesCount64(r.rose[i]&other.fell[i]|r.fell[i]&other.rose[i])
		moved += bits.OnesCount64(r.rose[i] | r.fell[i] | other.rose[i] | other.fell[i])
	}
	return float32(agreed) / float32(moved)
}
