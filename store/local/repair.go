package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"linkcast/store/codec"
	"linkcast/store/internal/engine"
	"linkcast/telemetry"
)

// repairing does some upkeep, and does it again after salvaging a corrupt table
// that was in its way. Otherwise one bad block would stop upkeep, and fill the disk.
func (s *Store) repairing(ctx context.Context, work func() error) error {
	return s.withUpkeep(ctx, func() error {
		err := work()
		keys, damaged := engine.Damage(err)
		if !damaged {
			return err
		}
		if repairErr := s.repair(ctx, keys); repairErr != nil {
			return errors.Join(err, fmt.Errorf("repairing it: %w", repairErr))
		}
		return work()
	})
}

func (s *Store) repair(ctx context.Context, keys pebble.KeyRange) error {
	var cuts [][]byte
	if keys.Start[0] == chunkKind {
		first, last := positionOf(keys.Start).period, positionOf(keys.End).period
		if keys.End[0] != chunkKind {
			last = max(first, dayOf(s.newest()))
		}
		for d := first; d <= last+1; d++ {
			cuts = append(cuts, periodKey(chunkKind, d))
		}
	}
	if keys.End[0] == chunkKind {
		return s.db.Salvage(ctx, cuts...)
	}

	// Polls wait while the keys that they write to are replaced. Names and spans are safe in memory.
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.db.Salvage(ctx, append(cuts, []byte{nameKind}, []byte{rowKind}, []byte{spanKind}, []byte{spanKind + 1})...); err != nil {
		return err
	}
	batch := s.db.NewBatch()
	defer batch.Close()
	for n, e := range s.numbered {
		_ = batch.Set(numberKey(nameKind, n), codec.AppendInterface(nil, e.Interface), nil)
		_ = batch.Set(numberKey(spanKind, n), e.span.encode(), nil)
	}
	return batch.Commit(pebble.Sync)
}

func (s *Store) newest() (t telemetry.Millis) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, e := range s.numbered {
		t = max(t, e.span.last)
	}
	return t
}
