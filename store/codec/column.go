package codec

import (
	"encoding/binary"
	"math/bits"
)

// A column is its coding, its first value and, unless it is constant, what the
// coding's prediction got wrong for each later value. All arithmetic wraps, so
// every value comes back exactly.
type coding uint8

const (
	constant coding = iota // every value is the first
	level                  // a value is predicted to repeat
	slope                  // a step is predicted to repeat; the first step is stored

	codingBits = 2 // the rest of the byte counts the low bits that are zero in all values
)

// Errors are packed in groups, each at the width of its largest.
const groupSize = 16

// appendColumn encodes between 1 and segmentSamples values, and overwrites them.
func appendColumn(dst []byte, values []uint64, scratch *column) []byte {
	var all, varying uint64
	for _, v := range values {
		all |= v
		varying |= v ^ values[0]
	}
	if varying == 0 {
		return binary.AppendUvarint(append(dst, byte(constant)), values[0])
	}
	shift := bits.TrailingZeros64(all)
	first := values[0] >> shift
	firstStep := values[1]>>shift - first
	previous, previousStep := first, firstStep
	steps, bends := values[1:], scratch[:len(values)-1]
	for i, v := range steps {
		step := v>>shift - previous
		steps[i], bends[i] = zigzag(step), zigzag(step-previousStep)
		previous, previousStep = v>>shift, step
	}
	if packedBits(steps) <= packedBits(bends) {
		dst = binary.AppendUvarint(append(dst, byte(level)|byte(shift)<<codingBits), first)
		return appendPacked(dst, steps)
	}
	dst = binary.AppendUvarint(append(dst, byte(slope)|byte(shift)<<codingBits), first)
	return appendPacked(binary.AppendUvarint(dst, zigzag(firstStep)), bends)
}

// decodeColumn fills values, of which there is at least one.
func decodeColumn(values []uint64, data []byte) (ok bool) {
	if len(data) == 0 {
		return false
	}
	how, shift := coding(data[0]&(1<<codingBits-1)), data[0]>>codingBits&63
	c := cursor{rest: data[1:]}
	value, later := c.uvarint(), values[1:]
	values[0] = value << shift
	switch how {
	case constant:
		for i := range later {
			later[i] = value << shift
		}
	case level:
		c.unpack(later)
		for i, miss := range later {
			value += unzigzag(miss)
			later[i] = value << shift
		}
	case slope:
		step := unzigzag(c.uvarint())
		c.unpack(later)
		for i, miss := range later {
			step += unzigzag(miss)
			value += step
			later[i] = value << shift
		}
	default:
		return false
	}
	return !c.failed && len(c.rest) == 0
}

func width(group []uint64) int {
	var all uint64
	for _, v := range group {
		all |= v
	}
	return bits.Len64(all)
}

func packedBits(values []uint64) (total int) {
	for i := 0; i < len(values); i += groupSize {
		group := values[i:min(i+groupSize, len(values))]
		total += width(group) * len(group)
	}
	return total
}

func appendPacked(dst []byte, values []uint64) []byte {
	for i := 0; i < len(values); i += groupSize {
		group := values[i:min(i+groupSize, len(values))]
		w := uint(width(group))
		dst = append(dst, byte(w))
		if w == 0 {
			continue
		}
		var word uint64
		var used uint
		for _, v := range group {
			word |= v << (used & 63)
			if used += w; used >= 64 {
				dst = binary.LittleEndian.AppendUint64(dst, word)
				used -= 64
				word = v >> (w - used)
			}
		}
		dst = binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+int(used+7)/8]
	}
	return dst
}

func (c *cursor) unpack(values []uint64) {
	// The copy lets every value be loaded as whole words, even the last.
	var padded [256 + 16]byte
	for i := 0; i < len(values); i += groupSize {
		group := values[i:min(i+groupSize, len(values))]
		w := uint(c.uvarint())
		if w > 64 {
			c.fail()
			return
		}
		copy(padded[:], c.take(uint64(w*uint(len(group))+7)/8))
		mask, position := uint64(1)<<w-1, uint(0)
		for j := range group {
			at := uint(uint8(position / 8))
			v := binary.LittleEndian.Uint64(padded[at:]) >> (position % 8)
			if w > 56 {
				v |= uint64(padded[at+8]) << (64 - position%8)
			}
			group[j] = v & mask
			position += w
		}
	}
}
