package gnmi

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"linkcast/telemetry"
)

// place is where a path has led. Its node is nil if that is nowhere of interest.
type place struct {
	node *node
	port string // the interface's name, once the path has given it
}

func (p place) child(name string) place {
	if p.node != nil {
		p.node = p.node.children[withoutModule(name)]
	}
	return p
}

// follow goes down a path. The interface's name may be in a prefix or below it.
func (p place) follow(path *pb.Path) place {
	for _, element := range path.GetElem() {
		if p = p.child(element.GetName()); p.node != nil && p.node.name == listName {
			for key, name := range element.GetKey() {
				if withoutModule(key) == "name" {
					p.port = name
				}
			}
		}
	}
	if len(path.GetElem()) > 0 {
		return p
	}
	for _, element := range path.GetElement() { //nolint:staticcheck // old targets fill only this
		name, key, _ := strings.Cut(element, "[name=")
		if p = p.child(name); p.node != nil && p.node.name == listName {
			p.port = strings.Trim(strings.TrimSuffix(key, "]"), `'"`)
		}
	}
	return p
}

// value is a leaf's value, whichever way it was written.
type value struct {
	text     string
	number   uint64
	isNumber bool
}

func textValue(text string) value {
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return value{text: strings.Clone(text[:min(len(text), 4*telemetry.MaxTextBytes)])} // it is kept for each port
	}
	return value{text, number, true}
}

// decode calls visit for each leaf that we read in an update at p.
func (p place) decode(update *pb.Update, visit func(place, value)) {
	var v value
	switch typed := update.GetVal().GetValue().(type) {
	case *pb.TypedValue_UintVal:
		v = value{number: typed.UintVal, isNumber: true}
	case *pb.TypedValue_IntVal:
		v = value{number: uint64(max(typed.IntVal, 0)), isNumber: typed.IntVal >= 0}
	case *pb.TypedValue_DoubleVal:
		if exact := typed.DoubleVal; exact >= 0 && exact <= 1<<53 && exact == math.Trunc(exact) {
			v = value{number: uint64(exact), isNumber: true}
		}
	case *pb.TypedValue_StringVal:
		v = textValue(typed.StringVal)
	case *pb.TypedValue_AsciiVal:
		v = textValue(typed.AsciiVal)
	case *pb.TypedValue_JsonVal:
		p.decodeJSON(typed.JsonVal, visit)
		return
	case *pb.TypedValue_JsonIetfVal:
		p.decodeJSON(typed.JsonIetfVal, visit)
		return
	case nil:
		p.decodeJSON(update.GetValue().GetValue(), visit) //nolint:staticcheck // old targets fill only this
		return
	}
	if p.node.children == nil {
		visit(p, v)
	}
}

func (p place) decodeJSON(text []byte, visit func(place, value)) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // a float64 would lose a counter's last digits
	var tree any
	if decoder.Decode(&tree) == nil {
		p.descend(tree, visit)
	}
}

func (p place) descend(tree any, visit func(place, value)) {
	if p.node == nil {
		return
	}
	switch tree := tree.(type) {
	case []any:
		if p.node.name == listName {
			for _, entry := range tree {
				p.descend(entry, visit)
			}
		}
	case map[string]any:
		if p.node.name == listName {
			for key, member := range tree {
				if name, isText := member.(string); isText && withoutModule(key) == "name" {
					p.port = name
				}
			}
		}
		for key, member := range tree {
			if withoutModule(key) == p.node.name {
				p.descend(member, visit) // some targets wrap the value in its own name
			} else {
				p.child(key).descend(member, visit)
			}
		}
	case string:
		if p.node.children == nil {
			visit(p, textValue(tree))
		}
	case json.Number:
		p.descend(string(tree), visit)
	}
}

// portSpeed reads OpenConfig's SPEED_2500MB or SR Linux's 25G into bit/s; 0 is unknown.
func portSpeed(text string) uint64 {
	text = strings.TrimSuffix(strings.TrimPrefix(strings.ToUpper(withoutModule(text)), "SPEED_"), "B")
	if text == "" {
		return 0
	}
	unit := strings.IndexByte("MGT", text[len(text)-1])
	number, err := strconv.ParseFloat(text[:len(text)-1], 64)
	if unit < 0 || err != nil || !(number > 0 && number < 1e6) {
		return 0
	}
	return uint64(number * [...]float64{1e6, 1e9, 1e12}[unit])
}
