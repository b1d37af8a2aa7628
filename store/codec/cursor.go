// Package codec holds the byte layouts of samples. They are stored, so a change
// to any of them needs a new format version in the packages that store them.
package codec

import (
	"encoding/binary"

	"linkcast/store"
	"linkcast/telemetry"
)

// cursor reads from untrusted bytes. After a failure it yields zeros, so that
// callers need check only once.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) err() error {
	if c.failed {
		return store.ErrCorrupt
	}
	return nil
}

func (c *cursor) uvarint() uint64 {
	value, n := binary.Uvarint(c.rest)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) sized() []byte { return c.take(c.uvarint()) }

func (c *cursor) fields() telemetry.FieldSet {
	set := c.uvarint()
	if set > uint64(telemetry.AllFields) {
		c.fail()
		return 0
	}
	return telemetry.FieldSet(set)
}

func appendSized[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// zigzag maps small numbers of either sign to small unsigned ones.
func zigzag(v uint64) uint64   { return v<<1 ^ uint64(int64(v)>>63) }
func unzigzag(v uint64) uint64 { return v>>1 ^ -(v & 1) }
