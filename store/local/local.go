// Package local is the embedded store, built on Pebble.
//
// Append writes each poll as rows. From time to time the rows so far, an epoch,
// are folded into one chunk of columns per interface and day, and then dropped.
// Reads lay rows over chunks, so folding a row twice changes nothing, and a
// crash at any point of a fold is harmless.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"linkcast/store"
	"linkcast/store/internal/folder"
	"linkcast/telemetry"
)

const (
	formatVersion = 1
	scratchFolder = "tmp"
	memTableBytes = 16 << 20
	tableBytes    = 32 << 20

	// DefaultRetention is a year and a margin, so that last year's same week is at hand.
	DefaultRetention = 400 * day
)

// Options tune a store. The zero value is ready to use.
type Options struct {
	Retention time.Duration // 0 means DefaultRetention
	MaxBytes  uint64        // 0 means no cap
	Logger    *slog.Logger  // nil means silence

	files vfs.FS // tests make disks fill up and lose power
}

// Store is the embedded store. Only one process can have it open.
type Store struct {
	dir     string
	options Options
	engine  *pebble.Options
	db      *pebble.DB
	lock    io.Closer

	// Close cancels closing and waits for the calls in progress.
	gate    sync.Mutex
	calls   sync.WaitGroup
	closing context.Context
	cancel  context.CancelFunc

	// upkeep is held to change chunks and spans. It is taken before mu.
	upkeep      sync.Mutex
	superseded  []int64 // days that hold old versions of chunks
	lastUpkeep  time.Time
	clockNotice rate.Sometimes

	// mu guards the rest, and is held while writing so that the log has names
	// before the rows that use them.
	mu       sync.RWMutex
	entries  map[telemetry.InterfaceID]*entry
	numbered map[number]*entry
	next     number
	epoch    int64
	sequence uint64
	unfolded struct{ samples, interfaces int }
}

var _ store.Store = (*Store)(nil)

// Open opens the store in dir, creating it if there is none. It fails with
// store.ErrLocked if another process has it open.
func Open(dir string, options Options) (*Store, error) {
	options.Retention = cmp.Or(options.Retention, DefaultRetention)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.files = cmp.Or(options.files, vfs.Default)
	s := &Store{
		dir: dir, options: options, engine: engineOptions(options),
		clockNotice: rate.Sometimes{Interval: time.Hour},
		entries:     map[telemetry.InterfaceID]*entry{}, numbered: map[number]*entry{},
	}
	s.closing, s.cancel = context.WithCancel(context.Background())
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("opening the store in %s: %w", dir, errors.Join(recognise(err), s.Close()))
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if s.lock, err = folder.Claim(s.dir, formatVersion); err != nil {
		return err
	}
	scratch := filepath.Join(s.dir, scratchFolder)
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o750)); err != nil {
		return err
	}
	// Opening writes out the log, and Pebble would retry that for ever. It may use
	// the reserve, or retention could never make room.
	if disk, err := s.options.files.GetDiskUsage(s.dir); err == nil && disk.AvailBytes < 2*memTableBytes {
		return s.checkRoom(0)
	}
	if s.db, err = pebble.Open(s.dir, s.engine); err != nil {
		return err
	}
	return s.loadCatalog()
}

func engineOptions(options Options) *pebble.Options {
	log := &engineLog{logger: options.Logger, throttle: rate.Sometimes{First: 3, Interval: time.Minute}}
	engine := &pebble.Options{
		FS:                         options.files,
		FormatMajorVersion:         pebble.FormatTableFormatV6,
		CacheSize:                  64 << 20, // memory tables count against it
		MemTableSize:               memTableBytes,
		L0StopWritesThreshold:      200,
		CompactionConcurrencyRange: func() (lower, upper int) { return 1, 2 },
		Logger:                     log,
		// Left alone, Pebble ends the process over one bad block.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			log.Errorf("%s is corrupt: %v", info.Path, info.Details)
		}},
	}
	engine.Experimental.ReadSamplingMultiplier = -1 // rows are dropped before reads could repay a compaction
	for level := range engine.Levels {
		engine.TargetFileSizes[level] = tableBytes
		engine.Levels[level].IndexBlockSize = 4 << 10
		// Chunks are already packed, and rows do not live long.
		engine.Levels[level].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	}
	engine.EnsureDefaults()
	return engine
}

type engineLog struct {
	logger   *slog.Logger
	throttle rate.Sometimes
}

func (l *engineLog) Infof(format string, args ...any) { l.logger.Debug(fmt.Sprintf(format, args...)) }

func (l *engineLog) Errorf(format string, args ...any) {
	l.throttle.Do(func() { l.logger.Error("trouble in the store", "error", fmt.Sprintf(format, args...)) })
}

// Fatalf must not return: Pebble can no longer tell what is on disk.
func (l *engineLog) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "linkcast: stopping, because the store cannot write to its disk; "+
		"what it has acknowledged is safe: %s\n", fmt.Sprintf(format, args...))
	os.Exit(1)
}

// recognise marks Pebble's reports of corruption as store.ErrCorrupt.
func recognise(err error) error {
	if pebble.IsCorruptionError(err) && !errors.Is(err, store.ErrCorrupt) {
		return fmt.Errorf("%w: %w", store.ErrCorrupt, err)
	}
	return err
}

// enter admits a call, which must end with s.calls.Done.
func (s *Store) enter(ctx context.Context) error {
	s.gate.Lock()
	defer s.gate.Unlock()
	err := s.interrupted(ctx)
	if err == nil {
		s.calls.Add(1)
	}
	return err
}

func (s *Store) interrupted(ctx context.Context) error {
	if s.closing.Err() != nil {
		return store.ErrClosed
	}
	return ctx.Err()
}

// checkRoom comes before every write: Pebble cannot survive a full disk.
func (s *Store) checkRoom(size uint64) error { return folder.CheckRoom(s.options.files, s.dir, size) }

// sync makes all writes so far durable. Concurrent callers share one fsync.
func (s *Store) sync() error { return s.db.LogData(nil, pebble.Sync) }

// Checkpoint makes a consistent copy of the store in a new folder, while it
// stays in use. On the same disk the copy is mostly hard links.
func (s *Store) Checkpoint(ctx context.Context, dir string) error {
	if err := s.enter(ctx); err != nil {
		return err
	}
	defer s.calls.Done()
	if err := s.checkRoom(0); err != nil {
		return err
	}
	// Pebble copies the log after it has listed the tables, so a fold or import
	// in between could be caught in part.
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	if err := s.db.Checkpoint(dir, pebble.WithFlushedWAL()); err != nil {
		return fmt.Errorf("copying the store: %w", err)
	}
	return folder.WriteFormat(dir, formatVersion)
}

// Close interrupts imports and upkeep, and releases the store.
func (s *Store) Close() (err error) {
	s.gate.Lock()
	closed := s.closing.Err() != nil
	s.cancel()
	s.gate.Unlock()
	if closed {
		return nil
	}
	s.calls.Wait()
	if s.db != nil {
		err = s.db.Close()
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}
