package packet

// Sizes in bytes. The header is PPP, IP and TCP without options.
const (
	MSS         = 1460
	headerBytes = 42
	synBytes    = 46
	FullPacket  = MSS + headerBytes
)

// Kind is a packet's role in its connection.
type Kind uint8

// The kinds. From Fin on they close a connection, in this order.
const (
	Data Kind = iota
	DataAck
	Syn
	SynAck
	OpenAck
	Fin
	FinAck
	PeerFin
	LastAck

	start // no packets, but a sender's events
	alarm
)

func (k Kind) String() string {
	return [...]string{"data", "ack", "syn", "syn-ack", "ack", "fin", "ack", "fin", "ack"}[k]
}

// label packs the links that a packet has crossed, its mark, its kind and its size.
type label uint32

const (
	hopMask label = 7
	// On data, a queue set it; on an acknowledgement, it echoes the data's.
	marked label = 8
)

func newLabel(kind Kind, bytes int) label { return label(kind)<<8 | label(bytes)<<16 }

func (l label) hop() int   { return int(l & hopMask) }
func (l label) kind() Kind { return Kind(l >> 8) }
func (l label) bytes() int { return int(l >> 16) }
