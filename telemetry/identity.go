// Package telemetry holds the words that every stage shares: device,
// interface, link, sample and series.
package telemetry

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Direction is the way traffic crosses an interface, seen from its device.
type Direction uint8

// The two directions.
const (
	In Direction = iota
	Out
)

// Directions lists both directions.
var Directions = [2]Direction{In, Out}

func (d Direction) String() string {
	if d == In {
		return "in"
	}
	return "out"
}

// Reverse returns the other direction.
func (d Direction) Reverse() Direction { return 1 - d }

// MarshalText writes "in" or "out".
func (d Direction) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads "in" or "out" in any letter case.
func (d *Direction) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "in":
		*d = In
	case "out":
		*d = Out
	default:
		return fmt.Errorf("direction %q is neither in nor out", text)
	}
	return nil
}

// InterfaceID names an interface. It is never based on ifIndex, which changes
// at reboots. An empty Name stands for the device itself, whose samples carry
// CPU and Memory.
type InterfaceID struct {
	Device string
	Name   string
}

// Link returns one direction of the interface.
func (id InterfaceID) Link(d Direction) LinkID { return LinkID{id.Device, id.Name, d} }

// IsDevice reports whether id stands for a device's own sensors.
func (id InterfaceID) IsDevice() bool { return id.Name == "" }

// Compare orders by device, then name.
func (id InterfaceID) Compare(other InterfaceID) int {
	return cmp.Or(cmp.Compare(id.Device, other.Device), cmp.Compare(id.Name, other.Name))
}

// LinkID names one direction of one interface.
type LinkID struct {
	Device    string    `json:"device"`
	Interface string    `json:"interface"`
	Direction Direction `json:"direction"`
}

// InterfaceID returns the interface that the link belongs to.
func (id LinkID) InterfaceID() InterfaceID { return InterfaceID{id.Device, id.Interface} }

// String gives the form used in sentences and files: "spine2 Ethernet7 out".
func (id LinkID) String() string {
	return id.Device + " " + id.Interface + " " + id.Direction.String()
}

// Compare orders by device, interface, then direction.
func (id LinkID) Compare(other LinkID) int {
	return cmp.Or(id.InterfaceID().Compare(other.InterfaceID()), cmp.Compare(id.Direction, other.Direction))
}

// ParseLink reads the form that String writes. Device names hold no spaces, so
// interface names may.
func ParseLink(text string) (LinkID, error) {
	device, rest, _ := strings.Cut(text, " ")
	name, direction, found := cutLast(rest, " ")
	id := LinkID{Device: device, Interface: name}
	if !found || device == "" || name == "" || id.Direction.UnmarshalText([]byte(direction)) != nil {
		return LinkID{}, fmt.Errorf("link %q is not of the form \"DEVICE INTERFACE in|out\"", text)
	}
	return id, nil
}

func cutLast(text, separator string) (before, after string, found bool) {
	i := strings.LastIndex(text, separator)
	if i < 0 {
		return text, "", false
	}
	return text[:i], text[i+len(separator):], true
}

// MaxTextBytes bounds names and descriptions; SNMP itself allows 255.
const MaxTextBytes = 512

// CleanText repairs a name or description from outside: the result is valid
// UTF-8 of bounded length, without control characters or outer spaces. Names
// that look the same get the same bytes, whether they were polled or imported.
func CleanText(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.IsSpace(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, norm.NFC.String(strings.ToValidUTF8(text, "\uFFFD")))
	if len(text) > MaxTextBytes {
		text = strings.ToValidUTF8(text[:MaxTextBytes], "")
	}
	return strings.TrimSpace(text)
}

// CleanDeviceName is CleanText with inner spaces turned into underscores.
func CleanDeviceName(name string) string {
	return strings.Join(strings.Fields(CleanText(name)), "_")
}

// Interface is what is known of an interface apart from its samples.
type Interface struct {
	ID          InterfaceID
	Description string // ifAlias; edited freely, so never part of an identity
	Index       uint32 // ifIndex at the last poll; 0 if the source has none
	Type        uint32 // IANAifType; 0 if unknown
	Bundle      string // name of the aggregate that this interface is a member of
}
