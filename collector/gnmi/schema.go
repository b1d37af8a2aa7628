package gnmi

import (
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"linkcast/telemetry"
)

// leaf is what a path means to us. The first ones are the telemetry.Counters.
type leaf uint8

const (
	status leaf = leaf(telemetry.NumCounters) + iota
	lastClear
	description
	index
	kind
	bundle
	// The speeds, best first.
	lagMegabits
	negotiatedSpeed
	configuredSpeed
	bitsPerSecond
	megabits

	numLeaves
)

// subscription is what to ask of one model.
type subscription struct {
	list string
	// A target refuses the whole request for one path that it lacks, so the
	// groups are dropped from the end until it accepts.
	groups [][]string
}

var subscriptions = map[Model]subscription{
	OpenConfig: {"interfaces/interface", [][]string{{"state"}, {"ethernet/state"}, {"aggregation/state"}}},
	RFC8343:    {"interfaces/interface", [][]string{{"statistics"}, {"oper-status", "speed"}, {"type", "if-index", "description"}}},
	RFC7223:    {"interfaces-state/interface", [][]string{{""}}},
	SRLinux: {"interface", [][]string{
		{"statistics", "oper-state"}, {"ethernet/port-speed", "description", "ifindex"}, {"lag/lag-speed", "ethernet/aggregate-id"},
	}},
}

func (s subscription) paths(groups int, origin string) (paths []*pb.Path) {
	for _, group := range s.groups[:groups] {
		for _, below := range group {
			path := &pb.Path{Origin: origin}
			for name := range strings.SplitSeq(strings.TrimSuffix(s.list+"/"+below, "/"), "/") {
				element := &pb.PathElem{Name: name}
				if name == listName {
					element.Key = map[string]string{"name": "*"}
				}
				path.Elem = append(path.Elem, element)
			}
			paths = append(paths, path)
		}
	}
	return paths
}

const listName = "interface"

// node is a path that leads to leaves that we read. Matching whole paths keeps
// out subinterfaces, which use the same leaf names.
type node struct {
	name     string
	children map[string]*node // nil for a leaf
	leaf     leaf
	narrow   bool
}

func (n *node) add(path string, l leaf) *node {
	for name := range strings.SplitSeq(path, "/") {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[name] == nil {
			n.children[name] = &node{name: name}
		}
		n = n.children[name]
	}
	n.leaf = l
	return n
}

// schema holds the paths of all models, since targets may send more than was asked.
var schema = func() *node {
	root := &node{}
	add := func(list string, leaves map[string]leaf) {
		for path, l := range leaves {
			root.add(list+"/"+path, l)
		}
	}
	add("interfaces/interface", map[string]leaf{
		"state/oper-status": status, "state/counters/last-clear": lastClear, "state/description": description,
		"state/ifindex": index, "state/type": kind, "state/high-speed": megabits,
		"ethernet/state/negotiated-port-speed": negotiatedSpeed, "ethernet/state/port-speed": configuredSpeed,
		"ethernet/state/aggregate-id": bundle, "aggregation/state/lag-speed": lagMegabits,
	})
	add("interface", map[string]leaf{
		"oper-state": status, "statistics/last-clear": lastClear, "description": description, "ifindex": index,
		"ethernet/port-speed": configuredSpeed, "ethernet/aggregate-id": bundle, "lag/lag-speed": lagMegabits,
	})
	ietfLists := []string{"interfaces/interface", "interfaces-state/interface"}
	for _, list := range ietfLists {
		add(list, map[string]leaf{
			"oper-status": status, "statistics/discontinuity-time": lastClear, "description": description,
			"if-index": index, "type": kind, "speed": bitsPerSecond,
		})
	}
	srLinuxName := strings.NewReplacer("-pkts", "-packets", "-errors", "-error-packets", "-discards", "-discarded-packets")
	for f := range telemetry.Counters.All() {
		name := f.String()
		root.add("interfaces/interface/state/counters/"+name, leaf(f))
		root.add("interface/statistics/"+srLinuxName.Replace(name), leaf(f))
		for _, list := range ietfLists {
			root.add(list+"/statistics/"+name, leaf(f)).narrow = !strings.HasSuffix(name, "-octets") && !strings.HasSuffix(name, "-pkts")
		}
	}
	return root
}()

// withoutModule strips the "module:" from an element, JSON key or identity.
func withoutModule(name string) string { return name[strings.IndexByte(name, ':')+1:] }
