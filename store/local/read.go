package local

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"linkcast/store"
	"linkcast/store/codec"
	"linkcast/store/internal/engine"
	"linkcast/telemetry"
)

// Read implements store.Reader. A corrupt day is left out and reported.
func (s *Store) Read(ctx context.Context, dst []telemetry.Sample, id telemetry.InterfaceID,
	from, to telemetry.Millis, fields telemetry.FieldSet,
) ([]telemetry.Sample, error) {
	if err := s.enter(ctx); err != nil {
		return dst, err
	}
	defer s.calls.Done()
	n, stored := s.find(id)
	if from >= to || from >= stored.last || to < stored.first {
		return dst, nil
	}
	// One iterator sees chunks and rows as of one moment.
	it, err := s.db.NewIter(&pebble.IterOptions{UpperBound: []byte{chunkKind + 1}})
	if err != nil {
		return dst, err
	}
	defer it.Close()
	r := reader{it: it, query: codec.Query{From: from, To: to, Fields: fields}, samples: dst}
	chunkErr := r.readChunks(n, dayOf(max(from+1, stored.first)), dayOf(min(to, stored.last)))
	chunksEnd := len(r.samples)
	it.SetBounds([]byte{rowKind}, []byte{rowKind + 1})
	if err = cmp.Or(chunkErr, r.readRows(n)); err != nil {
		err = fmt.Errorf("reading %s %s from the store in %s: %w", id.Device, id.Name, s.dir, err)
	}
	if !store.Rising(r.samples[max(chunksEnd-1, len(dst)):]) {
		return r.samples[:len(dst)+len(store.Merge(r.samples[len(dst):]))], err
	}
	return r.samples, err
}

func (s *Store) find(id telemetry.InterfaceID) (number, span) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e := s.entries[id]; e != nil {
		return e.number, e.span
	}
	return 0, noSpan
}

type reader struct {
	it      *pebble.Iterator
	key     []byte
	query   codec.Query
	samples []telemetry.Sample
}

// seek moves to the first key at or after want, and returns its position.
func (r *reader) seek(want position) (position, error) {
	r.key = want.appendTo(r.key[:0])
	if !r.it.SeekGE(r.key) {
		return position{}, engine.Recognise(r.it.Error())
	}
	return positionOf(r.it.Key()), nil
}

func (r *reader) readChunks(n number, firstDay, lastDay int64) (firstErr error) {
	for d := firstDay; d <= lastDay; {
		want := position{chunkKind, d, uint32(n)}
		found, err := r.seek(want)
		if found == want {
			r.samples, err = codec.DecodeChunk(r.samples, r.it.Value(), r.query)
		} else if err == nil && found.kind != chunkKind {
			break
		}
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("day %s: %w", dayName(d), err)
		}
		if d++; err == nil {
			d = max(d, found.period)
		}
	}
	return firstErr
}

func (r *reader) readRows(n number) error {
	for want := (position{rowKind, math.MinInt64, n.group()}); ; {
		found, err := r.seek(want)
		for found == want && err == nil {
			err = eachCell(r.it.Value(), func(owner byte, cell codec.Cell) (err error) {
				if owner == n.owner() {
					r.samples, err = cell.Decode(r.samples, r.query)
				}
				return err
			})
			if found = (position{}); r.it.Next() {
				found = positionOf(r.it.Key())
			}
		}
		if err = cmp.Or(err, engine.Recognise(r.it.Error())); err != nil {
			return fmt.Errorf("recent polls: %w", err)
		}
		if found.kind != rowKind {
			return nil
		}
		want.period = max(want.period+1, found.period)
	}
}

// days lists the days that have chunks.
func (s *Store) days() ([]int64, error) {
	it, err := s.db.NewIter(&pebble.IterOptions{UpperBound: []byte{chunkKind + 1}})
	if err != nil {
		return nil, err
	}
	var found []int64
	for valid := it.First(); valid; valid = it.SeekGE(periodKey(chunkKind, found[len(found)-1]+1)) {
		found = append(found, positionOf(it.Key()).period)
	}
	return found, engine.Recognise(it.Close())
}
