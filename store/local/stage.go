package local

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"linkcast/store/codec"
	"linkcast/store/internal/engine"
	"linkcast/telemetry"
)

// stage gathers samples in a scratch file, to hand them back by day and
// interface. Each piece there links to the day's previous piece, so memory does
// not grow with the number of samples.
type stage struct {
	store  *Store
	dir    string
	file   *os.File
	out    *bufio.Writer
	size   int64
	newest map[int64]int64 // day: where the chunk of its last piece starts
	spans  map[number]span
	buffer []byte
}

// piece is a chunk of one interface and day in the scratch file. Before the
// chunk stand the previous piece's offset, the number and the size.
type piece struct {
	offset int64
	number number
	size   uint32
}

const (
	pieceHeaderBytes = 8 + 4 + 4
	roomCheckBytes   = 1 << 20
)

func (s *Store) newStage() (*stage, error) {
	if err := s.db.CheckRoom(0); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.db.Scratch(), "")
	if err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "pieces"))
	if err != nil {
		return nil, err
	}
	return &stage{
		store: s, dir: dir, file: file, out: bufio.NewWriterSize(file, 256<<10),
		newest: map[int64]int64{}, spans: map[number]span{},
	}, nil
}

// discard deletes the scratch files; if it cannot, the next start does.
func (st *stage) discard() {
	_ = st.file.Close()
	_ = os.RemoveAll(st.dir)
}

// add takes at least one sample, in rising order of time.
func (st *stage) add(ctx context.Context, n number, samples []telemetry.Sample) error {
	added := span{samples[0].Time, samples[len(samples)-1].Time}
	if earlier, ok := st.spans[n]; ok {
		added = added.join(earlier)
	}
	st.spans[n] = added
	for len(samples) > 0 {
		d := dayOf(samples[0].Time)
		count := sort.Search(len(samples), func(i int) bool { return dayOf(samples[i].Time) > d })
		st.buffer = codec.AppendChunk(append(st.buffer[:0], make([]byte, pieceHeaderBytes)...), samples[:count])
		binary.LittleEndian.PutUint64(st.buffer, uint64(st.newest[d]))
		binary.LittleEndian.PutUint32(st.buffer[8:], uint32(n))
		binary.LittleEndian.PutUint32(st.buffer[12:], uint32(len(st.buffer)-pieceHeaderBytes))
		st.newest[d] = st.size + pieceHeaderBytes
		if err := st.grow(ctx, len(st.buffer)); err != nil {
			return err
		}
		if _, err := st.out.Write(st.buffer); err != nil {
			return err
		}
		samples = samples[count:]
	}
	return nil
}

// grow accounts for bytes about to be written, and says whether to go on.
func (st *stage) grow(ctx context.Context, size int) error {
	before := st.size
	if st.size += int64(size); st.size/roomCheckBytes != before/roomCheckBytes {
		// The margin makes bulk work stop well before Append would have to.
		if err := st.store.db.CheckRoom(uint64(size) + engine.MemTableBytes); err != nil {
			return err
		}
	}
	return st.store.interrupted(ctx)
}

// pieces lists a day's pieces by number, then in the order they were added.
func (st *stage) pieces(dst []piece, d int64) ([]piece, error) {
	if err := st.out.Flush(); err != nil {
		return nil, err
	}
	header := make([]byte, pieceHeaderBytes)
	for offset := st.newest[d]; offset != 0; offset = int64(binary.LittleEndian.Uint64(header)) {
		if _, err := st.file.ReadAt(header, offset-pieceHeaderBytes); err != nil {
			return nil, err
		}
		dst = append(dst, piece{offset, number(binary.LittleEndian.Uint32(header[8:])), binary.LittleEndian.Uint32(header[12:])})
	}
	slices.SortFunc(dst, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.offset, b.offset))
	})
	return dst, nil
}

// chunk returns a piece's samples, in memory that the next call reuses.
func (st *stage) chunk(p piece) ([]byte, error) {
	st.buffer = slices.Grow(st.buffer[:0], int(p.size))[:p.size]
	_, err := st.file.ReadAt(st.buffer, p.offset)
	return st.buffer, err
}
