package packet

// receiver is the end of a connection that takes the data.
type receiver struct {
	next, segments uint32
	early          ring[bool] // which segments after next have come
}

// receive takes a segment, and reports whether it completed the flow.
func (r *receiver) receive(seq uint32) bool {
	if seq != r.next {
		if seq > r.next {
			r.early.cover(r.next, seq)
			*r.early.at(seq) = true
		}
		return false
	}
	for r.next++; r.early != nil && *r.early.at(r.next); r.next++ {
		*r.early.at(r.next) = false
	}
	if r.next < r.segments {
		return false
	}
	r.early = nil
	return true
}

// ring holds a value for each segment in a sliding range. Its length is a power of two.
type ring[T bool | int64] []T

func (r ring[T]) at(seq uint32) *T { return &r[int(seq)&(len(r)-1)] }

// cover makes room for the segments from first to last.
func (r *ring[T]) cover(first, last uint32) {
	if int(last-first) >= len(*r) {
		r.grow(first, last)
	}
}

func (r *ring[T]) grow(first, last uint32) {
	size := max(len(*r), 16)
	for size <= int(last-first) {
		size *= 4
	}
	grown := make(ring[T], size)
	for i := range uint32(len(*r)) {
		*grown.at(first + i) = *r.at(first + i)
	}
	*r = grown
}
