package collector

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Shard is one daemon's part of a fleet that several share: "2/5" is the second
// of five. The zero Shard is the whole fleet.
type Shard struct{ Number, Of int }

const maxShards = 1000

// UnmarshalText reads "2/5".
func (s *Shard) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "/")
	number, _ := strconv.Atoi(strings.TrimSpace(first))
	of, _ := strconv.Atoi(strings.TrimSpace(second))
	if number < 1 || number > of || of > maxShards {
		return fmt.Errorf("shard %q is not like 2/5, for the second of five (at most %d)", text, maxShards)
	}
	*s = Shard{number, of}
	return nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", max(s.Number, 1), max(s.Of, 1)) }

// Owns reports whether a device is this shard's. Each device goes to the shard
// that it hashes highest with, so a new shard takes devices only for itself.
// Stored history follows this choice: the hash must never change.
func (s Shard) Owns(device string) bool {
	weight := func(number int) uint64 { return xxhash.Sum64String(strconv.Itoa(number) + " " + device) }
	own := weight(s.Number)
	for other := 1; other <= s.Of; other++ {
		if weight(other) > own {
			return false
		}
	}
	return true
}
