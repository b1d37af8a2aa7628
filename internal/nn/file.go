package nn

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
)

// MaxParams is the most weights and biases that a network may have (256 MiB).
const MaxParams = 1 << 26

const (
	formatVersion      = 1
	maxDescriptionSize = 16 << 20
)

// ErrCorrupt reports a saved network that is cut short or damaged.
var ErrCorrupt = errors.New("the model is corrupt")

// Kind is the four bytes that open a saved network and say what it is.
type Kind [4]byte

// Architecture describes a network. It is saved as JSON.
type Architecture interface {
	// Validate rejects sizes that make no sense or pass the limits.
	Validate() error
	// Shapes lists the layers of a valid architecture.
	Shapes() []Shape
}

// A saved network is this header, the architecture, the parameters, and a
// CRC-32 of all three. Numbers are little-endian.
type header struct {
	Kind            Kind
	Version         uint32
	DescriptionSize uint32
	Params          uint32
}

// Save writes a network to w.
func Save(w io.Writer, kind Kind, arch Architecture, params Params) error {
	if slices.ContainsFunc(params.Values, notFinite) {
		return errors.New("the model has a weight that is not finite")
	}
	description, err := json.Marshal(arch)
	if err != nil {
		return err
	}
	if len(description) > maxDescriptionSize {
		return fmt.Errorf("the model's architecture takes more than %d bytes to describe", maxDescriptionSize)
	}
	sum := crc32.NewIEEE()
	summed := io.MultiWriter(w, sum)
	head := header{kind, formatVersion, uint32(len(description)), uint32(len(params.Values))}
	for _, part := range []any{head, description, params.Values} {
		if err := binary.Write(summed, binary.LittleEndian, part); err != nil {
			return err
		}
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

// Load reads what Save wrote, and not a byte more. It fills arch, which must be a pointer.
func Load(r io.Reader, kind Kind, arch Architecture) (Params, error) {
	description, values, err := readChecked(r, kind)
	if err != nil {
		return Params{}, err
	}
	if err := json.Unmarshal(description, arch); err != nil {
		return Params{}, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if err := arch.Validate(); err != nil {
		return Params{}, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if 4*Count(arch.Shapes()) != int64(len(values)) {
		return Params{}, fmt.Errorf("%w: its weights do not fit its layers", ErrCorrupt)
	}
	params := NewParams(arch.Shapes())
	if _, err := binary.Decode(values, binary.LittleEndian, params.Values); err != nil {
		return Params{}, err
	}
	if slices.ContainsFunc(params.Values, notFinite) {
		return Params{}, fmt.Errorf("%w: a weight is not finite", ErrCorrupt)
	}
	return params, nil
}

// readChecked returns the two parts of a saved network whose checksum holds.
func readChecked(r io.Reader, kind Kind) (description, values []byte, err error) {
	cutShort := fmt.Errorf("%w: it ends early", ErrCorrupt)
	sum := crc32.NewIEEE()
	var head header
	switch err := binary.Read(io.TeeReader(r, sum), binary.LittleEndian, &head); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, cutShort
	case err != nil:
		return nil, nil, err
	case head.Kind != kind:
		return nil, nil, fmt.Errorf("%w: it starts with %q, not %q", ErrCorrupt, head.Kind[:], kind[:])
	case head.Version > formatVersion:
		return nil, nil, fmt.Errorf("the model has format version %d and this release reads up to %d: upgrade linkcast", head.Version, formatVersion)
	case head.DescriptionSize > maxDescriptionSize || head.Params > MaxParams:
		return nil, nil, fmt.Errorf("%w: its stated size is past the limit", ErrCorrupt)
	}
	// Memory grows with the bytes that arrive, not with what the header claims.
	size := int64(head.DescriptionSize) + 4*int64(head.Params)
	body, err := io.ReadAll(io.LimitReader(r, size+crc32.Size))
	if err != nil {
		return nil, nil, err
	}
	if int64(len(body)) < size+crc32.Size {
		return nil, nil, cutShort
	}
	if crc32.Update(sum.Sum32(), crc32.IEEETable, body[:size]) != binary.LittleEndian.Uint32(body[size:]) {
		return nil, nil, fmt.Errorf("%w: its checksum does not match", ErrCorrupt)
	}
	return body[:head.DescriptionSize], body[head.DescriptionSize:size], nil
}

func notFinite(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }
